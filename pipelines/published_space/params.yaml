# Makes the rovers' and spacecraft's policies in models/published again, each with its task's default learner.
seeds: [0]

evaluation:
  seed: 2027

experiments:
  velocity_tracking: {task: velocity_tracking}
  waypoint_navigation: {task: waypoint_navigation}
  traversal: {task: traversal}
  formation_following:
    task: formation_following
    overrides:
      steps: 14000000
      evaluations: 20
      algo: {n_envs: 512, n_steps: 32, gamma: 0.99, reward_scale: 0.01, episode_steps: 600}
  formation_following_decentralized: {task: formation_following_decentralized}
  ground: {task: _ground}
  orbital_waypoint_navigation:
    task: orbital_waypoint_navigation
    overrides:
      steps: 8000000
      evaluations: 20
      algo: {learning_rate: 0.001, n_steps: 32, gamma: 0.96, gae_lambda: 0.95, clip_range: 0.2, log_std_init: -1.5}
  orbital_evasion: {task: orbital_evasion}
  rendezvous: {task: rendezvous}
  formation_following_orbital: {task: formation_following_orbital}
  landing: {task: landing, overrides: {steps: 6000000, evaluations: 20}}
  moonfall: {task: moonfall}
  orbital: {task: _orbital}
