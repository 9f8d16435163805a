floor: {friction: 0.6, step: 0.01, step_friction: 0.85}
delay: 0.012
jitter: 0.004
