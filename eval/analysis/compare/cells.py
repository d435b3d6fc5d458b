"""Reads each run into what a comparison shows of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import fmean

import numpy as np

from leadline.agent.errors import InputError
from leadline.eval.analysis.compare.costs import DOLLARS
from leadline.eval.analysis.compare.records import ComparedCell
from leadline.eval.analysis.compare.snapshot import MOST_TAGS, Snapshot
from leadline.eval.scoring.catalogue import describe
from leadline.eval.store.damage import find_damage
from leadline.eval.store.folder import SCORES, TASKS, RunFolder
from leadline.eval.store.records import Estimate, Summary, TaskCounts
from leadline.eval.store.sweep import make_label, read_cells, read_sweep

_TRACES = 100
_LEAST_TIMED = 0.9  # a resumed run has no latency for the few tasks that it was in the middle of


@dataclass(frozen=True)
class ComparedRun:
    cell: ComparedCell
    scores: Snapshot


@dataclass(frozen=True)
class LoadedRun:
    """All that is read from a run's folder, so that a damaged one is known before any is compared."""

    folder: RunFolder
    summary: Summary | None
    scores: Snapshot
    context_by_step: dict[int, float]


def load_runs(paths: Sequence[Path]) -> tuple[list[LoadedRun], list[str]]:
    """Return the runs and the sweeps' cells, each once, and a sentence on each cell that cannot be read."""
    runs, left_out = [], []
    for path in paths:
        sweep = read_sweep(path)
        found, problems = read_cells(path, sweep, _load) if sweep else ([_load(path)], [])
        runs += found
        left_out += problems
    return list({run.folder.path.resolve(): run for run in runs}.values()), left_out


def _load(path: Path) -> LoadedRun:
    folder = RunFolder.open(path)
    summary = folder.summary()
    if damage := find_damage(folder, summary, (TASKS, SCORES)):
        raise InputError(f"{path} is damaged: {damage}")
    scores = Snapshot.of(folder)
    return LoadedRun(folder, summary, scores, _context_by_step(folder, scores) if scores.finished else {})


def describe_runs(
    loaded: Sequence[LoadedRun], snapshots: Sequence[Snapshot], quality: str | None
) -> list[ComparedRun]:
    """`snapshots` are the runs' scores at one date's prices."""
    settings = [snapshot.origin.settings for snapshot in snapshots]
    keys = dict.fromkeys(key for values in settings for key in values)
    varied = [key for key in keys if any(values.get(key) != settings[0].get(key) for values in settings)]
    names = [run.folder.info.name for run in loaded]
    labels = _choose_labels([run.folder.path.resolve() for run in loaded])
    runs = []
    for place, (run, scores) in enumerate(zip(loaded, snapshots, strict=True)):
        folder, summary = run.folder, run.summary
        total = folder.info.task_count * folder.info.repeats
        metrics = dict(summary.metrics) if summary else {}
        if not _ran_alone(folder, scores):
            metrics.pop("latency_s", None)
        if (stored := metrics.get(DOLLARS)) and stored.value:  # it may have been put at another date's prices
            metrics[DOLLARS] = stored.model_copy(update=_estimate(scores, DOLLARS).model_dump(exclude={"n"}))
        early = summary.stopped_early if summary else None
        tags = list(scores.tagged)[:MOST_TAGS]
        cell = ComparedCell(
            label=labels[place],
            name=names[place] if names.count(names[place]) == 1 else folder.path.resolve().name,
            id=folder.info.id,
            folder=folder.path.resolve().name,
            status="finished" if scores.finished else early or "incomplete",
            stopped=summary.stopped if summary and early else "",
            tasks=summary.tasks if summary else TaskCounts(total=total, pending=total),
            settings={key: settings[place].get(key) for key in varied},
            metrics=metrics,
            failures=summary.failures if summary else {},
            by_tag={tag: _estimate(scores, quality, tag) for tag in tags} if quality else {},
            context_by_step=run.context_by_step,
            judge=folder.info.judge,
            correction=summary.correction if summary else None,
            self_checked=folder.info.self_checked,
            citation_warning=summary.citation_warning if summary else "",
        )
        runs.append(ComparedRun(cell, scores))
    return runs


def _choose_labels(paths: Sequence[Path]) -> list[str]:
    """Cells of one sweep keep the letters that they have in it."""
    home = paths[0].parent
    if (sweep := read_sweep(home)) and all(
        path.parent == home and path.name in sweep.labels for path in paths
    ):
        return [sweep.labels[path.name] for path in paths]
    return [make_label(place) for place in range(len(paths))]


def _ran_alone(folder: RunFolder, scores: Snapshot) -> bool:
    settings = folder.info.settings
    is_timed = ~np.isnan(scores.tallies("latency_s")[..., 0])
    return (
        scores.origin.settings.get("parallel.cells", 1) == 1
        and not (settings.get("reuse") or settings.get("replay"))
        and bool(is_timed.sum() >= _LEAST_TIMED * is_timed.size)
    )


def _estimate(scores: Snapshot, metric: str, tag: str | None = None) -> Estimate:
    ratio = scores.ratio(metric, tag)
    low, high = ratio.interval(is_rate=describe(metric).is_rate) or (None, None)
    return Estimate(value=ratio.value, low=low, high=high, n=ratio.tasks)


def _context_by_step(folder: RunFolder, scores: Snapshot) -> dict[int, float]:
    """Over evenly spaced tasks, for the steps that at least a quarter of them reached."""
    sample = list(islice(scores.task_ids, 0, None, -(-len(scores.task_ids) // _TRACES)))
    sizes: defaultdict[int, list[int]] = defaultdict(list)
    with folder.journal() as journal:
        for task_id in sample:
            largest: defaultdict[int, int] = defaultdict(int)
            for span in journal.read_raw_trace(task_id, 0):
                if span["kind"] == "model" and (step := span["step"]) and span["context_tokens"]:
                    largest[step] = max(largest[step], span["context_tokens"])
            for step, size in largest.items():
                sizes[step].append(size)
    return {step: fmean(sizes[step]) for step in sorted(sizes) if 4 * len(sizes[step]) >= len(sample)}
