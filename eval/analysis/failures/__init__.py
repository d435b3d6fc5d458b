"""Test sets made from the tasks that went wrong."""
