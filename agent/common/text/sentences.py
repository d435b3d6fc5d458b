"""Sentence boundaries in English and Chinese text, found in one pass.

sentencex was tried: it takes quadratic time on Chinese and on quotes, cuts "ASP.NET" and "Dr. Li" in mixed
text, and joins every sentence between two apostrophes.
"""

import re

_CLOSERS = "\"'”’)）」』】》*_"
_STOPS = ".!?。！？"
_MARKERS = r"(?: ?\[\^?(?:[a-z]{1,8}+_)?\d[a-z\d_, –-]{0,80}+\](?!\())*+"
_CANDIDATE = re.compile(
    rf"[\n{_STOPS}\"“(（「《](?:(?<=\n)"
    r"|(?P<plain>(?<=[a-z]{3}\.)(?= [A-Z]))"
    rf"|(?<=[{_STOPS}])(?P<stop>[{_STOPS}]*+[{_CLOSERS}]*+){_MARKERS}"
    # A short quotation or aside stays whole. The bound keeps a stray mark from swallowing a page.
    r"|(?P<enclosed>(?<=\")(?<![A-Za-z\d.!?,]\")(?!\s)[^\"\n]{1,300}+\"|(?<=“)[^“”\n]{1,300}+”"
    r"|(?<=[(（])[^()（）\n]{1,300}+[)）]|(?<=「)[^「」\n]{1,300}+」|(?<=《)[^《》\n]{1,100}+》)"
    rf"[{_CLOSERS}]*+{_MARKERS})"
)
_ENDS_IN_STOP = re.compile(rf"[{_STOPS}](?=[{_CLOSERS}]++{_MARKERS}$)")
_NEXT_WORD = re.compile(r"(\s*+)[\"'“‘(\[*_]{0,4}+(\w{1,20}+\.?|.?)")
_LAST_WORD = re.compile(r"[A-Za-z\d.'’°]*+")

# These stand before a name or an example, so they end no sentence.
_TITLES = frozenset(
    """Mr Mrs Ms Dr Drs Prof Rev Hon Gen Col Lt Maj Capt Sgt Adm Gov Sen Rep Pres Mt Ft Messrs Fr
    v vs Vs cf Cf e.g E.g i.e I.e viz approx Approx incl excl esp a.k.a""".split()  # noqa: SIM905
)
# These go on before a number: "No. 5", but "The answer is no. It failed."
_NUMBERING = frozenset(
    """no nos fig figs eq eqs vol vols p pp ch chap sec sect art para ref refs tab ver ca c est rs op
    jan feb mar apr jun jul aug sep sept oct nov dec tel ext max min avg""".split()  # noqa: SIM905
)
# These, like initials, end a sentence only before a word that often opens one.
_AMBIGUOUS = frozenset(
    """inc ltd co corp bros jr sr st al etc dept univ assn ave blvd rd sp spp subsp var ed eds intl
    govt natl calif fla yahoo jeopardy""".split()  # noqa: SIM905
)
_ABBREVIATION_ENDS = frozenset(f"{word[-3:]}." for word in _TITLES | _NUMBERING | _AMBIGUOUS)
_OPENERS = frozenset(
    """A About According Additionally After All Also Although An And Another As At Because Before Both But By
    Consequently Despite During Each Even Finally For From Furthermore He Her Here His How However I If In
    Instead It Its Later Many Meanwhile Moreover Most My No Now On One Only Other Others Our Over Overall
    Several She Similarly Since So Some Such That The Their Then There Therefore These They This Those Though
    Thus To Today Under Unlike We What When Where Which While Why With Yet You""".split()  # noqa: SIM905
)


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
    if word and word[0] in f",;:，；：、{_STOPS}":
        return False
    if text[stop] in "。！？":
        return not (enclosed and (word[:1] in "的等" or (text[stop] != "。" and text[stop - 1] < "\u3000")))
    if not space:  # inside a number, a name or a URL, unless the text is Chinese or a marker intervenes
        in_chinese = text[stop - 1 : stop] >= "\u3400" and word >= "\u3400" and not enclosed
        return in_chinese or (candidate[0][-1] == "]" and word[:1].isupper())
    if text.endswith("]", 0, stop):  # a marker closes its sentence, whatever follows
        return True
    # Read backwards from the stop, so that the cost does not grow with the sentence.
    last = _LAST_WORD.match(text[max(stop - 20, start) : stop][::-1])
    before = last[0][::-1] if last else ""
    if word.islower() and word.isascii() and word[0].isalpha():
        is_plain_word = candidate[0] == "." and len(before) > 4 and before.isalpha() and before.islower()
        return is_plain_word and before not in _TITLES and before not in _AMBIGUOUS
    if text[stop] != ".":
        is_title = before.lower() in _AMBIGUOUS or (word[:1].isdigit() and following[0].lstrip()[0] == "(")
        return not is_title or word in _OPENERS
    is_list_number = before.isdigit() and len(before) < 3 and stop - start < 8
    if is_list_number and text[start:stop].strip() == before:
        return False
    return _full_stop_ends(before, word)


def _full_stop_ends(before: str, after: str) -> bool:
    if before in _TITLES:
        return False
    lowered = before.lower()
    if lowered in _NUMBERING and any(map(str.isdigit, after)):
        return False
    is_initials = (len(before) == 1 and before.isupper()) or (before[-2:-1] == "." and before[-1].isalpha())
    if is_initials or lowered in _AMBIGUOUS:
        return after in _OPENERS
    return True
