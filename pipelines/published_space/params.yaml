# Makes the rovers' and spacecraft's policies in models/published again, each with its task's default learner.
seeds: [0]

evaluation:
  seed: 2027

experiments:
  velocity_tracking: {task: velocity_tracking}
  waypoint_navigation: {task: waypoint_navigation}
  traversal: {task: traversal}
  formation_following: {task: formation_following}
  formation_following_decentralized: {task: formation_following_decentralized}
  ground: {task: _ground}
  orbital_waypoint_navigation: {task: orbital_waypoint_navigation}
  orbital_evasion: {task: orbital_evasion}
  rendezvous: {task: rendezvous}
  formation_following_orbital: {task: formation_following_orbital}
  landing: {task: landing}
  moonfall: {task: moonfall}
  orbital: {task: _orbital}
