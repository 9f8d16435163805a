"""A learned model in the formats of other tools."""
