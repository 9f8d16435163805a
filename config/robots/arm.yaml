# The demo's arm: torque-controlled, following joint trajectories. Copy it to start your own.
name: demo_arm
model: arm.xml
joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint,
         wrist_pitch_joint, wrist_yaw_joint, wrist_roll_joint]
home: [0.0, 0.2, 1.4, 1.2, -1.5, 0.0]
rate: 500
actuation:
  mode: effort
limits:
  effort: [120, 120, 90, 25, 25, 25]
  velocity: 3.0
policy:
  type: computed_torque
  rate: 50
  kp: 100
  kd: 20
ros:
  joint_states: /joint_states
  trajectory: /joint_trajectory
  command:
    topic: /forward_effort_controller/commands
    type: std_msgs/Float64MultiArray
