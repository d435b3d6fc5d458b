"""Every call of a run, stored so that resume, replay and sweeps never pay for it again."""
