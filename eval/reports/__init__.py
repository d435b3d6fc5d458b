"""Reports that cross Leadline's border: other agents' coming in, and a run's going out."""
