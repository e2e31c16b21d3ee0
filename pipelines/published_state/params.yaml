# Makes the state policies in models/published again, by PPO from scratch with the settings that made them.
seeds: [0]

evaluation:
  seed: 2027

experiments:
  pitwall: {task: pitwall}
  hover:
    task: hover
    overrides:
      steps: 6000000
      evaluations: 20
      algo: &untuned
        {learning_rate: 0.005, n_envs: 256, n_steps: 150, batch_size: 1280, gamma: 0.985, gae_lambda: 0.97, clip_range: 0.2, log_std_init: -0.7}
  waypoint: {task: waypoint}
  pad_landing: {task: pad_landing}
  trajectory: {task: trajectory, overrides: {steps: 10000000, evaluations: 20, algo: *untuned}}
  fw_cruise: {task: fw_cruise}
  fw_waypoint: {task: fw_waypoint, overrides: {steps: 12000000, evaluations: 20, algo.episode_steps: 1280}}
  aerial_navigation: {task: aerial_navigation}
  flight: {task: flight, overrides: {steps: 12000000, evaluations: 20}}
  aerial: {task: _aerial}
