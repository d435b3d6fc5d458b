"""Words and index terms. Where spaces do not set words apart, as in Chinese, a term is a pair of characters."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
_NUMBER = r"\d+(?:[.,]\d+)*"
_WORD = re.compile(rf"[{HAN}]|{_NUMBER}|[^\W\d_{HAN}]+")
_HANGUL = "\uac00-\ud7a3"  # spaced, but a word carries its particles
_HIRAGANA = "\u3041-\u3096"
# Each is a run of its own. The last two are katakana, and Thai, Lao, Burmese and Khmer.
_PAIRED = (
    HAN,
    _HANGUL,
    _HIRAGANA,
    "\u30a1-\u30fa\u30fc",
    "\u0e01-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1780-\u17d3",
)
_PAIRED_CHARACTER = re.compile(f"[{''.join(_PAIRED)}]")
_INDIC = "\u0900-\u0963\u0970-\u0dff"  # its vowel signs are no letters to `re`
_VOWEL_POINTS = "\u05b0-\u05bd\u05c1\u05c2\u064b-\u0652"  # of Hebrew and Arabic, which are mostly left out
_RUN = re.compile(
    rf"[^\W\d_{''.join(_PAIRED)}{_INDIC}]+(?:[{_VOWEL_POINTS}]+[^\W\d_]*)*|{_NUMBER}|"
    + "|".join(f"[{script}]+" for script in (*_PAIRED, _INDIC))
)
# The alphabets that tell which stemmer a word needs. A shorter word is a symbol, such as π.
_ALPHABET = re.compile(
    "(?P<russian>[\u0400-\u04ff]{3,})|(?P<arabic>[\u0620-\u06d3]{3,})|(?P<greek>[\u0386-\u03ce]{4,})"
    "|(?P<hindi>[\u0900-\u097f]{3,})|(?P<tamil>[\u0b80-\u0bff]{3,})|(?P<armenian>[\u0561-\u0587]{3,})"
)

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
    """Return what carries meaning, in order: stems without stop words, and pairs of characters."""
    return [term for run in _RUN.findall(fold(text)) for term in _terms_of(run)]


@lru_cache(maxsize=65_536)
def _terms_of(run: str) -> tuple[str, ...]:
    if _PAIRED_CHARACTER.match(run):
        pairs = tuple(run[i : i + 2] for i in range(len(run) - 1))
        if re.match(f"[{_HANGUL}]", run):
            return (run[0], *pairs)  # a noun may be one syllable
        return pairs if pairs or re.match(f"[{_HIRAGANA}]", run) else (run,)  # one hiragana is a particle
    if run[0].isdigit():
        return (run.replace(",", ""),)
    run = re.sub(f"[{_VOWEL_POINTS}]", "", run)
    language = alphabet.lastgroup if (alphabet := _ALPHABET.fullmatch(run)) else "english"
    # A stemmer is cheap to make and must not be shared between threads.
    return () if run in STOP_WORDS else (Stemmer.Stemmer(language, 0).stemWord(run),)


def estimate_tokens(text: str) -> int:
    """A slight overestimate for most tokenizers, used where no server has counted."""
    return len(text.encode()) * 2 // 7 + 1
