"""Whether a report opens with an accepted answer."""

import re
import unicodedata
from collections.abc import Sequence

from leadline.agent.text.sentences import split_sentences
from leadline.agent.text.terms import HAN, STOP_WORDS, fold, is_chinese, terms, words

OPENING_WORDS = 60
_OPENING_CHINESE_CHARACTERS = 100  # about 60 words

_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_DIGITS = {
    word: str(n) for n, word in enumerate(f"{_NUMBERS} sixteen seventeen eighteen nineteen twenty".split())
}
_ARTICLES = frozenset({"a", "an", "the"})
_DENIALS = frozenset({"not", "never", "neither", "nor", "t"})
_YES_OR_NO = re.compile(
    r"\W*(?:(?:the |final |short )?answer(?: is)?\W+)?(yes|no)(?=\s*(?:[,.;:!—–(]|- |$))(?!\W+(?:or |and )?(?:yes|no)\W*$)"
)
_OR = re.compile(r",? or |，?还是")
_NAME_BEFORE = re.compile(r"(?:[A-Z\d][\w'’.&-]*(?: (?:of|the|de|van|von|and|in|for))* ?)+$")
# Words that decide a choice in the same direction.
_DIRECTIONS = [
    frozenset(group.split())
    for group in (
        "first earlier earliest older oldest before 早 先",
        "later latest last younger youngest newer after recently 晚 后",
        "more most larger largest bigger biggest longer longest taller higher highest greater 多 大 长 高",
        "less fewer least smaller smallest shorter shortest lower lowest 少 小 短 低",
    )
]


def opening_of(prose: str) -> str:
    if is_chinese(prose):
        units, limit = re.finditer(rf"[{HAN}]|[^\W{HAN}]+", prose), _OPENING_CHINESE_CHARACTERS
    else:
        units, limit = re.finditer(r"\S+", prose), OPENING_WORDS
    return next((prose[: unit.end()] for number, unit in enumerate(units, 1) if number == limit), prose)


def states_answer(prose: str, question: str, answers: Sequence[str]) -> bool:
    opening = opening_of(prose.replace(question, " ").strip())  # repeating the question answers nothing
    return any(_states(opening, question, answer) for answer in answers)


def _states(opening: str, question: str, answer: str) -> bool:
    wanted = _tokens(answer)
    if wanted in (["yes"], ["no"]):
        said = _YES_OR_NO.match(fold(opening).partition("\n")[0])
        return said is not None and said[1] == wanted[0]
    said_tokens = _tokens(opening)
    if not any(not _is_denied(said_tokens, at) for at in _positions(wanted, said_tokens)):
        return False
    rival = _rival(question, wanted)
    if not rival or _mention(rival, wanted, said_tokens) is None:
        return True
    return _decides(opening, question, wanted, rival)


def _decides(opening: str, question: str, wanted: list[str], rival: list[str]) -> bool:
    """Both sides of a choice are named. The first sentence to name either must pick the right one."""
    for sentence in split_sentences(opening):
        said = _tokens(sentence)
        ours, theirs = next(iter(_positions(wanted, said)), None), _mention(rival, wanted, said)
        if ours is None and theirs is None:
            continue
        if ours is None or sentence.endswith(("?", "？")):
            return False
        if theirs is not None:
            if _is_denied(said, theirs):
                return True
            between = said[ours + len(wanted) : theirs]
            if theirs < ours or (
                len(between) < 3 and set(between) <= {"and", "or", "vs", "和", "与", "或", "及"}
            ):
                return False
        if set(said) - set(wanted) <= {"answer", "is", "it", "was", "是"} and theirs is None:
            return not _is_list_of_both(opening, sentence, rival)
        asked = set(_tokens(question)) - {*wanted, *rival}
        if directions := [group for group in _DIRECTIONS if group & asked]:
            return any(group & (set(said) - {*wanted, *rival}) for group in directions)
        criterion = set(terms(question)) - set(terms(" ".join([*wanted, *rival])))
        return 2 * len(criterion & set(terms(sentence))) > len(criterion)
    return False


def _is_list_of_both(opening: str, sentence: str, rival: list[str]) -> bool:
    following = split_sentences(opening.partition(sentence)[2])[:1]
    return bool(following) and set(_tokens(following[0])) <= set(rival)


def _rival(question: str, wanted: list[str]) -> list[str]:
    """Return the other side, where the question offers the answer as one of two."""
    sides = _OR.split(question)
    if len(sides) < 2:
        return []
    left, right = re.split(r"[,:?，：？]", sides[-2])[-1], re.split(r"[,?，？]|哪|谁|更", sides[-1])[0]
    if name := _NAME_BEFORE.search(left[-200:]):
        left = name[0]
    if name := re.match(r"(?:the )?(?:[A-Z\d][\w'’.&-]*(?: (?:of|the|de|van|von|and))* ?)+", right):
        right = name[0]
    options = [[token for token in _tokens(side) if token not in STOP_WORDS] for side in (left, right)]
    overlaps = [len(set(option) & set(wanted)) for option in options]
    if overlaps[0] == overlaps[1]:
        return []
    return options[1][:6] if overlaps[0] > overlaps[1] else options[0][-6:]


def _mention(rival: list[str], wanted: list[str], said: list[str]) -> int | None:
    """Where the rival is named, in full or by its last own word, such as a surname."""
    own = [token for token in rival if token not in wanted]
    mark = own[-2:] if own and is_chinese(own[-1]) else own[-1:]
    at = next(iter(_positions(mark, said)), None)
    while at and said[at - 1] in own:
        at -= 1
    return at


def _is_denied(tokens: list[str], at: int) -> bool:
    before = tokens[max(at - 2, 0) : at]
    if before[-1:] and before[-1] in ("in", "by", "at", "from", "on"):
        before.pop()
    return bool(before) and (before[-1] in _DENIALS or "".join(before) in ("不是", "并非"))


def _positions(part: list[str], whole: list[str]) -> list[int]:
    return [at for at in range(len(whole) - len(part) + 1) if part and whole[at : at + len(part)] == part]


def _tokens(text: str) -> list[str]:
    found = [_DIGITS.get(word, word.replace(",", "")) for word in words(_without_accents(text))]
    return [word for word in found if word not in _ARTICLES] or found


def _without_accents(text: str) -> str:
    return text if text.isascii() else re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
