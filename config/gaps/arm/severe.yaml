# For six-joint arms. The payload sits on the last link.
payload: {mass: 3}
strength: 0.75
delay: 0.012
lag: 0.008
friction: [4, 4, 4, 1.2, 1.2, 1.2]
damping_scale: 3
