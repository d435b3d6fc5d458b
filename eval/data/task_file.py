"""Tasks read from rows, checked, and written back."""

import re
from collections.abc import Iterable
from pathlib import Path

import orjson
from pydantic import ValidationError

from leadline.agent.common.files.rows import InputRow, read_rows
from leadline.agent.common.records import digest
from leadline.agent.common.text.language import language_of
from leadline.agent.errors import InputError
from leadline.eval.data.task import MinedFailure, Task
from leadline.eval.data.task_columns import TASK_COLUMNS, check_unread_columns, gather_column, warn_of_unread

MAX_QUESTION_CHARACTERS = 50_000

_NEXT_URL = re.compile(r"(?<![,;\s])[,;\s]+(?=https?://)")
_LANGUAGES = {"english": "en", "eng": "en", "chinese": "zh", "cn": "zh", "zho": "zh", "中文": "zh"}


def load_tasks(path: Path) -> tuple[Task, ...]:
    return tasks_from(read_rows(path, TASK_COLUMNS), str(path))


def write_tasks(path: Path, tasks: Iterable[Task]) -> None:
    """Write JSON Lines that `load_tasks` reads back the same, with defaults left out."""
    with path.open("wb") as file:
        file.writelines(orjson.dumps(task_row(task), option=orjson.OPT_APPEND_NEWLINE) for task in tasks)


def task_row(task: Task) -> dict[str, object]:
    row = task.model_dump(exclude_defaults=True)
    if task.language != language_of(task.question, other="en"):
        row["language"] = task.language
    if task.failure:  # its empty fields are for a person to fill in
        row["failure"] = task.failure.model_dump()
    return row


def tasks_from(rows: Iterable[InputRow], source: str) -> tuple[Task, ...]:
    tasks: dict[str, Task] = {}
    places: dict[str, str] = {}
    unread: dict[str, object] = {}
    for row in rows:
        unread.update(row.others)
        task = _task(row)
        if task.id in tasks:
            what = f"the id {task.id!r}" if row.text("id") else "this question"
            first = places[task.id].removeprefix(f"{source}, ")
            raise row.error(f"duplicate task: {what} is also in {first}. Remove one, or give them two ids.")
        tasks[task.id], places[task.id] = task, row.where
    if not tasks:
        raise InputError(f"{source} has no tasks. Add a row with a question.")
    if not any(task.answers or task.key_points or task.rubric for task in tasks.values()):
        warn_of_unread(unread, source)
    return tuple(tasks.values())


def check_question(question: str, where: str) -> None:
    if not question.strip():
        raise InputError(f"{where}: the question is empty. Write one, or remove the task.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise InputError(
            f"{where}: the question has {len(question):,} characters and the limit is "
            f"{MAX_QUESTION_CHARACTERS:,}. Shorten it, and put background material in the corpus."
        )


def _task(row: InputRow) -> Task:
    question, turns = row.text("question"), row.texts("turns")
    for asked in (question, *turns):
        check_question(asked, row.where)
    language = re.split("[-_]", row.text("language").lower())[0]
    check_unread_columns(row)
    sources = gather_column(row, "sources")
    return Task(
        id=row.text("id") or f"q-{digest(question, turns)[:12]}",
        question=question,
        language=_LANGUAGES.get(language, language) or language_of(question, other="en"),
        answers=gather_column(row, "answers"),
        key_points=gather_column(row, "key_points"),
        rubric=gather_column(row, "rubric"),
        sources=tuple(dict.fromkeys(url for cell in sources for url in _NEXT_URL.split(cell))),
        tags=row.texts("tags"),
        answerable=row.flag("answerable", default=not row.flag("unanswerable", default=False)),
        turns=turns,
        failure=_failure(row),
    )


def _failure(row: InputRow) -> MinedFailure | None:
    failure = row.data("failure")
    try:
        return None if failure is None else MinedFailure.model_validate(failure)
    except ValidationError:
        raise row.error("failure is not as `leadline mine` writes it. Fix or rename that column.") from None
