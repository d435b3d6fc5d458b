"""A reader's own verdicts on claims, kept as the rows that `leadline calibrate` reads."""

from collections.abc import Sequence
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
    """One row for a claim, however often its label changes. Other rows are left as they are."""

    def __init__(self, path: Path) -> None:
        if belongs_to_a_run(path) or path.suffix != ".jsonl":
            raise InputError(f"{path} cannot hold labels. Give --labels a .jsonl file of its own.")
        self.path = path

    def given(self, run: RunInfo, claims: Sequence[CheckedClaim]) -> list[str]:
        """Return each claim's label, or an empty one."""
        ours = (_row(line) for line in self._lines() if run.id.encode() in line)
        labels = {str(row.get("id")): str(row.get("label", "")) for row in ours}
        return [labels.get(_id(run, claim), "") for claim in claims]

    def set(
        self, run: RunInfo, question: str, claim: CheckedClaim, evidence: Sequence[str], label: Label | None
    ) -> None:
        name = _id(run, claim)
        row = {
            "id": name,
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
        try:
            with filelock.FileLock(self.path.with_name(f".{self.path.name}.lock"), timeout=10):
                kept = [line for line in self._lines() if name.encode() not in line]
                replace_file(
                    self.path, (line + b"\n" for line in [*kept, *[orjson.dumps(row)] * bool(label)])
                )
        except OSError as error:
            raise StorageError(self.path, error) from None

    def _lines(self) -> list[bytes]:
        return self.path.read_bytes().splitlines() if self.path.is_file() else []


def _id(run: RunInfo, claim: CheckedClaim) -> str:
    return digest(run.id, claim.task_id, claim.repeat, claim.text)


def _row(line: bytes) -> dict[str, object]:
    """A row that a person has broken is for `calibrate` to report."""
    try:
        return dict(orjson.loads(line))
    except (ValueError, TypeError):
        return {}
