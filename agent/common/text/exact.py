"""Checks that need no model: the names in a claim, and small edits of a copied sentence."""

import re
from difflib import SequenceMatcher

from leadline.agent.common.text.language import UNSPACED, language_of
from leadline.agent.common.text.terms import STOP_WORDS, fold, terms, words
from leadline.agent.common.text.values import Values, missing_numbers

_NAME = re.compile(r"(?<![A-Za-zÀ-ÿ'’])[A-ZÀ-Þ][A-Za-zÀ-ÿ]+")
_NEGATIONS = frozenset(["not", "never", "no", "neither", "nor", *"不没未无非"])
_EMPHATIC = re.compile(r"\bnot (?:only|just)\b|\bNo\. ?(?=\d)|不[仅但过少断久]|非常|无论|未来")
_CONTRACTION = re.compile(r"n['’]t\b|(?<=can)not\b")


def names(claim: str) -> dict[str, str]:
    """Map the term of each capitalised word to the word. The first word's capital says nothing."""
    found = (
        name[0] for name in _NAME.finditer(claim) if name.start() > 0 and fold(name[0]) not in STOP_WORDS
    )
    return {term: name for name in found for term in terms(name)}


def conflict(claim: str, sentence: str) -> str | None:
    """Say how the claim falsifies the sentence, if it does so between words that both share."""
    ours, theirs = _words(claim), _words(sentence)
    steps = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
    shared = [0, *(end - start if kind == "equal" else 0 for kind, start, end, _, _ in steps), 0]
    space, context = ("", 8) if language_of(claim) in UNSPACED else (" ", 5)
    # A negation that only moved, or became "no" for "not any", changes nothing.
    flipped = sum(word in _NEGATIONS for word in ours) != sum(word in _NEGATIONS for word in theirs)
    for index, (kind, start, end, their_start, their_end) in enumerate(steps):
        new, old = ours[start:end], theirs[their_start:their_end]
        if kind == "equal" or shared[index] + shared[index + 2] < context or max(len(new), len(old)) > 3:
            continue
        said, source = space.join(new), space.join(old)
        if flipped and (_negates(new, old) or _negates(old, new)):
            return "The claim and the passage differ by a negation."
        if _other_number(said, source, claim, sentence) or _other_name(said, source, claim, sentence):
            return f"The passage has {source} where the claim has {said}."
    return None


def _words(text: str) -> list[str]:
    return words(_CONTRACTION.sub(" not", _EMPHATIC.sub("", text)))


def _negates(negative: list[str], other: list[str]) -> bool:
    """True for "did not open" against "opened", and false for "not open" against "closed"."""
    if _NEGATIONS.isdisjoint(negative) or not _NEGATIONS.isdisjoint(other):
        return False
    ours, theirs = (
        [
            term[:2]
            for word in side
            if word not in _NEGATIONS and word not in "并有是能了"
            for term in terms(word)
        ]
        for side in (negative, other)
    )
    return ours == theirs


def _other_number(said: str, source: str, claim: str, sentence: str) -> bool:
    ours, stated = Values(said).figures, Values(sentence)
    if not (ours and Values(source).figures) or any(map(stated.find, ours)):
        return False
    digits = re.findall(r"\d[\d.,]*", said)  # which may be the sentence's own figure, rounded or rescaled
    return not digits or any(digits[0] in figure for figure in missing_numbers(claim, stated))


def _other_name(said: str, source: str, claim: str, sentence: str) -> bool:
    new, old = names(claim).keys() & terms(said), names(sentence).keys() & terms(source)
    if not new or not old or old <= set(terms(claim)):
        return False
    # Allow for initials, abbreviations and other spellings.
    short, long = sorted((said, source), key=len)
    initials = "".join(word[0] for word in long.split())
    alike = SequenceMatcher(None, short, long).ratio() > 0.78
    return not (alike or long.startswith(short) or short.replace(" ", "") == initials)
