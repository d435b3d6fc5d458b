"""Checks that need no model: the numbers and names in a claim, and small edits of a copied sentence."""

import re
from collections.abc import Iterable
from decimal import Decimal
from difflib import SequenceMatcher

from leadline.agent.common.text.language import UNSPACED, language_of
from leadline.agent.common.text.numerals import NUMBER_WORDS, TENS
from leadline.agent.common.text.terms import STOP_WORDS, fold, terms, words

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_SPELLED = {
    **NUMBER_WORDS,
    **{word: value for value, word in enumerate(_ORDINALS.split(), 1)},
    "dozen": 12,
}
_HAN_DIGITS = {**{digit: value for value, digit in enumerate("零一二三四五六七八九")}, "〇": 0, "两": 2}
_POWERS = {
    "hundred": 2,
    "thousand": 3,
    "million": 6,
    "billion": 9,
    "trillion": 12,
    "k": 3,
    "m": 6,
    "b": 9,
    "bn": 9,
}
_POWERS |= {"十": 1, "百": 2, "千": 3, "万": 4, "亿": 8}
_NUMBER = re.compile(
    r"(?:(?P<digits>\d{1,3}(?:,\d{3}){1,6}(?!\d)(?:\.\d{1,12})?|\d{1,20}(?:\.\d{1,12})?)"
    rf"|\b(?P<spelled>(?:(?:{'|'.join(TENS)})[- ])?(?:{'|'.join(_SPELLED)}))\b"
    r"|(?P<han>[零〇一二两三四五六七八九十][零〇一二两三四五六七八九十百千]{0,12}))"
    r"(?:[ 多余]?(?P<scale>(?:hundred|thousand|[mb]illion|trillion|bn|[kmb])\b|[百千]?[万亿]{1,2}|[百千]))?"
)
_ABOUT = re.compile(
    r"\b(?:about|around|approximately|roughly|nearly|almost|over|under|above|below|than|least|some)\W{1,3}$"
    r"|(?:[约近逾超~]|超过|将近)$"
)
_NAME = re.compile(r"(?<![A-Za-zÀ-ÿ'’])[A-ZÀ-Þ][A-Za-zÀ-ÿ]+")
_NEGATIONS = frozenset(["not", "never", "no", "neither", "nor", *"不没未无非"])
_EMPHATIC = re.compile(r"\bnot (?:only|just)\b|\bNo\. ?(?=\d)|不[仅但过少断久]|非常|无论|未来")
_CONTRACTION = re.compile(r"n['’]t\b|(?<=can)not\b")


def _numbers(text: str) -> Iterable[tuple[re.Match[str], set[Decimal]]]:
    """Yield each number with its readings: "5 m" may be five, or five million."""
    for found in _NUMBER.finditer(fold(text)):
        if found["digits"]:
            value = Decimal(found["digits"].replace(",", ""))
        elif found["spelled"]:
            value = Decimal(sum(_SPELLED[word] for word in re.split("[- ]", found["spelled"])))
        else:
            value = Decimal(_han_value(found["han"]))
        scale = found["scale"] or ""
        scaled = value.scaleb(_POWERS[scale] if scale in _POWERS else sum(map(_POWERS.__getitem__, scale)))
        yield found, {scaled, value} if scale in ("k", "m", "b", "千") else {scaled}


def _han_value(numeral: str) -> int:
    total = run = 0
    for character in numeral:
        if character in _HAN_DIGITS:
            run = 10 * run + _HAN_DIGITS[character]
        else:
            total, run = total + (run or 1) * 10 ** _POWERS[character], 0
    return total + run


def values(text: str) -> set[Decimal]:
    """Return the numbers that a text states, however they are written."""
    stated = {value for _, readings in _numbers(text) for value in readings}
    spans = re.findall(r"(?<!\d)(19|20)\d\d ?[-–/] ?(\d\d)(?![\d/-])", text)  # 2019-20 also states 2020
    return stated | {Decimal(century + year) for century, year in spans}


def missing_numbers(claim: str, stated: set[Decimal]) -> list[str]:
    """Return the claim's figures that are not among `stated`, nor a fair rounding of one."""
    missing = []
    for found, readings in _numbers(claim):
        # Small numbers in words are mostly idiom, or a count that the writer made.
        if (not found["digits"] and max(readings) <= 10) or readings & stated:
            continue
        if re.fullmatch(r"[(:;,。 ]?\d\)", found.string[max(found.start() - 1, 0) : found.end() + 1]):
            continue  # a list's own numbering
        short_year = re.search(r"\d{4} ?[-–/] ?\d\d$", found.string[: found.end()])
        if short_year and {1900 + max(readings), 2000 + max(readings)} & stated:
            continue
        if not any(_rounds_to(found, value, other) for value in readings for other in stated):
            missing.append(found[0])
    return missing


def _rounds_to(found: re.Match[str], value: Decimal, exact: Decimal) -> bool:
    is_year = 1000 < value < 2100 and (found["digits"] or "").isdigit() and not found["scale"]
    rough = _ABOUT.search(found.string[: found.start()]) and not is_year
    # The last digit that was written, or for a rough figure the last that is not a zero.
    step = Decimal(1).scaleb(int((value.normalize() if rough else value).as_tuple().exponent))
    return abs(value - exact) < (min(step, value / 10) if rough else min(step / 2, value / 20))


def names(claim: str) -> dict[str, str]:
    """Map the term of each capitalised word to the word. The first word's capital says nothing."""
    found = (
        name[0] for name in _NAME.finditer(claim) if name.start() > 0 and fold(name[0]) not in STOP_WORDS
    )
    return {term: name for name in found for term in terms(name)}


def is_negated(text: str) -> bool:
    return not _NEGATIONS.isdisjoint(_words(text))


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
    if not (values(said) and values(source)) or values(said) & values(sentence):
        return False
    digits = re.findall(r"\d[\d.,]*", said)  # which may be the sentence's own figure, rounded or rescaled
    return not digits or any(digits[0] in figure for figure in missing_numbers(claim, values(sentence)))


def _other_name(said: str, source: str, claim: str, sentence: str) -> bool:
    new, old = names(claim).keys() & terms(said), names(sentence).keys() & terms(source)
    if not new or not old or old <= set(terms(claim)):
        return False
    # Allow for initials, abbreviations and other spellings.
    short, long = sorted((said, source), key=len)
    initials = "".join(word[0] for word in long.split())
    alike = SequenceMatcher(None, short, long).ratio() > 0.78
    return not (alike or long.startswith(short) or short.replace(" ", "") == initials)
