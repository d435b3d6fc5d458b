"""Finds the files of an ended run that no longer hold what its summary counts."""

from collections.abc import Collection
from pathlib import Path

from leadline.agent.common.wording import pluralize
from leadline.eval.store.files import count_rows
from leadline.eval.store.folder import CLAIMS, JOURNAL, RESULTS, SCORES, TASKS, RunFolder
from leadline.eval.store.records import Summary

CHECKED_FILES = (TASKS, RESULTS, SCORES, CLAIMS, JOURNAL)


def find_damage(folder: RunFolder, summary: Summary | None, names: Collection[str] = CHECKED_FILES) -> str:
    """Return a sentence for each file that is missing or cut. A run that has not ended may lack anything."""
    if summary is None or not summary.has_ended:
        return ""
    tasks = summary.tasks
    rows = {
        TASKS: folder.info.task_count,
        RESULTS: tasks.total - tasks.pending,
        SCORES: tasks.total if summary.status == "finished" else 0,
        CLAIMS: summary.claims or 0,
    }
    faults = [_check_rows(folder.path / name, count) for name, count in rows.items() if name in names]
    if JOURNAL in names and summary.usage.model_calls + summary.usage.paid_calls:
        faults.append(_check_database(folder.path / JOURNAL))
    return " ".join(filter(None, faults))


def _check_rows(path: Path, expected: int) -> str:
    if not path.is_file():
        return f"{path.name} is missing."
    found, is_torn = count_rows(path)
    if found < expected:
        return f"{path.name} is cut: it has {found:,} of {pluralize(expected, 'row')}."
    return f"{path.name} is cut in the middle of a row." if is_torn else ""


def _check_database(path: Path) -> str:
    """An SQLite file states its own size. Connecting to it would leave files in the folder."""
    if not path.is_file():
        return f"{path.name} is missing."
    with path.open("rb") as file:
        header = file.read(32)
    size = int.from_bytes(header[16:18]) * int.from_bytes(header[28:32])
    return "" if 0 < size <= path.stat().st_size else f"{path.name} is cut."
