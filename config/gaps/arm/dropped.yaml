# The severe gap, whose payload falls off in mid-run.
payload: {mass: 3, dropped_at: 62.5}
strength: 0.75
delay: 0.012
lag: 0.008
friction: [4, 4, 4, 1.2, 1.2, 1.2]
damping_scale: 3
