"""Tell English, Chinese and Japanese from each other and from other languages."""

import re

from leadline.agent.common.text.terms import HAN, STOP_WORDS, words

UNSPACED = ("zh", "ja")  # written without spaces between words

_HAN = re.compile(f"[{HAN}]")
_LETTERS = re.compile("[a-z]+")
_KANA = re.compile("[\u3041-\u3096\u30a1-\u30fa]")
_BEYOND_LATIN = re.compile(f"[^\\W\\d_\u0000-\u024f\u1e00-\u1eff{HAN}]")
# Common words of other languages in the Latin alphabet, without those that English also uses.
_FOREIGN = frozenset(
    """de la le les des du et est une un dans qui que sur avec au aux été sont pas ont ce cette il elle
    el los las del en es por para una con se fue su más tiene y di che della nel è sono ha gli da dos em não
    uma um foi são tem der die das und ist ein eine nicht mit von den dem im zu auf wurde für sind hat
    het een van niet zijn voor heeft och är att det som på av og er ett har się jest na nie że je w z
    ve bir bu için ile yang dan ini untuk dengan adalah của và là có được ja oli az és și în este""".split()  # noqa: SIM905
)
_ENGLISH = STOP_WORDS - {"a", "am", "an", "i", "in", "on", "do", "me", "so", "s", "t"}


def language_of(text: str, other: str = "other") -> str:
    """Return "en", "zh", "ja" or `other`. Text with no sign of a language, such as a name, counts as English."""
    text = text[:10_000]
    if text.isascii() and _FOREIGN.isdisjoint(_LETTERS.findall(text.lower())):  # most text, and far quicker
        return "en"
    found = words(text)
    han = sum(bool(_HAN.match(word)) for word in found)
    if len(_KANA.findall(text)) * 6 > len(text):  # Japanese shares its other characters with Chinese
        return "ja"
    if han * 3 > len(found):
        return "zh"
    english = sum(word in _ENGLISH for word in found)
    if len(_BEYOND_LATIN.findall(text)) * 2 > sum(map(len, found)):
        return other
    # Names such as "Rio de Janeiro" hold foreign words, so those before a capital count half.
    lower = re.findall(r"\b([^\W\d_]+)\b(?=(\W*[A-Z])?)", text)
    foreign = sum(0.5 if capital else 1 for word, capital in lower if word.lower() in _FOREIGN)
    accented = sum(word.islower() and not word.isascii() for word, _ in lower)
    return other if foreign + accented / 2 > english + 1 else "en"
