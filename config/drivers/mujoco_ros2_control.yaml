# MuJoCo under mujoco_ros2_control, with a motor on each joint. Not yet tried with it.
actuation: {mode: effort}
safety: {stop_service: controller_manager/switch_controller}
ros:
  command: {topic: effort_controller/commands, type: std_msgs/Float64MultiArray}
