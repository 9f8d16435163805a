"""Observations, and running a policy. Internal."""
