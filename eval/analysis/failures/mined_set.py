"""A mined set's folder. It is only ever added to, so every byte that a person wrote stays."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import orjson

from leadline.agent.common.files.rows import Columns, InputRow, find_row_file, read_rows
from leadline.agent.common.secrets import redact_json
from leadline.agent.errors import InputError
from leadline.agent.search.base import Page
from leadline.agent.search.corpus_file import PAGE_COLUMNS
from leadline.eval.analysis.failures.candidates import ANCHOR, question_key
from leadline.eval.data.task import Task
from leadline.eval.data.task_columns import TASK_COLUMNS
from leadline.eval.data.task_file import task_row, tasks_from
from leadline.eval.store.files import make_folder, replace_file
from leadline.eval.store.folder import holds_a_run, lock_folder

_HISTORY_COLUMNS = Columns({"key": (), ANCHOR: ()}, required=("key",))


class MinedSet:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.corpus = self._file("corpus")
        self._tasks = self._file("tasks")
        self._history = self._file("mined")
        rows = list(_rows(self._tasks, TASK_COLUMNS))
        self.tasks = list(tasks_from(rows, str(self._tasks))) if rows else []
        self.keys = set(map(question_key, self.tasks))
        # Every question ever mined, and whether as an anchor: one that is gone was deleted or reworded.
        self.history = {
            row.text("key"): row.flag(ANCHOR, False) for row in _rows(self._history, _HISTORY_COLUMNS)
        }

    def texts(self) -> Iterator[tuple[str, str]]:
        for row in _rows(self.corpus, PAGE_COLUMNS):
            yield row.text("url") or row.text("id"), row.text("text")

    def add(self, rows: Sequence[tuple[Task, Mapping[str, object]]], pages: Sequence[Page]) -> None:
        """Pages go first and the history last, so that a kill between them leaves a set that runs."""
        _append(self.corpus, [page.model_dump(exclude_defaults=True) for page in pages])
        _append(self._tasks, [{**task_row(task), **columns} for task, columns in rows])
        self.tasks += [task for task, _ in rows]
        mined = {question_key(task): task for task in self.tasks if task.failure or ANCHOR in task.tags}
        _append(
            self._history,
            [
                {"key": key, "id": task.id, ANCHOR: task.failure is None}
                for key, task in mined.items()
                if key not in self.history
            ],
        )

    def _file(self, stem: str) -> Path:
        path = find_row_file(self.path, stem) or self.path / f"{stem}.jsonl"
        if path.suffix.lower() != ".jsonl":
            raise InputError(f"{path} cannot be added to. Save it as {stem}.jsonl, or choose another --out.")
        return path


@contextmanager
def open_mined_set(path: Path) -> Iterator[MinedSet]:
    if holds_a_run(path):
        raise InputError(f"{path} holds a run. Name another folder for the set.")
    make_folder(path)
    with lock_folder(path, wait_s=10):
        yield MinedSet(path)


def _rows(path: Path, columns: Columns) -> Iterable[InputRow]:
    return read_rows(path, columns) if path.exists() else ()


def _append(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    if not rows:
        return
    path = path.resolve()  # a link stays a link
    lines = (redact_json(orjson.dumps(row, default=str)) + b"\n" for row in rows)
    if not path.exists():
        replace_file(path, lines)
        return
    mode = path.stat().st_mode
    with path.open("rb") as file:
        replace_file(path, chain((line if line.endswith(b"\n") else line + b"\n" for line in file), lines))
    path.chmod(mode)
