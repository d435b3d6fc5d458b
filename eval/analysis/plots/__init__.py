"""Plots of a comparison. Importing a module of this package imports matplotlib."""
