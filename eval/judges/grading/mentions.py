"""Where a text names an accepted answer, however it spells it. A mention is not yet an answer."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from leadline.agent.common.text.terms import fold, terms, words
from leadline.agent.common.text.values import Values, is_same, rounds_closely, spreadsheet_spellings
from leadline.agent.common.text.values.dates import Date
from leadline.agent.common.text.values.figures import Figure
from leadline.eval.judges.grading.places import ANSWER_LABEL

_ASIDE = re.compile(r" \([^()]*\)$|, (?:who|which) .*")
_INITIAL = re.compile(r"(?<=[a-z] )(?:[A-Z]\. ?){1,2}(?= ?[A-Z][a-z])")  # in the middle of a name
_ALTERNATIVES = frozenset({"or", "或", "者"})
_PAIRING = _ALTERNATIVES | {"and", "和", "与"}
_ARTICLES = frozenset({"a", "an", "the"})
_DENIALS = re.compile(
    r"(?:\b(?:not|never|neither|nor|t|rather than|instead of)(?: (?:in|by|at|from|on))?|不 是|并 非)$"
)
_MEANS_YES = {"yes": True, "true": True, "是": True, "是的": True, "对": True}
_MEANS_YES |= {"no": False, "false": False, "否": False, "不是": False, "不": False}
_EITHER = "|".join(_MEANS_YES)
_YES_OR_NO = re.compile(
    r"\W*(?:(?:based on|according to|in|overall|so|therefore|根据|因此|所以)[^,.]{0,60}, ?)?"
    rf"({_EITHER})(?=\s*(?:[,.;:!—–(。]|- |$))(?!\W+(?:or |and )?(?:{_EITHER})\W*$)"
)


def accepted_spellings(answers: Sequence[str]) -> list[str]:
    spellings = (each for answer in answers for each in spreadsheet_spellings(answer))
    return list(dict.fromkeys(form for each in spellings for form in (each, _ASIDE.sub("", each))))


def means_yes(answers: Sequence[str]) -> bool | None:
    """Return None unless every accepted answer is a yes, or every one a no."""
    meanings = {_MEANS_YES.get("".join(words(answer))) for answer in answers}
    return meanings.pop() if len(meanings) == 1 else None


def says_yes(sentences: Sequence[str]) -> bool | None:
    """Return None unless the sentences open with a plain yes or no."""
    text = fold(" ".join(sentences))
    while label := ANSWER_LABEL.match(text):
        text = text[label.end() :]
    said = _YES_OR_NO.match(text)
    return _MEANS_YES[said[1]] if said else None


def find_mentions(answer: str, text: str) -> list[tuple[str, str]]:
    """Return the words before and after each mention. Numbers, units and dates are compared by value."""
    wanted, values = _read_answer(answer)
    found = [] if values and not words(answer[: values[0].start]) else _around(wanted, _tokens(text))
    if found or not values:
        return found
    stated = Values(text)
    years = [each for each in stated.figures if each.readings[0].value > 1000]  # also those within a date
    marks = {
        (own.start, own.end): number
        for number, value in enumerate(values)
        for own in (*stated, *years)
        if is_same(own, value) or rounds_closely(own, value)
    }
    if not marks:
        return []
    ours = {(value.start, value.end): number for number, value in enumerate(values)}
    # A figure of another value is masked too, or "twenty-one" would hold "one".
    others = {
        (own.start, own.end): -1 for own in stated if not any(own.start <= at < own.end for at, _ in marks)
    }
    return _around(_tokens(_masked(answer, ours)), _tokens(_masked(text, others | marks)))


@lru_cache(maxsize=8)  # an answer is looked for in one sentence after another
def _read_answer(answer: str) -> tuple[list[str], list[Figure | Date]]:
    return _tokens(answer), list(Values(answer))


def names_plainly(answer: str, sentence: str) -> bool:
    """Whether the sentence names the answer, neither denied nor as one guess among others."""
    mentions = find_mentions(answer, sentence)
    return any(
        not _DENIALS.search(before) and not _joins(_ALTERNATIVES, before, after) for before, after in mentions
    )


def is_paired(answer: str, sentence: str) -> bool:
    """Whether it is named only beside another, as in "A and B are bands"."""
    mentions = find_mentions(answer, sentence)
    return bool(mentions) and all(_joins(_PAIRING, *mention) for mention in mentions)


def _joins(joiners: frozenset[str], before: str, after: str) -> bool:
    return not joiners.isdisjoint([*before.split()[-1:], *after.split()[:1]])


def _masked(text: str, marks: dict[tuple[int, int], int]) -> str:
    for (start, end), number in sorted(marks.items(), reverse=True):
        text = f"{text[:start]} value{'x' * (number + 2)} {text[end:]}"
    return text


def _tokens(text: str) -> list[str]:
    found = words(re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", _INITIAL.sub(" ", text))))
    return [word for word in found if word not in _ARTICLES] or found


def _around(wanted: list[str], said: list[str]) -> list[tuple[str, str]]:
    ours, theirs = list(map(_stem, wanted)), list(map(_stem, said))
    starts = (at for at in range(len(theirs)) if ours and theirs[at : at + len(ours)] == ours)
    return [(" ".join(said[:at]), " ".join(said[at + len(ours) :])) for at in starts]


@lru_cache(maxsize=65_536)
def _stem(word: str) -> str:
    return (terms(word) or [word])[0]
