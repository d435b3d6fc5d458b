"""The tools that agents offer to a model."""
