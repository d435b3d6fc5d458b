"""Checks that need no model: the numbers and names in a claim, and small edits of a copied sentence."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from difflib import SequenceMatcher

from leadline.agent.text.terms import STOP_WORDS, fold, terms, words

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_SPELLED = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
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
    rf"|\b(?P<spelled>(?:(?:{'|'.join(_TENS.split())})[- ])?(?:{'|'.join(_SPELLED)}))\b"
    r"|(?P<han>[零〇一二两三四五六七八九十][零〇一二两三四五六七八九十百千]{0,12}))"
    r"(?:[ 多余]?(?P<scale>(?:hundred|thousand|[mb]illion|trillion|bn|[kmb])\b|[百千]?[万亿]{1,2}|[百千]))?"
)
_ABOUT = re.compile(
    r"\b(?:about|around|approximately|roughly|nearly|almost|over|under|above|below|than|least|some)\W{1,3}$"
    r"|(?:[约近逾超~]|超过|将近)$"
)
_NAME = re.compile(r"(?<![A-Za-zÀ-ÿ'’])[A-ZÀ-Þ][A-Za-zÀ-ÿ]+")
_NEGATIONS = frozenset(["not", "never", "no", "neither", "nor", *"不没未无非"])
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


def unaccented(word: str) -> str:
    return "".join(part for part in unicodedata.normalize("NFD", word) if not unicodedata.combining(part))


def conflict(claim: str, sentence: str) -> str | None:
    """Say how the claim falsifies the sentence, if it does so between words that both share."""
    ours, theirs = (
        words(_CONTRACTION.sub(" not", text.replace("won't", "will not"))) for text in (claim, sentence)
    )
    steps = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
    shared = [0, *(end - start if kind == "equal" else 0 for kind, start, end, _, _ in steps), 0]
    space = "" if not claim.isascii() and len("".join(ours)) < 2 * len(ours) else " "
    negated = [sum(word in _NEGATIONS for word in side) for side in (ours, theirs)]
    for index, (kind, start, end, their_start, their_end) in enumerate(steps):
        new, old = ours[start:end], theirs[their_start:their_end]
        if (
            kind == "equal"
            or shared[index] + shared[index + 2] < (5 if space else 8)
            or max(len(new), len(old)) > 3
        ):
            continue
        said, source = space.join(new), space.join(old)
        if negated[0] != negated[1] and _flips(new, old):
            return "The claim and the passage differ by a negation."
        if (
            values(said)
            and values(source)
            and not values(said) & values(sentence)
            and not _rounded(claim, sentence, said)
        ):
            return f"The passage has {source} where the claim has {said}."
        ours_named, theirs_named = names(claim).keys() & terms(said), names(sentence).keys() & terms(source)
        if ours_named and theirs_named and not ours_named & set(terms(sentence)) and not _same_name(new, old):
            return f"The passage has {source} where the claim has {said}."
    return None


def _flips(new: list[str], old: list[str]) -> bool:
    """True where one side is a negation and little else. "Not able" for "unable" is no flip."""
    for negative, other in ((new, old), (old, new)):
        rest = [word for word in negative if word not in _NEGATIONS and word not in "并有是能"]
        if (
            len(rest) < len(negative)
            and _NEGATIONS.intersection(negative)
            and not _NEGATIONS.intersection(other)
        ):
            return len(terms(" ".join(rest))) == len(terms(" ".join(other))) and (
                not terms(" ".join(rest)) or terms(" ".join(rest))[0][:2] == terms(" ".join(other))[0][:2]
            )
    return False


def _rounded(claim: str, sentence: str, said: str) -> bool:
    """True where a figure in digits is the sentence's own, rounded or in another unit of scale."""
    return said[0].isdigit() and not missing_numbers(claim, values(sentence))


def _same_name(new: list[str], old: list[str]) -> bool:
    """Allow for initials, abbreviations and other spellings."""
    ours, theirs = unaccented("".join(new)), unaccented("".join(old))
    initials = ["".join(word[0] for word in side) for side in (new, old)]
    alike = SequenceMatcher(None, ours, theirs).ratio() > 0.8
    return (
        alike
        or ours.startswith(theirs)
        or theirs.startswith(ours)
        or ours == initials[1]
        or theirs == initials[0]
    )
