# The sweeps behind several tasks' defaults. Each starts from the settings in its `overrides`, which took four or five
# times these steps, and searches round them for what learns most in the shorter run.
seeds: [0]
evaluation: {seed: 2027}

experiments:
  trajectory:
    task: trajectory
    overrides:
      steps: 2500000
      algo: {learning_rate: 0.005, n_envs: 256, n_steps: 150, batch_size: 1280, gamma: 0.985, gae_lambda: 0.97, clip_range: 0.2, log_std_init: -0.7}
    sweep:
      trials: 24
      confirmations: 2
      overrides: {evaluations: 3, selection_episodes: 64}
      space:
        algo.learning_rate: tag(log, interval(0.0025, 0.0125))
        algo.n_envs: [64, 128, 256]
        algo.n_steps: [37, 75, 150]
        algo.batch_size: [640, 1280, 2560]
        algo.gamma: interval(0.97, 0.9925)
        algo.gae_lambda: interval(0.94, 0.985)
        algo.clip_range: tag(log, interval(0.1, 0.5))
        algo.log_std_init: interval(-1.4, -0.4)
  flight:
    task: flight
    overrides:
      steps: 3000000
      algo: {learning_rate: 0.002, n_envs: 256, n_steps: 64, batch_size: 1024, gamma: 0.98, gae_lambda: 0.95, clip_range: 0.2, log_std_init: -0.7}
    sweep:
      trials: 24
      confirmations: 2
      overrides: {evaluations: 3, selection_episodes: 64}
      space:
        algo.learning_rate: tag(log, interval(0.001, 0.005))
        algo.n_envs: [64, 128, 256]
        algo.n_steps: [16, 32, 64]
        algo.batch_size: [512, 1024, 2048]
        algo.gamma: interval(0.96, 0.99)
        algo.gae_lambda: interval(0.9, 0.975)
        algo.clip_range: tag(log, interval(0.1, 0.5))
        algo.log_std_init: interval(-1.4, -0.4)
  fw_waypoint:
    task: fw_waypoint
    overrides:
      steps: 3000000
      algo: {learning_rate: 0.002, n_envs: 256, n_steps: 128, batch_size: 1024, gamma: 0.995, gae_lambda: 0.95, clip_range: 0.2, log_std_init: -1.2, episode_steps: 1280}
    sweep:
      trials: 24
      confirmations: 2
      overrides: {evaluations: 3, selection_episodes: 64}
      space:
        algo.learning_rate: tag(log, interval(0.001, 0.005))
        algo.n_envs: [64, 128, 256]
        algo.n_steps: [32, 64, 128]
        algo.batch_size: [512, 1024, 2048]
        algo.gamma: interval(0.99, 0.9975)
        algo.gae_lambda: interval(0.9, 0.975)
        algo.clip_range: tag(log, interval(0.1, 0.5))
        algo.log_std_init: interval(-1.9, -0.9)
  orbital_waypoint_navigation:
    task: orbital_waypoint_navigation
    overrides:
      steps: 2500000
      algo: {learning_rate: 0.001, n_envs: 512, n_steps: 32, batch_size: 1024, gamma: 0.96, gae_lambda: 0.95, clip_range: 0.2, log_std_init: -1.5}
    sweep:
      trials: 20
      confirmations: 2
      overrides: {evaluations: 3, selection_episodes: 64}
      space:
        algo.learning_rate: tag(log, interval(0.0005, 0.0025))
        algo.n_envs: [128, 256, 512]
        algo.n_steps: [8, 16, 32]
        algo.batch_size: [512, 1024, 2048]
        algo.gamma: interval(0.92, 0.98)
        algo.gae_lambda: interval(0.9, 0.975)
        algo.clip_range: tag(log, interval(0.1, 0.5))
        algo.log_std_init: interval(-2.2, -1.2)
  landing:
    task: landing
    overrides:
      steps: 1200000
      algo: {learning_rate: 0.002, n_steps: 32, batch_size: 512, handover: 0.1, noise: 0.01}
    sweep:
      trials: 20
      confirmations: 2
      overrides: {evaluations: 3, selection_episodes: 64}
      space:
        algo.learning_rate: tag(log, interval(0.001, 0.005))
        algo.n_steps: [8, 16, 32]
        algo.batch_size: [256, 512, 1024]
        algo.handover: tag(log, interval(0.05, 0.25))
        algo.noise: tag(log, interval(0.005, 0.025))
  hover:
    task: hover
    overrides:
      steps: 1500000
      algo: {learning_rate: 0.005, n_envs: 256, n_steps: 150, batch_size: 1280, gamma: 0.985, gae_lambda: 0.97, clip_range: 0.2, log_std_init: -0.7}
    sweep:
      trials: 24
      confirmations: 2
      overrides: {evaluations: 3, selection_episodes: 64}
      space:
        algo.learning_rate: tag(log, interval(0.0025, 0.0125))
        algo.n_envs: [128, 256]
        algo.n_steps: [37, 75, 150]
        algo.batch_size: [640, 1280]
        algo.gamma: interval(0.97, 0.9925)
        algo.gae_lambda: interval(0.94, 0.985)
        algo.clip_range: tag(log, interval(0.1, 0.3))
        algo.log_std_init: interval(-1.4, -0.4)
