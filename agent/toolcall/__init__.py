"""How a session calls any tool. The tools that agents offer are in `tools`."""
