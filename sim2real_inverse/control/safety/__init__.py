"""The states, limits, trips and safe actions."""
