"""What recordings show of a robot, and how surely: for people, where `fitting` is for control."""
