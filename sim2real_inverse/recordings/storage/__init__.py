"""The files that messages are stored in. Each is read from its start, and trusts no index."""
