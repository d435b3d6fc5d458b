"""Serves an outside program's model calls and searches through its task's session."""
