"""The core as ROS 2 nodes. Only this package and `bench loop` import rclpy."""
