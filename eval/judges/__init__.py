"""Judges decide whether a source supports a claim."""
