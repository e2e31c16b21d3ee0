# Makes the state policies in models/published again, by PPO from scratch with the tasks' defaults.
seeds: [0]

evaluation:
  seed: 2027

experiments:
  pitwall: {task: pitwall}
  hover: {task: hover}
  waypoint: {task: waypoint}
  pad_landing: {task: pad_landing}
  trajectory: {task: trajectory}
  fw_cruise: {task: fw_cruise}
  fw_waypoint: {task: fw_waypoint}
  aerial_navigation: {task: aerial_navigation}
  flight: {task: flight}
  aerial: {task: _aerial}
