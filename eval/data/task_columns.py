"""The names that a task's columns go by. Gold data under any other name must not be lost quietly."""

import logging
import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache

from leadline.agent.common.files.cells import is_blank
from leadline.agent.common.files.columns import plain_name, quote_names
from leadline.agent.common.files.rows import Columns, InputRow

_log = logging.getLogger(__name__)

TASK_COLUMNS = Columns(
    {
        "id": ("task id", "question id", "query id", "qid", "uid", "example id", "编号"),
        "question": (
            "questions",
            "prompt",
            "query",
            "input",
            "instruction",
            "problem",
            "question text",
            "user input",
            "问题",
        ),
        "language": ("lang", "语言"),
        "answers": (
            *("answer", "target", "expected", "expected answer", "expected answers", "expected output"),
            *("gold", "gold answer", "gold answers", "golden answers", "ground truth", "ground truths"),
            *("reference answer", "correct answer", "accepted answers", "final answer", "ideal", "答案"),
        ),
        "key_points": ("key point", "gold statements", "key facts", "expected facts", "nuggets", "要点"),
        "rubric": ("rubrics", "rubric items", "grading criteria", "评分标准"),
        "sources": ("source urls", "source url", "gold sources", "gold urls", "ref urls", "urls"),
        "tags": ("tag",),
        "answerable": ("is answerable",),
        "unanswerable": ("is impossible",),
        "turns": ("earlier questions", "previous questions"),
        "failure": (),
    },
    required=("question",),
)

# Columns that add to a list, as `Answer 2` does.
_MORE = {
    "answers": re.compile(r"answers?\d+|(?:answer)?aliases"),
    "key_points": re.compile(r"keypoints?\d+"),
    "rubric": re.compile(r"rubrics?(?:item)?\d+"),
    "sources": re.compile(r"(?:sources?|url)\d+"),
}
# As often as not these say where the question came from, so they count only where they hold a URL.
_PERHAPS_SOURCES = frozenset(("source", "url", "link", "links", "reference", "references", "citations"))
_OPENS_WITH_URL = re.compile(r"[-*\s\['\"]*\w+://")
_SPELLINGS = {"answer": "answers"} | {
    plain_name(field): field for field in ("answers", "key_points", "rubric", "sources", "answerable")
}
_SOUNDS_LIKE_GOLD = re.compile(
    r"answer|gold|truth|expect|^reference|solution|rubric|criteria|keypoint|答案|^(?:a|ans|correct|output|response)$"
)


def gather_column(row: InputRow, field: str) -> tuple[str, ...]:
    """Return a list field with the items of the columns that add to it."""
    more = [column for column, value in row.others.items() if _adds_to(column, value) == field]
    if not more:
        return row.texts(field)
    extra = InputRow(row.others, {}, row.where)
    return tuple(dict.fromkeys([*row.texts(field), *(item for name in more for item in extra.texts(name))]))


def check_unread_columns(row: InputRow) -> None:
    """Gold data under an unknown name would leave a task that any supported claim completes."""
    for column, value in row.others.items():
        if is_blank(value) or _is_set_aside(column) or _adds_to(column, value):
            continue
        meant = _misspelt_field(column)
        if meant and meant not in row.values:
            advice = f"'{meant}'"
        elif _SOUNDS_LIKE_GOLD.search(plain_name(column)) and not _has_criteria(row):
            advice = "'answers' (short answers), 'key_points' (statements), 'rubric' (what to do) or 'sources' (URLs)"
        else:
            continue
        raise row.error(
            f"the column {column!r} looks like gold data, and would not be scored. "
            f"Rename it {advice}, or {'_' + column!r} to leave it out."
        )


def warn_of_unread(columns: Iterable[str], source: str) -> None:
    if unread := [name for name in columns if not _is_set_aside(name) and not _adds_to(name, "https://")]:
        _log.warning(
            f"{source} gives no answers, key_points or rubric, so any supported claim completes a task. "
            f"Not read: {quote_names(unread)}."
        )


def _is_set_aside(column: str) -> bool:
    return column.startswith("_")


def _has_criteria(row: InputRow) -> bool:
    """Whether the row has a place for them; an empty cell there is the author's choice."""
    fields = {*row.values, *(_adds_to(column, value) for column, value in row.others.items())}
    return not fields.isdisjoint(("answers", "key_points", "rubric")) or not row.flag(
        "answerable", default=True
    )


def _adds_to(column: str, value: object) -> str | None:
    if plain_name(column) not in _PERHAPS_SOURCES or _is_set_aside(column):
        return _numbered_field(column)
    first = value[0] if isinstance(value, list) and value else value
    return "sources" if isinstance(first, str) and _OPENS_WITH_URL.match(first) else None


@lru_cache(maxsize=1024)
def _numbered_field(column: str) -> str | None:
    fields = (field for field, pattern in _MORE.items() if pattern.fullmatch(plain_name(column)))
    return None if _is_set_aside(column) else next(fields, None)


@lru_cache(maxsize=1024)
def _misspelt_field(column: str) -> str | None:
    name = plain_name(column)
    alike = [spelling for spelling in _SPELLINGS if spelling[0] == name[:1] and name not in _PERHAPS_SOURCES]
    close = get_close_matches(name, alike, n=1, cutoff=0.8)
    return _SPELLINGS[close[0]] if close else None
