"""Stems for the languages that share English's alphabet, where only the page can tell which stemmer fits."""

import re
from collections.abc import Iterable
from functools import cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from leadline.agent.common.text.terms import STOP_WORDS, fold, words

# tantivy has stop words for these, and a page is in the language of which it holds the most.
_BY_STOP_WORDS = "danish dutch finnish french german hungarian italian norwegian portuguese spanish swedish"
_BY_LETTERS = {"romanian": re.compile("[ășțţ]"), "turkish": re.compile("[ğış]")}
LANGUAGES = (*_BY_STOP_WORDS.split(), *_BY_LETTERS)
_SAMPLE_CHARACTERS = 3000
_SURELY_ENGLISH = 0.35  # as a share of stop words


def guess_languages(text: str) -> list[str]:
    """Return none for English, and several where a short text fits them equally."""
    middle = max(0, len(text) - _SAMPLE_CHARACTERS) // 2
    found = [word for word in words(text[middle : middle + _SAMPLE_CHARACTERS]) if word.isalpha()]
    english = sum(word in STOP_WORDS for word in found)
    if english >= _SURELY_ENGLISH * len(found):
        return []
    sample = " ".join(found)
    signs = {name: len(found) - len(_analyzer(name).analyze(sample)) for name in _BY_STOP_WORDS.split()}
    signs |= {
        name: sum(bool(letters.search(word)) for word in found) for name, letters in _BY_LETTERS.items()
    }
    most = max(signs.values())
    if most < max(english, 1, len(found) / 10):
        return []
    return [name for name, count in signs.items() if count == most]


def stem_words(text: str, languages: Iterable[str]) -> list[str]:
    """Return stems without accents, each marked with its language."""
    return [f"{name}:{stem}" for name in languages for stem in _analyzer(name).analyze(fold(text))]


@cache
def _analyzer(language: str) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple())
    if language not in _BY_LETTERS:
        builder = builder.filter(Filter.stopword(language))
    return builder.filter(Filter.stemmer(language)).filter(Filter.ascii_fold()).build()
