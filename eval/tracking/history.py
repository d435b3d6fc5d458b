"""Each metric over commits, read back from MLflow."""

import math
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from leadline.agent.common.records import Record
from leadline.agent.common.secrets import conceal
from leadline.agent.errors import InputError
from leadline.eval.config.settings import Tracking
from leadline.eval.scoring.catalogue import in_order
from leadline.eval.store.records import Estimate
from leadline.eval.tracking.address import explain_tracking_errors, resolve_uri
from leadline.eval.tracking.fields import PARTS, is_estimate, safe_name

HEADLINE = (
    "task_completion",
    "citation_accuracy",
    "citation_recall",
    "source_recall",
    "steps",
    "tokens",
    "cost_usd",
    "race/overall",
    "fact/valid_rate",
)
_COMMIT = "mlflow.source.git.commit"


class Point(Record):
    run_id: str
    commit: str
    dirty: bool  # the checkout had changes that were not committed
    started: datetime
    metrics: dict[str, Estimate]


class Series(Record):
    """Runs that may be joined in a line: the same tasks, corpus, judge, scorer, models and overrides."""

    label: str
    points: tuple[Point, ...]


class History(Record):
    commits: tuple[str, ...]  # the oldest first
    metrics: tuple[str, ...]
    series: tuple[Series, ...]
    runs_without_commit: int


def read_history(tracking: Tracking, metrics: Sequence[str] = (), last: int = 30) -> History:
    """Read the finished runs of the `last` commits. With no `metrics`, take the headline ones."""
    uri = resolve_uri(tracking.uri)
    points: defaultdict[str, list[Point]] = defaultdict(list)
    labels: dict[str, str] = {}
    known: set[str] = set()
    uncommitted = 0
    with explain_tracking_errors(uri):
        from leadline.eval.tracking.store import Store

        for run in Store(uri, tracking.experiment, create=False).runs("tags.`leadline.status` = 'finished'"):
            tags = run.data.tags
            if not (series := tags.get("leadline.series")):
                continue  # a sweep's parent
            if _COMMIT not in tags:
                uncommitted += 1
                continue
            known |= {key for key in run.data.metrics if is_estimate(key, run.data.metrics)}
            labels.setdefault(series, _label(run))
            points[series].append(_point(run, metrics or HEADLINE))
    if not points:
        raise InputError(
            f"Experiment {tracking.experiment} at {conceal(uri)} has no finished run with a git commit."
        )
    if unknown := [name for name in metrics if safe_name(name) not in known]:
        raise InputError(f"No run has the metric {unknown[0]}. Choose from: {', '.join(in_order(known))}.")

    commits = _in_commit_order([point for line in points.values() for point in line])[-last:]
    places = {commit: place for place, commit in enumerate(commits)}
    lines = [
        Series(
            label=labels[key], points=sorted(shown, key=lambda point: (places[point.commit], point.started))
        )
        for key, line in points.items()
        if (shown := [point for point in line if point.commit in places])
    ]
    if not (names := dict.fromkeys(metrics or [name for name in HEADLINE if name in known])):
        raise InputError(f"Name what to plot with --metric. Choose from: {', '.join(in_order(known))}.")
    return History(commits=commits, metrics=tuple(names), series=lines, runs_without_commit=uncommitted)


def _point(run: Any, metrics: Sequence[str]) -> Point:
    logged = {key: value for key, value in run.data.metrics.items() if not math.isnan(value)}
    estimates = {
        name: Estimate(
            value=logged[key],
            **{part: logged[key + ending] for part, ending in PARTS.items() if key + ending in logged},
        )
        for name in metrics
        if (key := safe_name(name)) in logged
    }
    return Point(
        run_id=run.info.run_id,
        commit=run.data.tags[_COMMIT],
        dirty=run.data.tags.get("leadline.dirty") == "true",
        started=datetime.fromtimestamp(run.info.start_time / 1000, UTC),
        metrics=estimates,
    )


def _label(run: Any) -> str:
    tags = {key.removeprefix("leadline."): value for key, value in run.data.tags.items()}
    label = f"{run.info.run_name} on {tags.get('dataset')} ({tags.get('tasks', '')[:6]})"
    models = tags.get("models", "")
    details = [
        "" if models in label else models,
        f"judge {tags.get('judge', 'unknown')}",
        f"series {tags['series'][:6]}",
    ]
    return ", ".join([label, *filter(None, details)])


def _in_commit_order(points: Sequence[Point]) -> list[str]:
    """Sort by commit date where the checkout has the commit, so that a late run of an old commit comes first."""
    latest_first = sorted(points, key=lambda point: point.started, reverse=True)
    first_runs = {point.commit: point.started.timestamp() for point in latest_first}
    command = ["git", "rev-list", "--no-walk", "--timestamp", "--ignore-missing", "--stdin"]
    asked = "".join(f"{commit}\n" for commit in first_runs if commit.isalnum())
    try:
        listing = subprocess.run(command, input=asked, capture_output=True, text=True, timeout=20).stdout
    except (OSError, subprocess.SubprocessError):
        listing = ""
    dates = {commit: float(date) for date, commit in map(str.split, listing.splitlines())}
    return sorted(first_runs, key=lambda commit: (dates.get(commit, first_runs[commit]), first_runs[commit]))
