"""Telling the world's forces from the robot's own, and yielding to them."""
