"""How a document is refused."""


class Unreadable(Exception):
    """The message is a clause that says why, such as "it holds no text"."""


def check_size(size: int, limit: int, unit: str = "bytes") -> None:
    if size > limit:
        raise Unreadable(f"it is over the limit of {limit:,} {unit}")
