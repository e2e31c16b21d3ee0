steps: 256
evaluations: 1
selection_episodes: 2
algo:
  n_envs: 8
  n_steps: 32
  width: 8
  gamma: 0.9894031698633224
