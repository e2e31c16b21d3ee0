# Makes models/published again: the tire model, and one policy an experiment, from each task's defaults.
seeds: [0]

experiments:
  hover: {task: hover}
  pitwall: {task: pitwall}
  pitwall_pixels:
    task: pitwall
    overrides: {env.observation: pixels}
  carracing: {task: carracing}
