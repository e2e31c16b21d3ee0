# The Space Robotics Bench's protocols for DreamerV3, for a GPU: its numbers of environments and steps, its 100M model,
# its replay buffer, and 64 replayed samples for each new one. docs/learners.md has the command for a tiny trial.
seeds: [0, 1, 2]
evaluation: {seed: 2027}

experiments:
  formation_following:
    task: formation_following
    overrides:
      steps: 30000000
      evaluations: 60
      algo: &dreamer
        name: dreamer
        size: 100M
        device: cuda
        gamma: 0.997
        buffer_size: 2000000
        n_envs: 128
        n_steps: 1
        gradient_steps: 8
  beam_transport:
    task: beam_transport
    overrides:
      steps: 50000000
      evaluations: 100
      env: {action: joints}
      algo: {<<: *dreamer, n_envs: 64, gradient_steps: 4}
