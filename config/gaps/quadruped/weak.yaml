payload: {mass: 4}
strength: 0.5
