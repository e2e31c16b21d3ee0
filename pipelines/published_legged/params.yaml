# Makes the legged robots' policies in models/published again, by imitating the reference.
seeds: [0]

evaluation:
  seed: 2027

experiments:
  velocity:
    task: locomotion_velocity_tracking
    overrides:
      env:
        robot: [spot, unitree_go2, anymal_c]
  waypoint: {task: locomotion_waypoint_navigation}
  beam: {task: beam_transport}
