"""From a plan to the command that follows it."""
