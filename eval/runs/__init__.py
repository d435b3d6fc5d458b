"""Everything that starts work. Each command opens its `Run`s in a `Batch`, and awaits `execute`."""
