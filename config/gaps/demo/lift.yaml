# A camera beside the wrist, with its cable; weak, late drives with worn gears; and a late tracker.
# The twin has no term for the cable or for the gears' ripple.
payload: {body: tool, mass: 0.8, center_shift: [0, 0, 0.02]}
strength: [0.88, 0.88, 0.88, 0.88, 0.88, 0.88, 1]
delay: 0.012
friction: [3, 3, 2.5, 0.6, 0.6, 0.6, 0]
ripple: {amplitude: [0.3, 0.3, 0.3, 0.05, 0.05, 0.05, 0], frequency: 24}
cord:
  stiffness: {shoulder_pan_joint: 3, elbow_joint: 2, wrist_pitch_joint: 0.5}
  arms: {shoulder_pan_joint: -1, elbow_joint: 0.5}
  preload: 0.4
sensors:
  tracker: {rate: 30, delay: 0.06, noise: 0.001}
