payload: {mass: 4}
strength: 0.7
delay: 0.016
