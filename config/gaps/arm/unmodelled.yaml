# The severe gap, with forces for which the twin has no parameters.
payload: {mass: 3}
strength: 0.75
delay: 0.012
lag: 0.008
friction: [4, 4, 4, 1.2, 1.2, 1.2]
damping_scale: 3
ripple: {amplitude: [1, 1, 1, 0.3, 0.3, 0.3], frequency: 12}
drag: [1.5, 1.5, 1.5, 0.45, 0.45, 0.45]
cord:
  stiffness: {shoulder_lift_joint: 25, elbow_joint: 12.5}
  arms: {shoulder_lift_joint: 1, elbow_joint: 0.5}
  preload: 0.25
