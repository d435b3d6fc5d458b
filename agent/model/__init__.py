"""The one client for every chat model."""
