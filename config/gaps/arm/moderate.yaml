# For six-joint arms. The payload sits on the last link.
payload: {mass: 2}
strength: 0.85
delay: 0.008
friction: [2, 2, 2, 0.6, 0.6, 0.6]
