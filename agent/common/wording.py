"""Counts and outside text as they appear in messages, tables and pages."""


def pluralize(count: int, one: str, many: str = "") -> str:
    """Give `many` where more changes than a final s, as in "task has" and "tasks have"."""
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"


def shorten(text: str, most: int) -> str:
    """Return one line of at most `most` characters, with an ellipsis where it was cut."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"
