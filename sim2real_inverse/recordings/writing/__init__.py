"""Writing a run's bags."""
