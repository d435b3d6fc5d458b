"""A table of contents, and other lines that only point within the report."""

import re

from leadline.eval.claims.inline import LINK_OPEN, STYLE, MaskedText
from leadline.eval.claims.lines import Line, LineKind
from leadline.eval.claims.paragraphs import unmasked_text

_NUMBERING = "0123456789.) "  # of a section, or of its page
_ONLY_A_LINK = re.compile(r"\x02++[^\x01-\x03]*+\x03++")
_TITLE_CHARS = 150


def find_contents(blocks: list[Line], masks: list[MaskedText]) -> set[int]:
    """Return the blocks that are only a link within the report, or are list items that name headings below."""
    links: set[int] = set()
    items: set[int] = set()
    headings: set[str] = set()
    for index in reversed(range(len(blocks))):
        kind, masked = blocks[index].kind, masks[index]
        if kind is LineKind.HEADING:
            headings.add(_title(masked))
        elif masked.cites:
            continue
        elif LINK_OPEN in masked.mask and _ONLY_A_LINK.fullmatch(masked.mask.strip(_NUMBERING + STYLE)):
            links.add(index)
        elif kind is LineKind.ITEM and len(masked.mask) < _TITLE_CHARS and _title(masked) in headings:
            items.add(index)
    # One such item alone is a finding that also has a section.
    return links | {index for index in items if index - 1 in items or index + 1 in items}


def _title(masked: MaskedText) -> str:
    return unmasked_text(masked.mask).lstrip(_NUMBERING).casefold()
