"""What every other package builds on: records, text, row files, secrets, paths and the retry policy."""
