# Gazebo under gz_ros2_control, which turns position commands into velocities and so hides any gap.
# Not yet tried with gz_ros2_control.
actuation: {mode: effort}
safety: {stop_service: controller_manager/switch_controller, holds_itself: true}
ros:
  command: {topic: effort_controller/commands, type: std_msgs/Float64MultiArray}
