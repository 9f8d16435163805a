# A robot made for topic_based_ros2_control, in either mode. Not yet tried on hardware.
ros:
  joint_states: robot_joint_states
  command: {topic: robot_joint_commands, type: sensor_msgs/JointState}
