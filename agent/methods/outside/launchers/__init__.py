"""Scripts that run in another agent's environment, and so import nothing from Leadline."""
