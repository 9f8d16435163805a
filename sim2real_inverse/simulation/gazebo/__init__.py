"""The stand-in robot, in Gazebo's physics. Internal."""
