"""The source's sentence to write from, in place of one that failed the self-check."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from leadline.agent.common.text.language import language_of
from leadline.agent.common.text.passages import rank_parts
from leadline.agent.common.text.sentences import split_sentences
from leadline.agent.common.text.terms import terms
from leadline.agent.evidence.bank import Evidence
from leadline.agent.evidence.support import POINTS_BACK

# Not a heading, a menu, a table's row or a question.
_STATEMENT = re.compile(r"[A-Z][^\s|]*(?: [^\s|]+){5,50}\.")
_RUNNING_TEXT = re.compile(r"\b[a-z]+ [a-z]+ [a-z]+\b")
_SAID_ALREADY = 0.6  # of its terms


class Statement(NamedTuple):
    text: str
    source: Evidence


def find_statement(sentence: str, evidence: Sequence[Evidence], said: Sequence[str]) -> Statement | None:
    """Return the statement nearest to `sentence` that can be read alone and adds to what was `said`."""
    known = set(terms(" ".join(said)))
    found = [
        Statement(text, item)
        for item in evidence
        for text in split_sentences(item.raw_snippet)
        if _stands_alone(text)
        and len(known.intersection(own := set(terms(text)))) < _SAID_ALREADY * len(own)
        and not own.isdisjoint(terms(sentence))
    ]
    return found[rank_parts([each.text for each in found], sentence)[0]] if found else None


def _stands_alone(text: str) -> bool:
    is_prose = (
        _STATEMENT.fullmatch(text) and _RUNNING_TEXT.search(text) and language_of(text, other="en") == "en"
    )
    return bool(is_prose) and not POINTS_BACK.match(text) and text.count("(") == text.count(")")
