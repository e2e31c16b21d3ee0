# Beam transport with two Spots: a mounted beam against a free one, and velocity commands against joints.
# Every policy imitates the reference, with the same budget.
seeds: [0]

evaluation:
  seed: 2027

experiments:
  mounted:
    task: beam_transport
    overrides:
      env:
        action: [velocity, joints]
  free:
    task: beam_transport
    overrides:
      env:
        beam_kinematic_mount_enabled: false
        action: [velocity, joints]

comparisons:
  free_against_mounted: {metric: episode_return, of: free-1, against: mounted-1}
  joints_against_velocity: {metric: episode_return, of: mounted-2, against: mounted-1}
