"""A reader's own verdicts on claims, kept as the rows that `leadline calibrate` reads."""

import threading
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path

import filelock
import orjson

from leadline.agent.common.records import digest
from leadline.agent.errors import InputError, StorageError
from leadline.eval.judges.base import Label
from leadline.eval.store.files import replace_file
from leadline.eval.store.folder import belongs_to_a_run
from leadline.eval.store.records import CheckedClaim, RunInfo


class LabelFile:
    """One row for a claim, however often its label changes. Other rows are left as they are.

    A label is about a task's claim and its sources, so it holds in every run that has the same ones.
    """

    def __init__(self, path: Path) -> None:
        if belongs_to_a_run(path) or path.suffix != ".jsonl":
            raise InputError(f"{path} cannot hold labels. Give --labels a .jsonl file of its own.")
        self.path = path

    def given(self, claims: Iterable[tuple[CheckedClaim, Sequence[str]]]) -> list[str]:
        """Return the label of each claim on its evidence, or an empty one."""
        names = [digest(claim.task_id, claim.text, evidence) for claim, evidence in claims]
        labels = {_identify(row): str(row.get("label") or "") for row in map(_row, self._lines())}
        return [labels.get(name, "") for name in names]

    def set(
        self, run: RunInfo, question: str, claim: CheckedClaim, evidence: Sequence[str], label: Label | None
    ) -> None:
        row = {
            "claim": claim.text,
            "question": question,
            "heading": claim.heading,
            "before": claim.before,
            "evidence": evidence,
            "label": label,
            "judged": claim.verdict,
            "judge": run.judge.name if run.judge else None,
            "run": run.id,
            "task_id": claim.task_id,
            "repeat": claim.repeat,
            "urls": claim.urls,
        }
        name = _identify(row)
        added = [orjson.dumps({"id": name, **row})] if label else []
        try:
            with filelock.FileLock(self.path.with_name(f".{self.path.name}.lock"), timeout=10):
                kept = [line for line in self._lines() if _identify(_row(line)) != name]
                replace_file(self.path, (line + b"\n" for line in [*kept, *added]))
        except OSError as error:
            raise StorageError(self.path, error) from None

    def _lines(self) -> list[bytes]:
        return self.path.read_bytes().splitlines() if self.path.is_file() else []


class ArrivalOrder:
    """A page sends each label at once, and again if it saw no reply. The one that was given last must stay."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: dict[Hashable, int] = {}

    def save(self, sender: str, sent: int, claim: Hashable, store: Callable[[], object]) -> None:
        with self._lock:
            if not sender or sent > self._latest.get((sender, claim), -1):
                store()
                self._latest[sender, claim] = sent


def _identify(row: Mapping[str, object]) -> str:
    return digest(row.get("task_id"), row.get("claim"), row.get("evidence"))


def _row(line: bytes) -> dict[str, object]:
    """A row that a person has broken is for `calibrate` to report."""
    try:
        return dict(orjson.loads(line))
    except (ValueError, TypeError):
        return {}
