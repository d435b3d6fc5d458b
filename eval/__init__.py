"""The harness: tasks, runs, scores, statistics and their views."""
