"""Metrics as their authors define them, beside our stricter ones."""
