"""Running a network file."""
