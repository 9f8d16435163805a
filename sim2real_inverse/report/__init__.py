"""Tables and plots. Internal."""
