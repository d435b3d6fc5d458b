"""A count with its noun, for every message and page alike."""


def counted(count: int, one: str, many: str = "") -> str:
    """Give `many` where more changes than a final s, as in "task has" and "tasks have"."""
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"
