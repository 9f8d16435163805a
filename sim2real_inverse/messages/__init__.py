"""ROS messages as bytes, for bags and live topics alike."""
