"""Agents that were not written for Leadline: programs, functions and services."""
