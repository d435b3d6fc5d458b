"""Whether a report opens with an accepted answer."""

import re
from collections.abc import Iterator, Sequence

from leadline.agent.common.text.language import UNSPACED, language_of
from leadline.agent.common.text.sentences import split_sentences
from leadline.agent.common.text.terms import HAN, STOP_WORDS, fold, terms
from leadline.eval.scoring.spelling import tokens_of

OPENING_WORDS = 60
_OPENING_CHINESE_CHARACTERS = 100  # about 60 words

_SENTENCE_WORDS = 8  # an accepted answer this long may be a whole sentence

_DENIALS = frozenset({"not", "never", "neither", "nor", "t"})
_JOINERS = frozenset({"and", "or", "vs", "和", "与", "或", "及", "还", "是"})
_MEANS_YES = {"yes": True, "是": True, "是的": True, "no": False, "否": False, "不是": False}
_EITHER = "|".join(_MEANS_YES)
_YES_OR_NO = re.compile(
    r"\W*(?:(?:based on|according to|in short|根据)[^,.]{0,60}, ?)?"
    r"(?:(?:the |final |short )*answer(?: is)?\W+|答案[是为]?\W*)?"
    rf"({_EITHER})(?=\s*(?:[,.;:!—–(。]|- |$))(?!\W+(?:or |and )?(?:{_EITHER})\W*$)"
)
_OR = re.compile(r",? or |，?还是")
_AND = re.compile(r" and |[和与]")
_WHICH = re.compile(r"(?i)\b(?:which|who)\b|哪|谁")
_NAME_BEFORE = re.compile(r"(?:[A-Z\d][\w'’.&-]*(?: (?:of|the|de|van|von|and|in|for))* ?)+$")
_FULL_NAME = re.compile(r"""([A-Z]\w+)(?: [A-Z]\w*\.?| ["“]([\w ]+)["”]){1,3} ([A-Z][\w'’-]+)""")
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
    if language_of(prose) in UNSPACED:
        units, limit = re.finditer(rf"[{HAN}]|[^\W{HAN}]+", prose), _OPENING_CHINESE_CHARACTERS
    else:
        units, limit = re.finditer(r"\S+", prose), OPENING_WORDS
    return next((prose[: unit.end()] for number, unit in enumerate(units, 1) if number == limit), prose)


def states_answer(prose: str, question: str, answers: Sequence[str]) -> bool:
    opening = opening_of(prose.replace(question, " ").strip())  # repeating the question answers nothing
    return any(_states(opening, question, form) for answer in answers for form in _forms(answer, question))


def _forms(answer: str, question: str) -> Iterator[list[str]]:
    """The answer, a name without its middle names, and a sentence without the words it takes from the question."""
    yield (wanted := tokens_of(answer))
    if name := _FULL_NAME.fullmatch(answer):
        yield from (tokens_of(f"{given} {name[3]}") for given in name.group(1, 2) if given)
    if len(wanted) >= _SENTENCE_WORDS:
        asked, start = tokens_of(question), 0
        while start < len(wanted) - 3 and _positions(wanted[: start + 1], asked):
            start += 1
        if start > 1:
            yield wanted[start:]


def _states(opening: str, question: str, wanted: list[str]) -> bool:
    if (is_yes := _MEANS_YES.get("".join(wanted))) is not None:
        said = _YES_OR_NO.match(fold(opening).partition("\n")[0])
        return said is not None and _MEANS_YES[said[1]] == is_yes
    said_tokens = tokens_of(opening)
    if not any(not _is_denied(said_tokens, at) for at in _positions(wanted, said_tokens)):
        return False
    rival = _rival(question, wanted)
    if not rival or _mention(rival, wanted, said_tokens) is None:
        return True
    return _decides(opening, question, wanted, rival)


def _decides(opening: str, question: str, wanted: list[str], rival: list[str]) -> bool:
    """Both sides of a choice are named. The first sentence to single out either must pick the right one."""
    for sentence in split_sentences(opening):
        said = _without_pair(tokens_of(sentence), wanted, rival)
        ours, theirs = next(iter(_positions(wanted, said)), None), _mention(rival, wanted, said)
        if ours is None and theirs is None:
            continue
        if ours is None or sentence.endswith(("?", "？")):
            return False
        if theirs is not None and _is_denied(said, theirs):
            return True
        if theirs is not None and theirs < ours:
            return False
        if set(said) - set(wanted) <= {"answer", "is", "it", "was", "答", "案", "是"} and theirs is None:
            return not _is_list_of_both(opening, sentence, rival)
        asked = set(tokens_of(question)) - {*wanted, *rival}
        if directions := [group for group in _DIRECTIONS if group & asked]:
            return any(group & (set(said) - {*wanted, *rival}) for group in directions)
        choice = next(filter(_WHICH.search, split_sentences(question)), question)
        criterion = set(terms(choice)) - set(terms(" ".join([*wanted, *rival])))
        return 2 * len(criterion & set(terms(sentence))) > len(criterion)
    return False


def _without_pair(said: list[str], wanted: list[str], rival: list[str]) -> list[str]:
    """The two side by side, as in "Of A and B, A is older", decide nothing."""
    ours, theirs = next(iter(_positions(wanted, said)), None), _mention(rival, wanted, said)
    if ours is None or theirs is None:
        return said
    after = theirs + 1
    while after < len(said) and said[after] in rival and said[after] not in wanted:
        after += 1
    (start, left), (right, end) = sorted([(ours, ours + len(wanted)), (theirs, after)])
    is_pair = right - left < 3 and set(said[left:right]) - set(rival) <= _JOINERS
    return said[:start] + said[end:] if is_pair else said


def _is_list_of_both(opening: str, sentence: str, rival: list[str]) -> bool:
    following = split_sentences(opening.partition(sentence)[2])[:1]
    return bool(following) and set(tokens_of(following[0])) <= set(rival)


def _rival(question: str, wanted: list[str]) -> list[str]:
    """Return the other side, where the question offers the answer as one of two."""
    sides = _OR.split(question)[-2:]
    if len(sides) < 2 and _WHICH.search(question) and _positions(wanted, tokens_of(question)):
        sides = _AND.split(question)[:2]
    if len(sides) < 2:
        return []
    left, right = re.split(r"[,:?，：？]", sides[0])[-1], re.split(r"[,?，？]|哪|谁|更", sides[1])[0]
    if name := _NAME_BEFORE.search(left[-200:]):
        left = name[0]
    if name := re.match(r"(?:the )?(?:[A-Z\d][\w'’.&-]*(?: (?:of|the|de|van|von|and))* ?)+", right):
        right = name[0]
    options = [[token for token in tokens_of(side) if token not in STOP_WORDS] for side in (left, right)]
    overlaps = [len(set(option) & set(wanted)) for option in options]
    if overlaps[0] == overlaps[1]:
        return []
    return options[1][:6] if overlaps[0] > overlaps[1] else options[0][-6:]


def _mention(rival: list[str], wanted: list[str], said: list[str]) -> int | None:
    """Where the rival is named, in full or by its last own word, such as a surname."""
    own = [token for token in rival if token not in wanted]
    mark = own[-2:] if own and language_of(own[-1]) in UNSPACED else own[-1:]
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
