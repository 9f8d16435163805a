# ros2_control's forward command controller, on the effort interface. Not yet tried on hardware.
actuation: {mode: effort}
safety: {stop_service: controller_manager/switch_controller}
ros:
  command: {topic: forward_effort_controller/commands, type: std_msgs/Float64MultiArray}
