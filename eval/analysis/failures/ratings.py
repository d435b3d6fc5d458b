"""Decides which ratings are bad. A scale that could be read in two ways is refused."""

import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from leadline.agent.common.files.columns import plain_name, quote_names
from leadline.agent.common.text.terms import fold
from leadline.agent.errors import InputError

EVERY_ROW = "all"
RATING_NAMES = (
    *("rating", "user rating", "star rating", "stars", "thumbs", "thumb", "thumbs up", "thumbs up down"),
    *("thumbs down", "vote", "helpful", "is helpful", "was helpful", "liked", "like", "disliked", "reaction"),
    *("csat", "satisfaction", "user satisfaction", "satisfied", "user score", "评分", "评价"),
    *("feedback score", "feedback value", "feedback rating"),
)
PERHAPS_RATING_NAMES = ("feedback", "user feedback", "feedback type", "score", "sentiment", "反馈")

_BAD = """down thumbsdown thumbdown downvote downvoted dislike disliked bad verybad poor terrible negative neg
    unhelpful nothelpful notuseful incorrect wrong fail failed irrelevant notrelevant unsatisfied dissatisfied
    verydissatisfied 差 差评 踩 点踩 不满意 👎 ❌ ✗ ✘ ☹ 🙁 😞 😟 😠 😡 😢 😕 ⬇"""
_NOT_BAD = """up thumbsup thumbup upvote upvoted like liked good verygood great excellent positive pos helpful useful
    correct pass passed relevant satisfied verysatisfied neutral ok okay average 好 好评 赞 点赞 满意 一般 中评
    👍 ✅ ✓ ✔ ❤ 🙂 😊 😀 😃 😄 😍 😐 ⬆"""
_WORDS = dict.fromkeys(_BAD.split(), True) | dict.fromkeys(_NOT_BAD.split(), False)
_FLAGS = dict.fromkeys(("false", "f", "no", "n", "否"), True) | dict.fromkeys(
    ("true", "t", "yes", "y", "是"), False
)
_UNRATED = frozenset(("", "na", "nan", "none", "null", "unrated", "notrated", "norating", "skipped"))
# Only under a name for something good is "no" or a low number known to be the bad one.
_NAMES_A_MERIT = re.compile(
    "rating|star|thumb|vote|helpful|useful|like|reaction|csat|satisf|feedback|^(?:user)?score$|sentiment|quality"
    "|correct|accura|relevan|grounded|faithful|safe|good|pass|success|评|反馈"
)
_NAMES_A_FAULT = re.compile(
    "down|dis(?:lik|sat)|un(?:help|sa|ground|faith|succ)|not|in(?:corr|acc)|irrel|bad|neg|wrong|error|fail|flag"
    "|halluc|toxic|harm|sever|frustrat"
)
_DECORATION = re.compile("[\ufe0f\U0001f3fb-\U0001f3ff]")  # an emoji's style and skin tone
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)"
_OUT_OF = re.compile(rf"({_NUMBER}) ?(?:(?:/|of|out of) ?([1-9]\d*)(?: stars?)?|stars?|[★⭐星])")
_COMPARISON = re.compile(rf"(<=|>=|<|>) ?({_NUMBER})")
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_BAD_SHARE = 0.4  # of the top of a scale that the rating itself states, as 2/5 does


@dataclass(frozen=True)
class RatingRule:
    """What the user says of the ratings, where the source does not."""

    name: str | None = None  # of the column or feedback that holds them
    bad: str | None = None  # values between commas, a comparison such as <=2, or "all"

    @property
    def compares(self) -> bool:
        return bool(_COMPARISON.fullmatch((self.bad or "").strip()))

    def find_bad(self, ratings: Iterable[str], name: str, where: str) -> set[str]:
        """Return those of all the ratings under `name` that are bad."""
        read = {text: _normalize(text) for text in sorted(set(ratings)) if is_rated(text)}
        try:
            is_bad = self._parse_bad() if self.bad else _infer_scale(set(read.values()), name)
            return {text for text, rating in read.items() if is_bad(rating)}
        except _Unclear as error:
            raise InputError(
                f"{where}: {name!r} has the ratings {quote_names(read, 8)}, and {error}. Say which are bad, as in "
                "--bad 1,2 or --bad '<0.5' or --bad no or --bad all, or name another column or feedback with --rating."
            ) from None

    def _parse_bad(self) -> Callable[[float | str], bool]:
        bad = (self.bad or "").strip()
        if not (comparison := _COMPARISON.fullmatch(bad)):
            if re.search("[<>=]", bad):
                raise InputError(
                    f"--bad {bad} cannot be read. Give values, as in 1,2, or one comparison, as in '<=2'."
                )
            listed = {_drop_scale(_normalize(text)) for text in bad.split(",")}
            return lambda rating: _drop_scale(rating) in listed

        def compare(rating: float | str) -> bool:
            if isinstance(number := _drop_scale(rating), str):
                raise _Unclear(f"{number!r} is no number to compare")
            return bool(_OPERATORS[comparison[1]](number, float(comparison[2])))

        return compare


class _Unclear(Exception):
    pass


def is_rated(text: str) -> bool:
    return bool(text.strip(" -–—")) and _normalize(text) not in _UNRATED


def is_verdict(text: str) -> bool:
    """Whether it is a word or emoji that means good or bad by itself."""
    return _normalize(text) in _WORDS


def could_be_rating(text: str) -> bool:
    rating = _drop_scale(_normalize(text))
    return -1 <= rating <= 10 if isinstance(rating, float) else rating in _WORDS or rating in _FLAGS


def _normalize(text: str) -> float | str:
    """Return a number, "N/TOP", or a word with nothing but its letters."""
    text = _DECORATION.sub("", fold(text)).strip(" :'").replace("−", "-")
    if re.fullmatch(_NUMBER, number := re.sub(r"^(\d),(\d\d?)$", r"\1.\2", text)):
        return float(number)
    if re.fullmatch("[★⭐]+☆*", text):
        return f"{len(text.rstrip('☆'))}/{len(text) if '☆' in text else 5}"
    if scaled := _OUT_OF.fullmatch(text):
        return f"{scaled[1]}/{scaled[2] or 5}"
    return plain_name(text) or text


def _drop_scale(rating: float | str) -> float | str:
    return float(scaled[1]) if isinstance(rating, str) and (scaled := _OUT_OF.fullmatch(rating)) else rating


def _infer_scale(ratings: set[float | str], name: str) -> Callable[[float | str], bool]:
    words = {rating for rating in ratings if isinstance(rating, str)}
    numbers = {rating for rating in ratings if isinstance(rating, float)}
    plain = plain_name(name).replace("updown", "")
    known: dict[float | str, bool] = {}
    for word in sorted(words):
        if scaled := _OUT_OF.fullmatch(word):
            if float(scaled[1]) > float(scaled[2]):
                raise _Unclear("these fit more than one scale")
            known[word] = float(scaled[1]) <= _BAD_SHARE * float(scaled[2])
        elif (is_bad := (_WORDS | _FLAGS).get(word)) is None:
            raise _Unclear(f"{word[:40]!r} is not known as good or bad")
        else:
            known[word] = is_bad
    is_merit = _NAMES_A_MERIT.search(plain) and not _NAMES_A_FAULT.search(plain)
    if not is_merit and ratings - _WORDS.keys():
        raise _Unclear("under that name the high ones may be the bad ones")
    is_stars = "star" in plain or "csat" in plain  # there 0 may be no rating, and 1 is the worst
    is_vote = len(numbers) != 1 or -1 in numbers or re.search("thumb|like|helpful|correct", plain)
    if not numbers or (numbers <= {-1, 0, 1} and is_vote and not is_stars):
        worst = -1 if -1 in numbers else 0
    elif numbers <= {1, 2, 3, 4, 5} and (5 in numbers or "star" in plain):
        worst = 2
    else:
        raise _Unclear("these fit more than one scale")
    return (known | {number: number <= worst for number in numbers}).__getitem__
