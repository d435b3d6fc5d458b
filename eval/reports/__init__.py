"""Reads the reports that other agents wrote."""
