"""Tasks read from rows, checked, and written back."""

import logging
import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import orjson
from pydantic import ValidationError

from leadline.agent.common.files.columns import quote_names
from leadline.agent.common.files.rows import InputRow, read_rows
from leadline.agent.common.records import Json, digest
from leadline.agent.common.text.language import language_of
from leadline.agent.common.text.terms import fold
from leadline.agent.common.wording import pluralize
from leadline.agent.errors import InputError
from leadline.eval.data.assertions import is_assertion, read_assertions
from leadline.eval.data.blocked import BlockedSource
from leadline.eval.data.choices import Choices, read_choices, resolve_gold, split_inline_choices
from leadline.eval.data.task import MinedFailure, Task
from leadline.eval.data.task_cells import (
    Warn,
    is_sentence,
    marks_no_answer,
    read_conversation,
    read_items,
    split_points,
)
from leadline.eval.data.task_columns import (
    TASK_COLUMNS,
    check_unread_columns,
    has_system_answer,
    is_named_as_gold,
    settle_columns,
    unread_columns,
)

_log = logging.getLogger(__name__)

MAX_QUESTION_CHARACTERS = 50_000

_NEXT_URL = re.compile(r"(?<![,;\s])[,;\s]+(?=https?://)")
_RAGAS_FOUND_NONE = "The answer to given question is not present in context"
_LANGUAGES = {"english": "en", "eng": "en", "chinese": "zh", "cn": "zh", "zho": "zh", "中文": "zh"}


def load_tasks(path: Path) -> tuple[Task, ...]:
    return tasks_from(read_rows(path, TASK_COLUMNS), str(path))


def write_tasks(path: Path, tasks: Iterable[Task]) -> None:
    """Write JSON Lines that `load_tasks` reads back the same, with defaults left out."""
    with path.open("wb") as file:
        file.writelines(orjson.dumps(task_row(task), option=orjson.OPT_APPEND_NEWLINE) for task in tasks)


def task_row(task: Task) -> dict[str, object]:
    row = task.model_dump(exclude_defaults=True, exclude={"benchmark"})
    if task.language != language_of(task.question, other="en"):
        row["language"] = task.language
    if task.failure:  # its empty fields are for a person to fill in
        row["failure"] = task.failure.model_dump()
    return row


def tasks_from(rows: Iterable[InputRow], source: str) -> tuple[Task, ...]:
    tasks: dict[str, Task] = {}
    places: dict[str, str] = {}
    unread: dict[str, None] = {}
    warnings: dict[str, dict[str, None]] = {}  # each with its rows
    to_resolve = {}

    def warn(where: str, message: str) -> None:
        warnings.setdefault(message, {})[where] = None

    for row in map(split_inline_choices, map(settle_columns, rows)):
        unread |= dict.fromkeys(unread_columns(row))
        choices = read_choices(row)
        task = _task(row, choices, partial(warn, row.where))
        if task.id in tasks:
            what = f"the id {task.id!r}" if row.text("id") else "this question"
            first = places[task.id].removeprefix(f"{source}, ")
            raise row.error(f"duplicate task: {what} is also in {first}. Remove one, or give them two ids.")
        tasks[task.id], places[task.id] = task, row.where
        if choices and task.answers:
            to_resolve[task.id] = (row, choices, task.answers)
    if not tasks:
        raise InputError(f"{source} has no tasks. Add a row with a question.")
    for task_id, answer in zip(to_resolve, resolve_gold(list(to_resolve.values())), strict=True):
        tasks[task_id] = tasks[task_id].model_copy(update={"answers": (answer,)})

    for message, (first, *more) in warnings.items():
        _log.warning(f"{first}{' and ' + pluralize(len(more), 'more row') if more else ''}: {message}")
    if unread and not any(task.answers or task.key_points or task.rubric for task in tasks.values()):
        _log.warning(
            f"{source} gives no answers, key_points or rubric, so any supported claim completes a task. "
            f"Not read: {quote_names(unread)}."
        )
    elif gold := list(filter(is_named_as_gold, unread)):
        _log.warning(f"{source} has gold data that is not scored: {quote_names(gold)}.")
    return tuple(tasks.values())


def check_question(question: str, where: str) -> None:
    if not question.strip():
        raise InputError(f"{where}: the question is empty. Write one, or remove the task.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise InputError(
            f"{where}: the question has {len(question):,} characters and the limit is "
            f"{MAX_QUESTION_CHARACTERS:,}. Shorten it, and put background material in the corpus."
        )


def _task(row: InputRow, choices: Choices | None, warn: Warn) -> Task:
    question, turns = read_conversation(row, warn)
    for asked in (question, *turns):
        check_question(asked, row.where)
    if question.startswith("file://"):
        raise row.error(f"the question is in another file, {question[:60]!r}. Write it out here.")
    language = re.split(r"[\W_]", fold(row.text("language")))[0]
    language = _LANGUAGES.get(language, language) or language_of(question, other="en")
    question = choices.add_to(question) if choices else question
    sources = read_items(row, "sources", warn)
    return Task(
        id=row.text("id") or f"q-{digest(question, turns)[:12]}",
        question=question,
        language=language,
        sources=tuple(dict.fromkeys(url for cell in sources for url in _NEXT_URL.split(cell))),
        tags=read_items(row, "tags", warn),
        turns=turns,
        blocked=read_blocked(row),
        failure=_failure(row),
        **_criteria(row, choices is not None, warn),
    )


def _criteria(row: InputRow, has_choices: bool, warn: Warn) -> Json:
    answers, points, rubric = (read_items(row, field, warn) for field in ("answers", "key_points", "rubric"))
    column = row.columns.get("answers", "answers")
    is_own = TASK_COLUMNS.bare_name(column) == "answers"
    typed = [answer for answer in answers if not is_own and is_assertion(answer)]
    assertions = read_assertions(row, typed, warn)
    check_unread_columns(row, bool(assertions))
    answers = tuple(answer for answer in answers if answer not in typed)
    if answers == ("<unk>",):
        raise row.error(
            "the answer is '<unk>', which a test split has in place of its gold. Use another split."
        )
    if has_none := answers == (_RAGAS_FOUND_NONE,):
        warn("ragas found no answer to its question, so the right report abstains.")
        answers = ()
    if answers and has_system_answer(row):
        warn("'answer' is read as gold. If it is a system's reply, as in ragas, rename it '_answer'.")

    required = [texts for texts in dict.fromkeys(assertions.required) if texts != answers]
    if len(required) == 1 and not answers:
        answers, is_own, required = required[0], False, []
    # Accepted answers are alternatives, so several things that must all be said are a rubric.
    asserted = [*(f"The report says: {' | '.join(texts)}" for texts in required), *assertions.rubric]
    if asserted:
        warn("assertions are read as a rubric, which needs judge=llm.")
    if answers and not has_choices and all(map(is_sentence, answers)):
        if is_own:
            warn("answers holds whole sentences, which few reports will match. Put them in key_points.")
        else:
            warn("the gold answer is prose, so its sentences are scored as key_points.")
            answers, points = (), (*points, *split_points(answers))
    has_none = has_none or assertions.refuses or marks_no_answer(row)
    return {
        "answers": answers,
        "key_points": points,
        "rubric": (*rubric, *asserted),
        "answerable": row.flag("answerable", default=not row.flag("unanswerable", default=has_none)),
    }


def read_blocked(row: InputRow) -> BlockedSource | None:
    """A column of this name that holds no mapping is the user's own note."""
    blocked = row.data("blocked")
    try:
        return BlockedSource.model_validate(blocked) if isinstance(blocked, dict) and blocked else None
    except ValidationError:
        raise row.error("blocked needs a title as text, and urls as a list.") from None


def _failure(row: InputRow) -> MinedFailure | None:
    failure = row.data("failure")
    try:
        return None if failure is None else MinedFailure.model_validate(failure)
    except ValidationError:
        raise row.error("failure is not as `leadline mine` writes it. Fix or rename that column.") from None
