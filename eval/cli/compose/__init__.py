"""What Hydra does for the command line. No other package imports it."""
