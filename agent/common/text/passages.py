"""The parts of one page that bear on a query."""

import math
import threading
from array import array
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from leadline.agent.common.text.markup import strip_markup
from leadline.agent.common.text.sentences import split_sentences
from leadline.agent.common.text.terms import estimate_tokens, terms

# Sizes are in UTF-8 bytes, which track tokens in both languages: 600 is 100 words or 200 Chinese characters.
_PASSAGE_BYTES = 600
_SENTENCE_BYTES = 900
_CACHED_CHARACTERS = 8_000_000
_CACHED_PAGES = 512
_K1, _B = 1.2, 0.75


def split_passages(text: str) -> list[str]:
    """Return the page's prose in runs of whole sentences, about 100 words each."""
    return [_join(passage) for passage in _group(_sentences(strip_markup(text)))]


def best_passages(text: str, query: str, max_tokens: int) -> str:
    """Return the page's prose if it fits `max_tokens`, else its most relevant parts, in page order."""
    page = _cache.page(text)
    if estimate_tokens(page.prose) <= max_tokens:
        return page.prose
    parts: dict[int, str] = {}
    room = max_tokens
    for position in page.passage_ranker.rank(query):
        whole = _join(page.passages[position])
        part = whole if _cost(whole) <= room else _shorten(page.passages[position], query, room)
        if part:
            parts[position] = part
            room -= _cost(part)
        if part != whole:
            break
    return "\n\n".join(parts[position] for position in sorted(parts))


def top_passages(text: str, query: str, count: int) -> list[str]:
    """Return up to `count` whole passages, best first."""
    page = _cache.page(text)
    return [_join(page.passages[position]) for position in page.passage_ranker.rank(query)[:count]]


def best_sentences(text: str, query: str, count: int) -> list[str]:
    """Return up to `count` distinct sentences, best first. Those that match nothing follow in page order."""
    page = _cache.page(text)
    return [page.distinct[position] for position in page.sentence_ranker.rank(query)[: max(count, 0)]]


def rank_parts(parts: Sequence[str], query: str) -> list[int]:
    """Return the indexes of `parts`, best first."""
    return _Ranker(parts).rank(query)


def _cost(part: str) -> int:
    return estimate_tokens(part + "\n\n")


def _join(sentences: Sequence[str]) -> str:
    return "".join(sentences).rstrip()


def _shorten(sentences: Sequence[str], query: str, room: int) -> str:
    """Keep the best sentences that fit. Only where the best alone is too long is one cut, and marked so."""
    kept = []
    for position in _Ranker(sentences).rank(query):
        if _cost(sentences[position]) > room:
            break
        kept.append(position)
        room -= _cost(sentences[position])
    if kept or room < 8:
        return _join([sentences[position] for position in sorted(kept)])
    pieces = [piece.strip() + "…" for piece in _pieces(sentences[position], (room - 3) * 3)]
    return pieces[_Ranker(pieces).rank(query)[0]]


def _sentences(prose: str) -> Iterator[str]:
    """Yield each sentence with the space or line break that follows it."""
    start = 0
    for sentence in split_sentences(prose):
        end = prose.index(sentence, start) + len(sentence)
        start = end + prose[end : end + 1].isspace()
        yield from _pieces(sentence + prose[end:start], _SENTENCE_BYTES)


def _pieces(text: str, size: int) -> Iterator[str]:
    """Cut text with no sentence boundary, such as a table of numbers, at spaces where it has them."""
    start = 0
    while start < len(text):
        piece = text[start : start + size].encode()[:size].decode(errors="ignore")
        if start + len(piece) < len(text):
            piece = piece[: piece.rfind(" ", len(piece) // 2) + 1] or piece
        start += len(piece)
        if not piece.isspace():
            yield piece


def _group(sentences: Iterator[str]) -> Iterator[list[str]]:
    passage: list[str] = []
    filled = 0
    for sentence in sentences:
        size = len(sentence.encode())
        if filled > _PASSAGE_BYTES // 4 and filled + size // 2 > _PASSAGE_BYTES:
            yield passage
            passage, filled = [], 0
        passage.append(sentence)
        filled += size
    if passage:
        yield passage


class _Ranker:
    """BM25 over the parts of one page, which are too few to be worth an index on disk."""

    def __init__(self, parts: Sequence[str]) -> None:
        self._occurrences: defaultdict[str, array[int]] = defaultdict(lambda: array("I"))
        lengths = []
        for position, part in enumerate(parts):
            found = terms(part)
            lengths.append(len(found))
            for term in found:
                self._occurrences[term].append(position)
        mean = max(sum(lengths), 1) / max(len(parts), 1)
        # A fragment such as a heading gains nothing by being shorter than the average part.
        self._damping = [_K1 * (1 - _B + _B * max(length / mean, 1)) for length in lengths]

    def rank(self, query: str) -> list[int]:
        scores = [0.0] * len(self._damping)
        for term in dict.fromkeys(terms(query)):
            counts = Counter(self._occurrences.get(term, ()))
            rarity = math.log(1 + (len(scores) - len(counts) + 0.5) / (len(counts) + 0.5))
            for position, count in counts.items():
                scores[position] += rarity * count / (count + self._damping[position])
        return sorted(range(len(scores)), key=scores.__getitem__, reverse=True)


class _Page:
    def __init__(self, text: str) -> None:
        self.prose = strip_markup(text)

    @cached_property
    def passages(self) -> list[list[str]]:
        return list(_group(_sentences(self.prose)))

    @cached_property
    def distinct(self) -> list[str]:
        return list(dict.fromkeys(sentence.strip() for passage in self.passages for sentence in passage))

    @cached_property
    def passage_ranker(self) -> _Ranker:
        return _Ranker([_join(passage) for passage in self.passages])

    @cached_property
    def sentence_ranker(self) -> _Ranker:
        return _Ranker(self.distinct)


class _PageCache:
    """The pages used last, bounded by size too, since one page can be a thousand times another."""

    def __init__(self) -> None:
        self._pages: OrderedDict[str, _Page] = OrderedDict()
        self._characters = 0
        self._lock = threading.Lock()

    def page(self, text: str) -> _Page:
        with self._lock:
            if text not in self._pages:
                while self._pages and (
                    self._characters + len(text) > _CACHED_CHARACTERS or len(self._pages) >= _CACHED_PAGES
                ):
                    self._characters -= len(self._pages.popitem(last=False)[0])
                self._pages[text] = _Page(text)
                self._characters += len(text)
            self._pages.move_to_end(text)
            return self._pages[text]


_cache = _PageCache()
