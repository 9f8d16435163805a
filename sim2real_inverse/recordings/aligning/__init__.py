"""From separate signals to one row a tick."""
