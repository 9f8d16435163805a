"""Observation terms, goals, actions, and running a policy."""
