format: 1
name: pair
model: pair.xml
floating_base: false
joints: [shoulder, elbow]
home: [0.3, 0.6]
rate: 200.0
actuation: {mode: effort, gravity_compensated: false}
limits:
  effort: [20.0]
  velocity: [4.0]
  joint_margin: 0.1
safety:
  stop_activates: []
  ramp_time: 1.0
  timeout: 5.0
  guard_cover_time: 0.01
  velocity_timeout: 0.5
  max_tilt: 1.0
  check_gravity: true
  stand_time: 1.5
realtime: {}
policy:
  type: computed_torque
  rate: 20.0
  kp: [100.0]
  kd: [20.0]
inverse_model: {twin: true, prediction: true, network: true, gravity_uncertainty: 0.0}
learning: {segment_time: 2.5, memory_time: 180.0, stray_limit: 0.25, memory_budget: 500.0, disk_budget: 10000.0,
  when_full: stop}
ros:
  joint_states: /joint_states
  unit: rad
  joints:
    elbow: {name: j2, sign: -1, offset: 0.0}
  imu_quaternion: xyzw
  trajectory: /joint_trajectory
  velocity_command: /cmd_vel
  velocity_type: geometry_msgs/Twist
  pose_goal: /goal_pose
  command:
    topic: /joint_commands
    type: std_msgs/Float64MultiArray
    idle_publishers: []
log:
  messages: []
  clock: auto
  time: time
  time_unit: s
  decimal: auto
