# Softer, higher and with more grip than any floor in the default ranges.
floor: {friction: 1.4, softness: 0.04, step: 0.02, step_length: 1.5}
delay: 0.012
jitter: 0.004
