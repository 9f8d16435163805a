# ros2_control's joint trajectory controller, sent one point a tick. Not yet tried on hardware.
actuation: {mode: position}
ros:
  command: {topic: joint_trajectory_controller/joint_trajectory, type: trajectory_msgs/JointTrajectory}
