"""The robot's own topics and services."""
