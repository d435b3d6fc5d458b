"""Words and index terms. Chinese has no spaces, so it is read as characters and their pairs."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
_HAN_CHARACTER = re.compile(f"[{HAN}]")
_NUMBER = r"\d+(?:[.,]\d+)*"
_WORD = re.compile(rf"[{HAN}]|{_NUMBER}|[^\W\d_{HAN}]+")
_RUN = re.compile(rf"[{HAN}]+|{_NUMBER}|[^\W\d_{HAN}]+")

STOP_WORDS = frozenset(
    """a about after also am an and any are as at be because been before being between both but by can
    could did do does doing during each for from had has have having he her here hers him his how i if in
    into is it its itself me my of on or our over s she should so some such t than that the their them then
    there these they this those through to too under until up very was we were what when where which while
    who whom whose why will with would you your""".split()  # noqa: SIM905
)


def fold(text: str) -> str:
    """Remove differences of case and character width."""
    return unicodedata.normalize("NFKC", text).casefold()


def words(text: str) -> list[str]:
    """Return folded words in order; each Chinese character counts as one."""
    return _WORD.findall(fold(text))


def terms(text: str) -> list[str]:
    """Return what carries meaning, in order: stems without stop words, and Chinese bigrams."""
    return [term for run in _RUN.findall(fold(text)) for term in _terms_of(run)]


@lru_cache(maxsize=65_536)
def _terms_of(run: str) -> tuple[str, ...]:
    if _HAN_CHARACTER.match(run):
        return tuple(run[i : i + 2] for i in range(max(len(run) - 1, 1)))
    if run[0].isdigit():
        return (run.replace(",", ""),)
    # A stemmer is cheap to make and must not be shared between threads.
    return () if run in STOP_WORDS else (Stemmer.Stemmer("english", 0).stemWord(run),)


def estimate_tokens(text: str) -> int:
    """A slight overestimate for most tokenizers, used where no server has counted."""
    return len(text.encode()) * 2 // 7 + 1
