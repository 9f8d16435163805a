"""Writing, reading and aligning recordings. Internal."""
