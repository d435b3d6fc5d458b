"""The run folder: the record from which every other view is built."""
