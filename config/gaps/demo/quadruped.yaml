# Each value lies outside the ranges that the built-in quadruped's policy was trained on.
payload: {mass: 5, center_shift: [0.03, 0, 0]}
strength: 0.6
delay: 0.028
lag: 0.008
friction_scale: 3
