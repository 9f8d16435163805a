"""The gauntlet: robots, gaps and worlds drawn at random."""
