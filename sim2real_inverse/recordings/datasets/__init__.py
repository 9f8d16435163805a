"""Recordings that are stored as named arrays, in episodes."""
