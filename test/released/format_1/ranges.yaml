# Least and greatest values, three standard deviations either side of the twin, in SI units.
# strength multiplies the twin's drives; added_mass and center_shift are added to its bodies.
format: 1
delay: [0.0, 0.02731]
lag: [0.0, 0.01682]
strength:
  shoulder: [0.3214, 1.679]
  elbow: [0.2969, 1.703]
friction:
  shoulder: [0.0, 0.3088]
  elbow: [0.0, 0.5717]
damping:
  shoulder: [0.0, 0.9882]
  elbow: [0.0, 1.199]
armature:
  shoulder: [0.007659, 0.2017]
  elbow: [0.0, 0.1622]
added_mass:
  lower: [-0.8917, 1.176]
center_shift:
  lower:
  - [-0.03035, 0.03035]
  - [-0.212, 0.212]
  - [-0.07184, 0.07184]
link_mass: off
