"""Runs side by side, paired by task."""
