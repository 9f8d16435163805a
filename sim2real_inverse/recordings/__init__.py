"""Bags and tables, to and from recordings at the control rate."""
