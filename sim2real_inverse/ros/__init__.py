"""Thin nodes, message adapters and the process graph. Internal."""
