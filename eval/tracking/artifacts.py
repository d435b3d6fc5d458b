"""The files that go with a run or sweep."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
import yaml

from leadline.agent.common.secrets import redact, redact_json
from leadline.eval.scoring.catalogue import CORRECTED
from leadline.eval.store.files import replace_file, write_json
from leadline.eval.store.folder import (
    CLAIMS,
    INFO,
    RESULTS,
    SAMPLE_LABELS,
    SCORES,
    SUMMARY,
    SWEEP,
    TASKS,
    TEXT_FILES,
    RunFolder,
)
from leadline.eval.store.records import Summary

TABLE = "per_task.json"
VERDICT = "gate.json"
VERDICT_REPORT = "gate.md"
# Named one by one, since `out` may be a folder with other files in it.
_FILES = (INFO, SWEEP, SUMMARY, TASKS, RESULTS, CLAIMS, SCORES, SAMPLE_LABELS)
_PATTERNS = (*_FILES, VERDICT, VERDICT_REPORT, "comparison.*", "plots/*")
_QUESTION_CHARS = 300


def files_of(folder: Path) -> list[Path]:
    """Leave out links, with which someone else's folder could upload any file of this user's."""
    found = [file for pattern in _PATTERNS for file in sorted(folder.glob(pattern))]
    if RunFolder(folder).is_private:
        found = [file for file in found if file.name not in TEXT_FILES]
    root = folder.resolve()
    return [file for file in found if file.is_file() and file.resolve() == root / file.relative_to(folder)]


def upload_files(client: Any, run_id: str, folder: Path) -> None:
    with TemporaryDirectory() as scratch:
        for file in files_of(folder):
            copy = _copy_without_secrets(file, Path(scratch, file.name))
            client.log_artifact(run_id, str(copy), None if file.parent == folder else file.parent.name)


def _copy_without_secrets(file: Path, copy: Path) -> Path:
    """Release 0.1.0 stored keys that it did not know for keys."""
    if file.name == INFO:
        write_json(copy, RunFolder(file.parent).info)
    elif file.suffix == ".jsonl":
        if file.name == RESULTS:
            deque(RunFolder(file.parent).results, 0)  # reading their errors finds the keys in them
        with file.open("rb") as lines:
            replace_file(copy, map(redact_json, lines))
    elif file.suffix in (".png", ".pdf"):
        return file
    else:
        copy.write_bytes(redact(file.read_bytes().decode(errors="replace")).encode())
    return copy


def upload_views(client: Any, run_id: str, folder: RunFolder, summary: Summary | None) -> None:
    """Upload the whole config, and a table that MLflow's pages can sort and compare."""
    with TemporaryDirectory() as scratch:
        config = yaml.safe_dump(folder.info.settings, sort_keys=False, allow_unicode=True)
        Path(scratch, "config.yaml").write_text(config, "utf-8")
        if summary:
            _write_table(
                Path(scratch, TABLE), folder, [name for name in summary.metrics if name != CORRECTED]
            )
        client.log_artifacts(run_id, scratch)
    if summary:
        client.set_tag(
            run_id, "mlflow.loggedArtifacts", orjson.dumps([{"path": TABLE, "type": "table"}]).decode()
        )


def _write_table(path: Path, folder: RunFolder, metrics: list[str]) -> None:
    columns = ["task_id", "repeat", "question", "status", "failure", *metrics]
    with path.open("wb") as file:
        file.write(b'{"columns":' + orjson.dumps(columns) + b',"data":[')
        for number, row in enumerate(_rows(folder, metrics)):
            file.write((b"," if number else b"") + orjson.dumps(row))
        file.write(b"]}")


def _rows(folder: RunFolder, metrics: list[str]) -> Iterator[list[Any]]:
    """Every task and repeat has a row, scored or not."""
    questions = {
        task.id: "" if task.is_private else task.question[:_QUESTION_CHARS] for task in folder.each_task()
    }
    missing = dict.fromkeys((task_id, n) for task_id in questions for n in range(folder.info.repeats))
    for score in folder.scores:
        missing.pop(score.key, None)
        failure = score.failure and score.failure.type
        yield [*score.key, questions.get(score.task_id), score.status, failure, *map(score.value, metrics)]
    statuses = {row.key: row.status for row in folder.results if row.key in missing} if missing else {}
    for key in missing:
        yield [*key, questions[key[0]], statuses.get(key, "pending"), None, *[None] * len(metrics)]
