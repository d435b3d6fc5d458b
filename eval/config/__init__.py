"""The settings of a run, which need no Hydra."""
