"""Models that run inside Leadline, on llama.cpp."""
