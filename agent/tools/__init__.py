"""Tools that agents call, and the one way in which they are run."""
