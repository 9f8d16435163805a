# A camera that was mounted by eye, with a cheap lens, in a cluttered room under another light.
cameras:
  front:
    shift: [0.015, -0.03, 0.01]
    turn: [1.5, -2.5, 2]
    fovy: 3
    delay: 0.06
    light: {direction: [0.3, 0.6, -1], strength: 0.55, ambient: 0.3, colour: [1.05, 0.95, 0.85]}
    tint: 0.15
    textures: true
    clutter: 6
    distortion: 0.08
    vignette: 0.2
    blur: 0.4
    noise: 0.02
