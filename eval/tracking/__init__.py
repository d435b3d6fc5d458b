"""MLflow, as a view of run folders."""
