# The demo's quadruped: position servos under a trotting policy that `train-policy` made.
name: demo_quadruped
model: quadruped.xml
joints: [front_left_abduction, front_left_hip, front_left_knee,
         front_right_abduction, front_right_hip, front_right_knee,
         rear_left_abduction, rear_left_hip, rear_left_knee,
         rear_right_abduction, rear_right_hip, rear_right_knee]
home: [0, 0.8, -1.6, 0, 0.8, -1.6, 0, 0.8, -1.6, 0, 0.8, -1.6]
rate: 500
actuation:
  mode: position
  kp: 35
  kd: 0.7
limits:
  clip_targets: true  # As in its training.
policy:
  type: network
  file: quadruped.onnx
  rate: 50
  observations:
    - base_linear_velocity
    - base_angular_velocity
    - projected_gravity
    - joint_position
    - joint_velocity
    - last_action
    - velocity_command
    - gait_phase: {period: 0.4}
  action: {scale: 0.3, clip: 6}
ros:
  joint_states: /joint_states
  imu: /imu
  odometry: /odom
  velocity_command: /cmd_vel
  command:
    topic: /forward_position_controller/commands
    type: std_msgs/Float64MultiArray
