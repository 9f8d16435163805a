# An arm with harmonic drives. The twin has no term for their elasticity.
payload: {mass: 2}
delay: 0.006
friction: [4, 4, 4, 1, 1, 1]
armature: [1.2, 1.2, 1.2, 0.3, 0.3, 0.3]
drives:
  stiffness: [7000, 7000, 7000, 1800, 1800, 1800]
  load_friction: 0.1
  stribeck: {rise: 0.3}
sensors: {delay: 0.004, velocity_filter: 0.003}
