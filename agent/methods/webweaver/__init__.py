"""WebWeaver: a planner that evolves a cited outline, and a writer that takes it a section at a time."""
