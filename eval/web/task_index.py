"""One short entry for each result of a run, worst first. Rows are not validated: 10,000 must be quick."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from leadline.agent.errors import InputError
from leadline.eval.store.folder import RESULTS, SCORES, TASKS
from leadline.eval.store.records import Key
from leadline.eval.web.run_index import IndexedRun, Stamp, stamp

SHOWN = ("task_completion", "citation_accuracy", "citation_recall", "steps", "tokens")
_LOST = b'"status":"lost"'


class TaskEntry(NamedTuple):
    task_id: str
    repeat: int
    question: str
    tags: tuple[str, ...]
    status: str  # ok, failed, lost, or pending until it is scored
    failure: str
    values: tuple[float | None, ...]  # of SHOWN


def entries(run: IndexedRun) -> list[TaskEntry]:
    path = run.folder.path
    return _entries(path, run.info.repeats, stamp(path, TASKS, SCORES, RESULTS))


def task_line(run: IndexedRun, task_id: str) -> bytes | None:
    wanted = orjson.dumps(task_id)
    lines = _lines(run.folder.path / TASKS)
    return next((line for line in lines if wanted in line and orjson.loads(line)["id"] == task_id), None)


@lru_cache(maxsize=8)
def _entries(path: Path, repeats: int, _: Stamp) -> list[TaskEntry]:
    try:
        return sorted(_read(path, repeats), key=_badness)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(
            f"The tasks or scores in {path} are damaged. Restore them, or run it again."
        ) from None


def _read(path: Path, repeats: int) -> Iterator[TaskEntry]:
    scored: dict[Key, tuple[str, str, tuple[float | None, ...]]] = {}
    for row in map(orjson.loads, _lines(path / SCORES)):
        failure = row["failure"]["type"] if row.get("failure") else ""
        values = tuple([_value(row["metrics"].get(name)) for name in SHOWN])
        scored[row["task_id"], row["repeat"]] = (row["status"], failure, values)
    lost: set[Key] | None = None
    for task in map(orjson.loads, _lines(path / TASKS)):
        for repeat in range(repeats):
            outcome = scored.get(key := (task["id"], repeat))
            if outcome is None:
                lost = _lost(path) if lost is None else lost
                outcome = ("lost" if key in lost else "pending", "", (None,) * len(SHOWN))
            yield TaskEntry(task["id"], repeat, task["question"], tuple(task.get("tags", ())), *outcome)


def _lost(path: Path) -> set[Key]:
    rows = (orjson.loads(line) for line in _lines(path / RESULTS) if _LOST in line[:1000])
    return {(row["task_id"], row["repeat"]) for row in rows}


def _value(tally: Any) -> float | None:
    return tally[0] / tally[1] if tally and tally[1] and tally[0] is not None else None


def _badness(entry: TaskEntry) -> tuple[object, ...]:
    completion, accuracy = (2 if value is None else value for value in entry.values[:2])
    return entry.status == "pending", entry.status == "ok", not entry.failure, completion, accuracy


def _lines(path: Path) -> Iterator[bytes]:
    if path.is_file():
        with path.open("rb", buffering=1 << 18) as file:
            yield from (line for line in file if len(line) > 2 and line.endswith(b"\n"))
