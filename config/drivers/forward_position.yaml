# ros2_control's forward command controller, on the position interface. Not yet tried on hardware.
actuation: {mode: position}
safety: {stop_service: controller_manager/switch_controller}
ros:
  command: {topic: forward_position_controller/commands, type: std_msgs/Float64MultiArray}
