"""Runs and sweeps cut into shards, which a launcher runs elsewhere and the driver merges."""
