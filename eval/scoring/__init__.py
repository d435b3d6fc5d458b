"""From one task's report to its scores, and from all scores to a summary."""
