"""What is decided from finished runs: comparisons, the gate, mined failures and plots."""
