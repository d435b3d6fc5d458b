"""Making runs and sweeps, and finishing those that were cut short."""
