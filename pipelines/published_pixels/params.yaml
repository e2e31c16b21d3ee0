# Makes the pixel policies in models/published again, from the tasks' defaults.
seeds: [0]

experiments:
  pitwall_pixels:
    task: pitwall
    overrides: {env.observation: pixels}
  carracing: {task: carracing}
