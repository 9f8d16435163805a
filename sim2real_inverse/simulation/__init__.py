"""Stand-in robots, their tasks, and the episode loop."""
