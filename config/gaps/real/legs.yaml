# A loaded quadruped on rough ground. On legs, the twin has no term for friction that grows with load.
payload: {mass: 3}
delay: 0.012
drives: {torque_scale: 0.8, no_load_speed: 30, load_friction: 0.08}
floor: {roughness: 0.01}
sensors:
  delay: 0.008
  velocity_filter: 0.004
  zero_offset: [0.03, -0.04, 0.02, -0.02, 0.03, 0.05, 0.04, 0.02, -0.03, -0.03, -0.05, 0.02]
  imu_tilt: [1, -1.5]
