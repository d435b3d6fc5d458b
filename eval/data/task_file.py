"""Tasks read from rows, checked, and written back."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path

import orjson
from pydantic import ValidationError

from leadline.agent.errors import InputError
from leadline.agent.files.cells import is_blank
from leadline.agent.files.columns import plain_name
from leadline.agent.files.rows import Columns, Row, read_rows
from leadline.agent.records import digest
from leadline.agent.text.terms import is_chinese
from leadline.eval.data.task import MinedFailure, Task

MAX_QUESTION_CHARACTERS = 50_000

TASK_COLUMNS = Columns(
    {
        "id": ("task id", "question id", "query id", "qid", "uid", "example id", "编号"),
        "question": ("prompt", "query", "input", "problem", "task", "question text", "user input", "问题"),
        "language": ("lang", "语言"),
        "answers": (
            *("answer", "target", "expected", "expected answer", "expected answers", "expected output"),
            *("gold", "gold answer", "gold answers", "golden answers", "ground truth", "ground truths"),
            *("reference answer", "correct answer", "accepted answers", "final answer", "ideal", "答案"),
        ),
        "key_points": ("key point", "gold statements", "key facts", "expected facts", "nuggets", "要点"),
        "sources": ("source urls", "source url", "gold sources", "gold urls", "ref urls", "urls", "url"),
        "tags": ("tag",),
        "answerable": ("is answerable",),
        "turns": ("earlier questions", "previous questions"),
        "failure": (),
    },
    required=("question",),
)

_GOLD = ("answers", "key_points", "sources", "answerable", "turns")
_SOUNDS_LIKE_GOLD = re.compile("answer|gold|truth|expect|reference|solution|rubric|criteria|keypoint|答案")
_NEXT_URL = re.compile(r"(?<![,;\s])[,;\s]+(?=https?://)")
_LANGUAGES = {"english": "en", "eng": "en", "chinese": "zh", "cn": "zh", "zho": "zh", "中文": "zh"}


def load_tasks(path: Path) -> tuple[Task, ...]:
    return tasks_from(read_rows(path, TASK_COLUMNS), str(path))


def write_tasks(path: Path, tasks: Iterable[Task]) -> None:
    """Write JSON Lines that `load_tasks` reads back the same, with defaults left out."""
    with path.open("wb") as file:
        for task in tasks:
            row = task.model_dump(exclude_defaults=True)
            if task.language != language_of(task.question):
                row["language"] = task.language
            if task.failure:  # its empty fields are for a person to fill in
                row["failure"] = task.failure.model_dump(exclude_none=True)
            file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))


def tasks_from(rows: Iterable[Row], source: str) -> tuple[Task, ...]:
    tasks: dict[str, Task] = {}
    places: dict[str, str] = {}
    for row in rows:
        task = _task(row)
        if task.id in tasks:
            what = f"the id {task.id!r}" if row.text("id") else "this question"
            first = places[task.id].removeprefix(f"{source}, ")
            raise row.error(
                f"duplicate task: {what} is also in {first}. Remove one, or give each its own id."
            )
        tasks[task.id], places[task.id] = task, row.where
    if not tasks:
        raise InputError(f"{source} has no tasks. Add a row with a question.")
    return tuple(tasks.values())


def language_of(question: str) -> str:
    return "zh" if is_chinese(question) else "en"


def check_question(question: str, where: str) -> None:
    if not question.strip():
        raise InputError(f"{where}: the question is empty. Write one, or remove the task.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise InputError(
            f"{where}: the question has {len(question):,} characters and the limit is "
            f"{MAX_QUESTION_CHARACTERS:,}. Shorten it, and put background material in the corpus."
        )


def _task(row: Row) -> Task:
    question, turns = row.text("question"), row.texts("turns")
    for asked in (question, *turns):
        check_question(asked, row.where)
    language = re.split("[-_]", row.text("language").lower())[0]
    task = Task(
        id=row.text("id") or f"q-{digest(question, turns)[:12]}",
        question=question,
        language=_LANGUAGES.get(language, language) or language_of(question),
        answers=row.texts("answers"),
        key_points=row.texts("key_points"),
        sources=tuple(dict.fromkeys(url for cell in row.texts("sources") for url in _NEXT_URL.split(cell))),
        tags=row.texts("tags"),
        answerable=row.flag("answerable", default=True),
        turns=turns,
        failure=_failure(row),
    )
    _check_unread_columns(row, task)
    return task


def _failure(row: Row) -> MinedFailure | None:
    failure = row.data("failure")
    try:
        return None if failure is None else MinedFailure.model_validate(failure)
    except ValidationError:
        raise row.error(
            "failure is not as `leadline mine` writes it. Mend it, or rename the column."
        ) from None


def _check_unread_columns(row: Row, task: Task) -> None:
    """Gold data under an unknown name would leave a task that any supported claim completes."""
    has_criteria = task.answers or task.key_points or not task.answerable
    for column, value in row.others.items():
        if is_blank(value) or column.startswith(("_", "#")):
            continue
        meant = _misspelt(column)
        if meant and meant not in row.values:
            mend = f"'{meant}'"
        elif not has_criteria and _SOUNDS_LIKE_GOLD.search(plain_name(column)):
            mend = "'answers' (short answers), 'key_points' (statements) or 'sources' (URLs)"
        else:
            continue
        raise row.error(
            f"the column {column!r} looks like gold data, and would not be scored. "
            f"Rename it {mend}, or {'_' + column!r} to leave it out."
        )


@lru_cache(maxsize=1024)
def _misspelt(column: str) -> str | None:
    spellings = {plain_name(field): field for field in _GOLD} | {"answer": "answers"}
    close = get_close_matches(plain_name(column), spellings, n=1, cutoff=0.8)
    return spellings[close[0]] if close else None
