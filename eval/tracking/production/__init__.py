"""Reads the traces of an agent in production: what it was asked, what it said, and what people thought."""
