"""From messages and table cells to a robot's signals."""
