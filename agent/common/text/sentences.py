"""Sentence boundaries in the major written languages, found in one pass.

sentencex was tried: it takes quadratic time on Chinese and on quotes, cuts "ASP.NET" and "Dr. Li" in mixed
text, and joins every sentence between two apostrophes.
"""

import re

_CLOSERS = "\"'”’»)）」』】》*_"
_WIDE_STOPS = "。！？｡।॥؟۔։።။"  # these need no space after them, and close no abbreviation
STOPS = f".!?．{_WIDE_STOPS}"
_MARKERS = r"(?: ?\[\^?(?:[a-z]{1,8}+_)?\d[a-z\d_, –-]{0,80}+\](?!\())*+"
_CANDIDATE = re.compile(
    rf"[\n{STOPS}\"“(（「《](?:(?<=\n)"
    r"|(?P<plain>(?<=[a-z]{3}\.)(?= [A-Z]))"
    rf"|(?<=[{STOPS}])(?P<stop>[{STOPS}]*+(?:\s»(?!\w))?[{_CLOSERS}]*+){_MARKERS}"
    # A short quotation or aside stays whole. The bound keeps a stray mark from swallowing a page.
    r"|(?P<enclosed>(?<=\")(?<![A-Za-z\d.!?,]\")(?!\s)[^\"\n]{1,300}+\"|(?<=“)[^“”\n]{1,300}+”"
    r"|(?<=[(（])[^()（）\n]{1,300}+[)）]|(?<=「)[^「」\n]{1,300}+」|(?<=《)[^《》\n]{1,100}+》)"
    rf"[{_CLOSERS}]*+{_MARKERS})"
)
_ENDS_IN_STOP = re.compile(rf"[{STOPS}](?=[{_CLOSERS}]++{_MARKERS}$)")
_NEXT_WORD = re.compile(r"(\s*+)[\"'“‘(\[*_]{0,4}+(\w{1,20}+\.?|.?)")
_LAST_WORD = re.compile(r"[A-Za-zÀ-ɏͰ-ӿ\u0900-\u0963\d.'’°]*+")

# These stand before a name or an example, so they end no sentence.
_TITLES = frozenset(
    """Mr Mrs Ms Dr Drs Prof Rev Hon Gen Col Lt Maj Capt Sgt Adm Gov Sen Rep Pres Mt Ft Messrs Fr
    v vs Vs cf Cf e.g E.g i.e I.e viz approx Approx incl excl esp a.k.a
    EE Exmo cfr med gem bzw vgl Vgl sog inkl zzgl ggf evtl insb bspw Hr Dipl Ing
    Mme Mlle MM Sra Srta Dra Dña Lic ej Sig Dott
    dr prof dhr mevr bijv np tzw ул им проф акад см напр""".split()  # noqa: SIM905
)
# These go on before a number: "No. 5", but "The answer is no. It failed."
_NUMBERING = frozenset(
    """no nos fig figs eq eqs vol vols p pp ch chap sec sect art para ref refs tab ver ca c est rs op
    jan feb mar apr jun jul aug sep sept oct nov dec tel ext max min avg
    okt dez nr abs abb bd kap env aprox pág núm ок рис стр""".split()  # noqa: SIM905
)
# These, like initials, end a sentence only before a word that often opens one.
_AMBIGUOUS = frozenset(
    """inc ltd co corp bros jr sr st al etc dept univ assn ave blvd rd sp spp subsp var ed eds intl
    govt natl calif fla yahoo jeopardy mio mrd mill tsd usw jh chr""".split()  # noqa: SIM905
)
_ABBREVIATION_ENDS = frozenset(f"{word[-3:]}." for word in _TITLES | _NUMBERING | _AMBIGUOUS)
_OPENERS = frozenset(
    """A About According Additionally After All Also Although An And Another As At Because Before Both But By
    Consequently Despite During Each Even Finally For From Furthermore He Her Here His How However I If In
    Instead It Its Later Many Meanwhile Moreover Most My No Now On One Only Other Others Our Over Overall
    Several She Similarly Since So Some Such That The Their Then There Therefore These They This Those Though
    Thus To Today Under Unlike We What When Where Which While Why With Yet You
    Aber Auch Außerdem Dabei Damit Das Der Die Dies Diese Dieser Ein Eine Er Es Im Seit Sie Zudem
    Ce Cette Elle Il Ils Este Esta Он Она Они Это""".split()  # noqa: SIM905
)
# German writes "the 19th century" as "das 19. Jahrhundert".
_BEFORE_ORDINAL = re.compile(
    r"(?i)\b(?:[aiu]m|vom|zu[mr]|beim|ins|de[mnrs]|die|das|(?:s?ein|ihr|jed)(?:e[mnrs]?)?) $"
)
_AFTER_ORDINAL = re.compile(
    r"(?:Januar|Jänner|Februar|März|Mai|Ju[nl]i|Oktober|Dezember|Jh|Jahrhunderts?|Quartal|Halbjahr|Weltkriegs?|Auflage)\b"
)
_DAY_AND_MONTH = re.compile(r"[1-3]?\d\. (?:April|August|September|November) \d{4}\b(?!,| was| saw)")
_DOTTED = re.compile(r"\.[^\W\d]$|^[a-z]\.[a-z]{2}$")  # "U.S", "m.in"
_NUMERIC_DATE = re.compile(r"\b(?:\d{4}\. \d\d?\. \d\d?\. (?=[가-힣])|\d\d?\. \d\d?\. \d{4})")


def split_sentences(text: str) -> list[str]:
    """Return each sentence as a stripped slice of `text`. A line break always ends one.

    A marker such as `[1]` straight after a full stop stays with the sentence before it.
    """
    sentences = []
    start = 0
    for candidate in _CANDIDATE.finditer(text):
        end = candidate.end()
        is_plain = candidate.lastgroup == "plain" and text[end - 4 : end] not in _ABBREVIATION_ENDS
        if is_plain or candidate[0] == "\n" or _ends_sentence(text, start, candidate):
            sentences.append(text[start:end].strip())
            start = end
    sentences.append(text[start:].strip())
    return [sentence for sentence in sentences if sentence]


def _ends_sentence(text: str, start: int, candidate: re.Match[str]) -> bool:
    stop = candidate.start()
    enclosed = candidate["enclosed"]
    if enclosed:
        inner_stop = enclosed[-1] != "》" and _ENDS_IN_STOP.search(candidate[0])
        if not inner_stop:
            return False
        stop += inner_stop.start()
    following = _NEXT_WORD.match(text, candidate.end())
    assert following is not None  # every part is optional
    space, word = following.groups()
    if word and word[0] in f",;:，；：、{STOPS}":
        return False
    if text[stop] == "．":
        return text[stop - 1 : stop] >= "\u3000" and not text[stop - 1].isdigit()
    if text[stop] in _WIDE_STOPS:
        return not (
            enclosed
            and (word[:1] in "的等とっがはをにのでも" or (text[stop] != "。" and text[stop - 1] < "\u3000"))
        )
    if not space:  # inside a number, a name or a URL, unless the text is Chinese or a marker intervenes
        in_chinese = text[stop - 1 : stop] >= "\u3400" and word >= "\u3400" and not enclosed
        return in_chinese or (candidate[0][-1] == "]" and word[:1].isupper())
    if text.endswith("]", 0, stop):  # a marker closes its sentence, whatever follows
        return True
    # Read backwards from the stop, so that the cost does not grow with the sentence.
    last = _LAST_WORD.match(text[max(stop - 20, start) : stop][::-1])
    before = last[0][::-1] if last else ""
    if word.islower() and word[0].islower():
        is_plain_word = candidate[0] == "." and len(before) > 4 and before.isalpha() and before.islower()
        return is_plain_word and before not in _TITLES and before not in _AMBIGUOUS
    if text[stop] != ".":
        is_title = before.lower() in _AMBIGUOUS or (word[:1].isdigit() and following[0].lstrip()[0] == "(")
        return not is_title or word in _OPENERS
    is_list_number = before.isdigit() and len(before) < 3 and stop - start < 8
    if is_list_number and text[start:stop].strip() == before:
        return False
    if text.endswith("p. ex", 0, stop):
        return False
    if before.isdigit():
        return not _is_ordinal(text, stop - len(before), stop, word)
    if len(before) == 1 and before.islower():
        return _letter_ends(text[max(stop - 5, start) : stop - 1], before, word)
    return _full_stop_ends(before, word)


def _is_ordinal(text: str, start: int, stop: int, after: str) -> bool:
    """Tell whether the number at `start:stop` is an ordinal, or part of a date such as "1987. 10. 3."."""
    dates = _NUMERIC_DATE.finditer(text, max(stop - 12, 0), stop + 12)
    if any(date.start() < stop < date.end() for date in dates):
        return True
    if stop - start > 3 or after in _OPENERS:
        return False
    has_article = _BEFORE_ORDINAL.search(text, max(start - 8, 0), start)
    return bool(has_article or _AFTER_ORDINAL.match(after) or _DAY_AND_MONTH.match(text, start))


def _letter_ends(before: str, letter: str, after: str) -> bool:
    """A small letter may be part of "z. B.", or the Russian "г. Москва", but not of "в 1987 г."."""
    if len(after) == 2 and after[0].isalpha() and after[1] == ".":
        return False
    if before[-2:] == ". " or (letter >= "а" and not before.rstrip()[-1:].isdigit()):
        return after in _OPENERS
    return _full_stop_ends(letter, after)


def _full_stop_ends(before: str, after: str) -> bool:
    if (
        "\u0900" <= before[-1:] <= "\u0963"
    ):  # Hindi ends on a danda, or else a verb; a dot marks "डॉ." or an initial
        return len(before) > 4 or before.startswith(("है", "थ", "ग", "हु", "कि", "दि", "लि", "रह"))
    if before in _TITLES:
        return False
    lowered = before.lower()
    if (lowered in _NUMBERING or lowered.endswith("str")) and any(map(str.isdigit, after)):
        return False
    is_initials = (len(before) == 1 and before.isupper()) or _DOTTED.search(before)
    if is_initials or lowered in _AMBIGUOUS:
        return after in _OPENERS
    return True
