payload: {mass: 3, center_shift: [0.02, 0, 0]}
strength: 0.8
delay: 0.012
friction_scale: 1.5
