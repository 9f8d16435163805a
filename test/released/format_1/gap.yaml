payload: {mass: 0.5}
strength: 0.8
delay: 0.01
ripple: {amplitude: 0.4, frequency: 12}
