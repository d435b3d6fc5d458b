"""A run written for other tools."""
