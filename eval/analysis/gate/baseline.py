"""A baseline as a small file to commit: one line for each result, and nothing that names a machine."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import orjson
from pydantic import ValidationError

from leadline.agent.common.records import Record
from leadline.agent.common.wording import pluralize
from leadline.agent.errors import InputError
from leadline.eval.analysis.compare.snapshot import Origin, Snapshot
from leadline.eval.scoring.catalogue import describe, in_order
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.records import Score

BASELINE_FORMAT = 1
IN_MLFLOW = "mlflow:"


class _File(Record):
    format: int
    run: Origin
    tasks: int
    results: list[Score]


def load(source: Path | str, tracking_uri: str | None = None) -> Snapshot:
    """Read a run folder, a baseline file, or `mlflow:NAME`."""
    if isinstance(source, str) and source.startswith(IN_MLFLOW):
        from leadline.eval.tracking.baselines import fetch_baseline

        return decode(fetch_baseline(source.removeprefix(IN_MLFLOW), tracking_uri), source)
    path = Path(source).expanduser()
    if path.is_dir():
        return Snapshot.of(RunFolder.open(path))
    try:
        return decode(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Name a run folder or a baseline file."
        ) from None


def decode(data: bytes, where: str) -> Snapshot:
    try:
        values = orjson.loads(data)
        version = values.get("format") if isinstance(values, dict) else None
        if isinstance(version, int) and version > BASELINE_FORMAT:
            raise InputError(
                f"{where} has format {version}, and this Leadline reads up to {BASELINE_FORMAT}. Upgrade it."
            )
        file = _File.model_validate(values)
    except (orjson.JSONDecodeError, ValidationError):
        raise InputError(
            f"{where} is not a baseline, or is damaged. Write one with `leadline promote RUN --to FILE`."
        ) from None
    snapshot = Snapshot.from_scores(file.run, (score.task_id for score in file.results), file.results)
    if len(snapshot.task_ids) != file.tasks:
        raise InputError(
            f"{where} should hold {pluralize(file.tasks, 'task')}, not {len(snapshot.task_ids):,}. Promote it again."
        )
    return snapshot


def encode(run: Snapshot) -> bytes:
    head = {"format": BASELINE_FORMAT, "run": run.origin.model_dump(mode="json"), "tasks": len(run.task_ids)}
    opening = orjson.dumps(head, option=orjson.OPT_INDENT_2).removesuffix(b"\n}")
    rows = b",\n".join(b"    " + orjson.dumps(row) for row in _rows(run))
    return opening + b',\n  "results": [\n' + rows + b"\n  ]\n}\n"


def _rows(run: Snapshot) -> Iterator[dict[str, object]]:
    # Time belongs to the machine, and would change every line at every promotion.
    names = [name for name in in_order(run.metrics) if describe(name).unit != "seconds"]
    names = [name for name in names if describe(name).unit != "usd" or run.value(name) is not None]
    for place, repeat in np.ndindex(run.ok.shape):
        task_id, failure = run.task_ids[place], run.failures[place, repeat]
        tallies = {name: run.metrics[name][place, repeat].tolist() for name in names}
        row = {
            "task_id": task_id,
            "repeat": repeat,
            "status": "ok" if run.ok[place, repeat] else "failed",
            "stop": run.stops[place, repeat],
            "tags": run.tags[task_id] or None,
            "failure": {"type": failure} if failure else None,
            "metrics": {
                name: [
                    int(part) if part.is_integer() else part for part in (tally if tally[2] else tally[:2])
                ]
                for name, tally in tallies.items()
                if not np.isnan(tally[0])
            },
        }
        yield {key: value for key, value in row.items() if value is not None}
