payload: {mass: 5, center_shift: [0.03, 0, 0]}
strength: 0.65
delay: 0.016
lag: 0.008
friction_scale: 2
damping_scale: 1.5
armature_scale: 2
