"""Measure a judge against labels."""
