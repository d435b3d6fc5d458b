"""Asking a model for actions or prose, and repairing or refusing what comes back."""
