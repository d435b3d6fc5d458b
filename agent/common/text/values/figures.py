"""Reads the numbers of a text, in digits, English words or Chinese numerals, with their units."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from leadline.agent.common.text.values.units import RATIO, UNIT, UNITS, Unit, unit_named

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_CARDINALS = {word: n for n, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
_CARDINALS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_IRREGULAR = {"first": 1, "second": 2, "third": 3, "fifth": 5, "eighth": 8, "ninth": 9, "twelfth": 12}
_ORDINALS = _IRREGULAR | {
    f"{re.sub('y$', 'ie', word)}th": n for word, n in _CARDINALS.items() if n and n not in _IRREGULAR.values()
}
_HAN_DIGITS = {digit: n for n, digit in enumerate("零一二三四五六七八九")} | {"〇": 0, "两": 2}
_DIGITS = _CARDINALS | _ORDINALS | _HAN_DIGITS
_SCALES = {
    "dozen": 12,
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
}
_SCALES |= {"lakh": 10**5, "crore": 10**7, "k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}
_SCALES |= {"tn": 10**12, "十": 10, "百": 100, "千": 10**3, "万": 10**4, "亿": 10**8}
_PARTS = {"half": 2, "quarter": 4} | {word: n for word, n in _ORDINALS.items() if 2 < n <= 10}


def _any(words: dict[str, int], low: int = 0, high: int = 10**12) -> str:
    return "(?:{})".format("|".join(word for word, n in words.items() if low <= n <= high and word.isascii()))


_SCALE = r"(?:dozen|hundred|thousand|[mb]illion|trillion|lakh|crore)\b"
_ONES = _any(_CARDINALS, 1, 9)
_UNDER_100 = rf"(?:{_any(_CARDINALS, 20)}[- ]{_any(_DIGITS, 1, 9)}|{_any(_DIGITS)})\b"
ORDINAL = rf"(?:{_any(_CARDINALS, 20)}[- ])?{_any(_ORDINALS)}"
_NUMERAL = r"(?:\d{1,3}(?:,\d{3}){1,6}(?!\d)(?:\.\d{1,12})?|\d{1,20}(?:\.\d{1,12})?)"
_HAN = "[零〇一二两三四五六七八九]"
_HAN_SCALE = "(?:[十百万亿]|千(?![米克瓦]))"
_HAN_NUMBER = rf"(?:{_HAN}|十|百(?=分之))(?:{_HAN}|{_HAN_SCALE}){{0,24}}(?:点{_HAN}{{1,6}}(?!十))?"
_FIGURE = re.compile(
    rf"(?P<sign>(?<![^\s(])[-−](?=[$€£]?\d)|\bminus |零下)?(?P<currency>[$€£] ?|\b(?:usd|eur|gbp) ?)?(?:"
    r"(?<![\d/.,])(?:(?P<whole>\d{1,3}) )?(?P<over>[1-9]\d?)[/⁄](?P<under>[1-9]\d?)(?![\d/])"
    r"|(?P<before_glyph>\d{1,3} ?)?(?P<glyph>[¼-¾⅐-⅞])"
    rf"|(?P<han_under>{_HAN_NUMBER})分之(?P<han_over>{_HAN_NUMBER}|{_NUMERAL})"
    rf"|(?P<digits>{_NUMERAL}(?:[万亿]\d{{1,4}}(?=[千百万]))?)(?:st\b|nd\b|rd\b|th\b)?"
    rf"|(?P<han>{_HAN_NUMBER})"
    r"|\b(?=[aefhnostz])(?:"
    rf"(?:(?P<count>{_ONES}|a)[- ]|(?=half))(?P<part>{_any(_PARTS)})s?\b(?:(?: of)? a(?= {_SCALE}))?"
    r"(?(count)(?:(?<!a third)(?<!th)|(?! (?!of\b)[a-z])))"  # "a third try" is no fraction
    rf"|(?P<century>{_any(_CARDINALS, 13, 20)})[- ](?P<year>(?={_any(_CARDINALS, 10)}\b){_UNDER_100}|oh[- ]{_ONES}\b)"
    rf"|(?P<words>(?:{_UNDER_100}|a(?= {_SCALE}))"
    rf"(?:(?:[- ](?P<last>{_SCALE})){{1,2}}(?:,? and |[- ]){_UNDER_100}(?! (?P=last))){{0,8}}"
    rf"(?: point(?: {_any(_CARDINALS, 0, 9)}\b){{1,6}})?)"
    rf"))(?P<half> and a half)?"
    rf"(?P<scale>(?:[ -]?{_SCALE}|[ 多余]?{_HAN_SCALE}){{1,3}}| ?(?:[mbt]n|[kmb])(?![a-z\d]))?"
    rf"(?:[ 多余-]?(?P<unit>{UNIT}))?"
)
_TOKEN = re.compile(rf"{_NUMERAL}|[a-z]+|\S")
_ROUGHLY = re.compile(
    r"\b(?:about|around|approximately|roughly|nearly|almost|over|under|above|below|than|least|some)\W{1,3}$"
    r"|(?:[约近逾超~]|超过|将近)$"
)
# Unlike NFKC, this keeps every offset, and leaves the Chinese comma from joining two numbers.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) != "，"}
_NARROW |= {ord(each): ord(unicodedata.normalize("NFKC", each)) for each in "²³₂₃\u00a0\u2009\u202f\u3000"}
_NARROW |= {ord("İ"): ord("i")}


class Reading(NamedTuple):
    value: Decimal
    step: Decimal  # the worth of the last digit that was written
    unit: Unit | None = None

    def in_base_unit(self) -> "Reading":
        _, factor, offset = self.unit or RATIO
        return Reading(self.value * factor + offset, self.step * factor, self.unit)


class Figure(NamedTuple):
    start: int
    end: int
    readings: tuple[Reading, ...]  # "5 m" may be five metres, or five million
    in_words: bool = False
    is_rough: bool = False  # "about 5,000"
    scale: Decimal = Decimal(1)  # a million, in "5 million"
    is_negative: bool = False  # the readings leave out the sign, as "fell by 5%" does


def same_length_fold(text: str) -> str:
    return (text if text.isascii() else text.translate(_NARROW)).lower()


def read_figures(text: str) -> Iterator[Figure]:
    text = same_length_fold(text)
    for found in _FIGURE.finditer(text):
        if found["over"] and int(found["over"]) >= int(found["under"]):  # "24/7" is two numbers
            for name in filter(found.group, ("whole", "over", "under")):
                yield Figure(*found.span(name), (Reading(Decimal(found[name]), Decimal(1)),))
            continue
        is_year = re.fullmatch(r"(?:1\d|20)\d\d", found[0])
        is_rough = not is_year and bool(_ROUGHLY.search(text[max(found.start() - 20, 0) : found.start()]))
        in_words = not any(map(str.isdigit, found[0]))
        yield Figure(
            *found.span(),
            _readings(found, is_rough),
            in_words,
            is_rough,
            number_of(f"1 {found['scale'] or ''}"),
            bool(found["sign"]),
        )


def _readings(found: re.Match[str], is_rough: bool) -> tuple[Reading, ...]:
    scale, unit = found["scale"] or "", unit_named(found["unit"] or (found["currency"] or "").strip())
    if (fraction := _fraction(found)) is not None:
        if found["han_under"] == "百":
            return (Reading(percent := number_of(found["han_over"]), _step(percent, is_rough), UNITS["%"]),)
        value = number_of(f"{fraction:.12f} {scale}")
        return (Reading(value, value / (10 if is_rough else 25), unit or (None if scale else RATIO)),)
    if found["century"]:
        return (Reading(100 * number_of(found["century"]) + number_of(found["year"]), Decimal(1)),)
    number = (found["digits"] or found["han"] or found["words"]) + (found["half"] or "")
    value, bare = number_of(f"{number} {scale}"), number_of(number)
    step = _step(bare, is_rough) * (value / bare if bare else 1)
    readings = (Reading(value, step, unit),)
    if len(letter := scale.strip()) == 1 and letter.isascii() and not unit:
        return (*readings, Reading(bare, _step(bare, is_rough), unit_named(letter)))
    return readings


def _fraction(found: re.Match[str]) -> Decimal | None:
    if found["over"]:
        return Decimal(found["whole"] or 0) + Decimal(found["over"]) / Decimal(found["under"])
    if found["glyph"]:
        return Decimal(found["before_glyph"] or 0) + Decimal(unicodedata.numeric(found["glyph"]))
    if found["han_under"]:
        return number_of(found["han_over"]) / (number_of(found["han_under"]) or 1)
    if found["part"]:
        return Decimal(_CARDINALS.get(found["count"], 1)) / _PARTS[found["part"]]
    return None


def _step(number: Decimal, is_rough: bool) -> Decimal:
    """In a rough figure, the zeros at its end say nothing."""
    return Decimal(1).scaleb(int((number.normalize() if is_rough else number).as_tuple().exponent))


def number_of(spelling: str) -> Decimal:
    """Add up digits and scales, which English and Chinese order alike: "two hundred fifty", 两百五十."""
    groups: list[Decimal] = []  # each a number times its scale, largest first
    pending, place = Decimal(0), Decimal(0)
    tokens = _TOKEN.findall(spelling)
    for token in tokens:
        if token in _SCALES:
            while groups and groups[-1] < _SCALES[token]:
                pending += groups.pop()
            if not pending and groups and token not in "十百千":  # 万亿
                pending = groups.pop()
            groups.append((pending if pending or tokens[0][0].isdigit() else Decimal(1)) * _SCALES[token])
            pending = place = Decimal(0)
        elif token in ("point", "点"):
            place = Decimal("0.1")
        elif place and token in _DIGITS:
            pending, place = pending + _DIGITS[token] * place, place / 10
        elif token in _DIGITS:
            pending = pending * (10 if token in _HAN_DIGITS else 1) + _DIGITS[token]  # 一九八七
        elif token == "half":
            pending += Decimal("0.5")
        elif token[0].isdecimal():
            pending += Decimal(token.replace(",", ""))
    if len(tokens) > 2 and tokens[-1] in _HAN_DIGITS and tokens[-2] in "百千万":  # 两百五 is 250
        pending *= _SCALES[tokens[-2]] // 10
    return sum(groups, pending)
