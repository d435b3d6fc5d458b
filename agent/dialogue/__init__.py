"""Asking a model for actions or prose, and mending or refusing what comes back."""
