# Makes the aircraft's policies in models/published again, from the tasks' defaults.
seeds: [0]

experiments:
  hover: {task: hover}
