"""The core, wired together with no ROS."""
