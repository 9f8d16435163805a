"""The typed files that users write, and their errors."""
