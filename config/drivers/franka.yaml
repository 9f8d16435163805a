# franka_ros2, with a forward command controller on the effort interface. Not yet tried on hardware.
actuation: {mode: effort, gravity_compensated: true}
limits: {rate_of_change: 1000}  # The driver's own limit, Nm/s.
safety: {stop_service: controller_manager/switch_controller, holds_itself: true}
ros:
  joint_states: franka/joint_states  # joint_states is a 30 Hz copy.
  command: {topic: forward_effort_controller/commands, type: std_msgs/Float64MultiArray}
