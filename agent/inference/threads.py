"""How many threads a local model may use."""

import os

from leadline.agent.errors import InputError


def model_threads() -> int:
    """Return `LEADLINE_THREADS`, or else the number of cores that this process may run on."""
    if setting := os.environ.get("LEADLINE_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise InputError(f"LEADLINE_THREADS is {setting!r}. Set it to a whole number of 1 or more.")
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
