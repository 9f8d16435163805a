# Softer and higher than any floor in the default ranges.
floor: {softness: 0.04, step: 0.02, step_length: 1.5}
delay: 0.012
jitter: 0.004
