"""Overrides, config files and the Ray launcher: the only package that imports Hydra."""
