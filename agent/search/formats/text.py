"""Bytes as text, in an encoding that something states. None is guessed."""

from contextlib import suppress

from w3lib.encoding import read_bom

from leadline.agent.search.formats.limits import Unreadable

SUPERSCRIPT = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


class WrongEncoding(Unreadable):
    """Stating the right encoding would let it be read."""


def decode_text(data: bytes, stated: str | None = None, errors: str = "strict") -> str:
    """A byte-order mark decides. Otherwise valid UTF-8 is UTF-8, and `stated` is for the rest."""
    marked, mark = read_bom(data)
    if not marked and not data.isascii():
        with suppress(UnicodeDecodeError):
            data.decode()
            stated = None
    encoding = marked or stated or "UTF-8"
    try:
        text = data[len(mark or b"") :].decode(encoding, errors)
    except UnicodeError:
        raise WrongEncoding(f"it is not {encoding} text") from None
    if "\0" in text[:2000]:
        raise Unreadable("it is not text, or is UTF-16 with no byte-order mark")
    return text.replace("\r\n", "\n").replace("\r", "\n")
