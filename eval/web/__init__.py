"""The web app, and the same views saved as one file."""
