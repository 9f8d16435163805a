"""The five parts of the suite, with no ROS. Time and messages come through a `Bus`."""
