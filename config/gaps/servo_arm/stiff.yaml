payload: {mass: 4}
strength: 1.4
delay: 0.016
