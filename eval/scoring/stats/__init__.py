"""Intervals and paired tests, clustered by task."""
