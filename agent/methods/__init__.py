"""The agents, one per research method."""
