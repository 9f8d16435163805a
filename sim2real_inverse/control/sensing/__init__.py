"""From a driver's readings to a whole state on a steady clock."""
