"""A robot's model: its joints' roles, its drives and its base."""
