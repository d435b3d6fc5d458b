"""Did this change make it worse? A verdict with an exit code."""
