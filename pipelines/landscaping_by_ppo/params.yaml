# The experiments of published_landscaping, learned from reward alone.
seeds: [0]

evaluation:
  seed: 2027

experiments:
  crater:
    task: terrain_landscaping_crater
    overrides: &jittered
      algo: ppo
      env:
        start_jitter: 0.1
        start_yaw_jitter: 0.1745
        external_heightmap: {profile: randomized}
    also_evaluate: &exact
      exact:
        episodes: 1
        env:
          start_jitter: 0
          start_yaw_jitter: 0
          external_heightmap: {profile: ideal}
  mound:
    task: terrain_landscaping_mound
    overrides: *jittered
    also_evaluate: *exact
  general:
    task: terrain_landscaping
    overrides: {algo: ppo}
