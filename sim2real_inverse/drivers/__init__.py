"""What each robot's driver sends and takes, and how it stops."""
