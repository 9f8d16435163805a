name: pair
model: pair.xml
joints: [shoulder, elbow]
home: [0.3, 0.6]
rate: 200
actuation: {mode: effort}
limits: {effort: 20, velocity: 4}
safety: {timeout: 5}
policy: {type: computed_torque, rate: 20, kp: 100, kd: 20}
ros:
  joints: {elbow: {name: j2, sign: -1}}
