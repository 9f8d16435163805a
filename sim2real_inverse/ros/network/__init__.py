"""Joining a ROS graph, and keeping apart from others on it."""
