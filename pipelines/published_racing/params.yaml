# Makes the tire model and the racing policies in models/published again, from the tasks' defaults.
seeds: [0]

experiments:
  pitwall: {task: pitwall}
  pitwall_pixels:
    task: pitwall
    overrides: {env.observation: pixels}
  carracing: {task: carracing}
