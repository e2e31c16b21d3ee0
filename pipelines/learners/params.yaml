# Every learner that learns from reward, on one task, with its own defaults. `skidpad compare .` sets them side by side.
seeds: [0, 1, 2]
evaluation: {seed: 2027}

experiments:
  on_policy:
    task: velocity_tracking
    overrides:
      algo: [ppo, skrl_ppo, recurrent_ppo]
      steps: 1500000
      evaluations: 12
      selection_episodes: 32
  off_policy:
    task: velocity_tracking
    overrides:
      algo: [sac, td3, tqc]
      steps: 100000
      selection_episodes: 32
  dreamer:
    task: velocity_tracking
    overrides: {algo: dreamer}
