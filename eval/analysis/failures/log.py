"""Reads a log of users' feedback, or one of failures that a team keeps by hand."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from leadline.agent.common.files.cells import BrokenCell, InputRow, cell_data, cell_text, is_blank
from leadline.agent.common.files.columns import plain_name, quote_names
from leadline.agent.common.files.rows import read_rows
from leadline.agent.errors import InputError
from leadline.eval.analysis.failures.logged import LOG_COLUMNS, Reading, read_failure, read_type
from leadline.eval.analysis.failures.ratings import (
    EVERY_ROW,
    PERHAPS_RATING_NAMES,
    RATING_NAMES,
    RatingRule,
    could_be_rating,
    is_rated,
    is_verdict,
)
from leadline.eval.tracking.production.exchange import (
    find_pages,
    find_questions,
    find_response,
    find_web_pages,
)

# These are looked for among the other columns, the likeliest first, since a log may have several of each.
_RESPONSES = (
    *("response", "bot response", "model response", "assistant response", "agent response", "ai response"),
    *("output", "outputs", "reply", "completion", "回答"),
)
_COMMENTS = (
    *("comment", "comments", "user comment", "feedback comment", "feedback text", "what went wrong"),
    *("feedback", "user feedback", "text feedback", "reason", "rationale", "评论", "反馈"),
)
_DOCUMENTS = ("retrieved contexts", "retrieved context", "retrieved documents", "contexts", "documents")
_GOLD = ("expected", "answers", "key_points")
_DIAGNOSIS = frozenset(("cause", "fix", "symptom", "failure"))
_NAMED_AS_GOLD = re.compile("gold|expected|ref")
_HOLDS_FEEDBACK = re.compile("(?:user)?feedback|rating")  # as {"score": 0, "comment": "..."} does


class _Table:
    """A log's rows, with the columns that are no field of a task."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows = list(map(_flatten, read_rows(path, LOG_COLUMNS)))
        self.columns = list(dict.fromkeys(name for row in self.rows for name in row.others))
        fields = {
            name for row in self.rows for name in row.values if name != "answers" or not _has_bare_answer(row)
        }
        self.says_what_failed = not fields.isdisjoint((*_GOLD, "rubric", "actual"))
        self._named: dict[str, str] = {}
        for column in self.columns:
            outer, _, inner = column.partition(".")
            if inner and _HOLDS_FEEDBACK.fullmatch(plain_name(outer)):
                self._named |= dict.fromkeys((plain_name(inner), plain_name(f"feedback {inner}")), column)
        self._named |= {LOG_COLUMNS.bare_name(column): column for column in self.columns}
        # A log of an application's replies may have a `type` or a `step` of its own.
        has_replies = bool(self.find(_RESPONSES)) or any(map(_has_bare_answer, self.rows))
        marks = _DIAGNOSIS if has_replies else _DIAGNOSIS | {"type", "step"}
        self.is_diagnosed = not fields.isdisjoint(marks) or any(map(read_type, self.rows))

    def find(self, names: Iterable[str]) -> list[str]:
        found = (self._named.get(LOG_COLUMNS.bare_name(name)) for name in names)
        return list(dict.fromkeys(filter(None, found)))

    def read_ratings(self, column: str) -> set[str]:
        return set(filter(is_rated, {_read_other(row, column) for row in self.rows}))


def read_log(path: Path, rule: RatingRule, keep: Collection[str] = ()) -> Reading:
    """Of the columns that a task does not need, only those in `keep` are copied."""
    table = _Table(path)
    if not table.rows:
        raise InputError(f"{path} has no failures. Add a row with a task, what was expected and a type.")
    rating = _find_rating(table, rule)
    response, comment, documents = (
        next((column for column in table.find(names) if column != rating), "")
        for names in (_RESPONSES, _COMMENTS, _DOCUMENTS)
    )
    is_feedback, kept = bool(rating) or not (table.is_diagnosed or table.says_what_failed), table.find(keep)
    reading, bad = Reading(), None
    if rating and rule.bad != EVERY_ROW:
        bad = rule.find_bad(table.read_ratings(rating), rating, str(path))
        reading.note_bad(bad, rating, str(path))
    for row in table.rows:
        if bad is not None and (given := _read_other(row, rating)) not in bad:
            reading.skip(was_rated=is_rated(given))
            continue
        if response and is_blank(row.values.get("actual")):
            said = find_response(cell_data(row.others.get(response))) or _read_other(row, response)
            row = replace(row, values={**row.values, "actual": said})
        own = {f"_{name.lstrip('_')}": row.others.get(name) for name in kept}
        remark, pages = _read_other(row, comment), list(find_pages(row.others.get(documents)))
        about_user = {
            name: cell for name, cell in row.others.items() if name not in (response, comment, documents)
        }
        row = replace(row, others=about_user | {"id": row.values.get("id")})
        if is_feedback:
            reading.add(
                _as_feedback(row), [remark], [*pages, *find_web_pages(row.values.get("sources"))], own
            )
            continue
        if not remark and all(map(is_blank, _drop(row, ("question", "step")).values.values())):
            raise row.error("it says nothing of a failure. Add what was expected or its type, or remove it.")
        # Beside what was expected, a team's own comment is a note, and no complaint.
        if any(row.data(name) for name in _GOLD):
            own["_comment"], remark = remark, ""
        reading.failures.append(read_failure(row, [remark], pages, own))
    if left := [name for name in table.columns if name not in (rating, response, comment, documents, *kept)]:
        reading.notes.append(f"{path}: columns left out (see --keep): {quote_names(left)}.")
    if unknown := [name for name in keep if not table.find([name])]:
        reading.warnings.append(f"{path} has no such column to keep: {quote_names(unknown)}.")
    return reading


def _find_rating(table: _Table, rule: RatingRule) -> str:
    """Return the column of ratings, or none for a log in which every row is a failure."""
    path, columns = table.path, quote_names(table.columns) or "no other columns"
    if rule.name:
        if not (named := table.find([rule.name])):
            raise InputError(f"{path} has no column {rule.name!r} to hold the ratings. It has {columns}.")
        return named[0]
    if rule.bad == EVERY_ROW:
        return ""

    def find(names: Iterable[str]) -> list[str]:
        return list(filter(table.read_ratings, table.find(names)))

    perhaps = find(PERHAPS_RATING_NAMES)
    found = (
        find(["rating"])
        or find(RATING_NAMES)
        or [name for name in perhaps if all(map(is_verdict, table.read_ratings(name)))]
        or [name for name in perhaps if not table.is_diagnosed and _looks_like_ratings(table, name)]
    )
    if len(found) > 1:
        raise InputError(
            f"{path}: each of {quote_names(found)} could hold the ratings. Choose with --rating."
        )
    if found:
        return found[0]
    some_may_pass = any(_looks_like_ratings(table, column) for column in table.columns)
    if rule.bad or not (table.is_diagnosed or (table.says_what_failed and not some_may_pass)):
        raise InputError(
            f"{path} does not say which rows failed: no column is known to hold ratings, among {columns}. "
            f"Name it with --rating, or give --bad {EVERY_ROW} if every row is a failure."
        )
    return ""


def _looks_like_ratings(table: _Table, column: str) -> bool:
    texts = table.read_ratings(column)
    return 2 * sum(map(could_be_rating, texts)) > len(texts)


def _flatten(row: InputRow) -> InputRow:
    others: dict[str, object] = {}
    for name, value in row.others.items():
        if _HOLDS_FEEDBACK.fullmatch(plain_name(name)) and isinstance(inner := cell_data(value), dict):
            others |= {f"{name}.{key}": item for key, item in inner.items()}
        elif value is not None and not isinstance(value, BrokenCell):  # a #NAME? is no comment
            others[name] = value
    return replace(row, others=others)


def _read_other(row: InputRow, column: str) -> str:
    value = row.others.get(column) if column else None
    return ", ".join(map(cell_text, value)) if isinstance(value, list) else cell_text(value)


def _as_feedback(row: InputRow) -> InputRow:
    """In a feedback log, `answer` and `sources` are the system's, `type` is its own, and `uid` is a user."""
    values, asked = dict(row.values), row.data("question")
    if isinstance(asked, list) and (questions := find_questions(asked)):  # a chat, which ends with the reply
        values |= {"question": questions[-1], "turns": questions[:-1]}
        values["actual"] = values.get("actual") or find_response(asked[-1])
    if is_reply := _has_bare_answer(row) and "actual" not in values:
        values["actual"] = find_response(values["answers"])
    unwanted = {
        "answers": is_reply,
        "sources": not _NAMED_AS_GOLD.match(_name_of(row, "sources")),
        "type": not read_type(row),
        "id": _name_of(row, "id") == "uid" or "@" in str(values.get("id")),
        "choices": True,
    }
    return _drop(replace(row, values=values), [name for name in unwanted if unwanted[name]])


def _has_bare_answer(row: InputRow) -> bool:
    return _name_of(row, "answers") == "answer"


def _name_of(row: InputRow, field: str) -> str:
    return LOG_COLUMNS.bare_name(row.columns.get(field, ""))


def _drop(row: InputRow, fields: Sequence[str]) -> InputRow:
    return replace(row, values={name: value for name, value in row.values.items() if name not in fields})
