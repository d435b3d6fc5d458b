"""Outside text made short enough for a message or a cell."""


def shortened(text: str, most: int) -> str:
    """Return one line of at most `most` characters, with an ellipsis where it was cut."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"
