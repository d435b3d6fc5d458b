"""Estimates what a run or sweep would spend, by running a sample of its tasks."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from leadline.agent.errors import InputError, LeadlineError
from leadline.eval.config.settings import Tracking
from leadline.eval.data.task import TaskSet
from leadline.eval.runs.batch import Batch
from leadline.eval.runs.launch import run_cells
from leadline.eval.runs.run import Cell
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.sweep import runs_at


@dataclass(frozen=True)
class CellForecast:
    name: str
    tasks: int  # with repeats
    tokens: float
    usd: float | None
    low_usd: float | None
    high_usd: float | None


@dataclass(frozen=True)
class Forecast:
    cells: Sequence[CellForecast]
    tokens: float
    usd: float | None
    sample: Path
    sample_usd: float | None


async def forecast(batch: Batch, cells: Sequence[Cell], sample: int) -> Forecast:
    if sample < 2:
        raise InputError("A sample needs at least 2 tasks, or it shows nothing of how their costs vary.")
    sets = [cell.settings.dataset.built.load(cell.settings.seed) for cell in cells]
    samples = [_sample_tasks(tasks, sample) for tasks in sets]
    quiet = {"out": None, "repeats": 1, "tracking": Tracking()}
    trials = [replace(cell, settings=cell.settings.model_copy(update=quiet)) for cell in cells]
    path = await run_cells(batch, trials, "dry-run", samples)

    runs = runs_at(path)
    sizes = [len(tasks.tasks) * cell.settings.repeats for tasks, cell in zip(sets, cells, strict=True)]
    expected = [_extrapolate(run, size) for run, size in zip(runs, sizes, strict=True)]
    spent = [summary.usage.spent_usd for run in runs if (summary := run.summary())]
    return Forecast(
        expected,
        sum(cell.tokens for cell in expected),
        _sum([cell.usd for cell in expected]),
        path,
        _sum(spent),
    )


def _sample_tasks(tasks: TaskSet, count: int) -> TaskSet:
    return replace(tasks, tasks=tuple(random.Random(0).sample(tasks.tasks, min(count, len(tasks.tasks)))))


def _extrapolate(run: RunFolder, size: int) -> CellForecast:
    """Scale what the cell paid, which leaves out the calls that it shares with earlier cells."""
    summary = run.summary()
    if summary is None or summary.status != "finished":
        raise LeadlineError(
            f"The sample did not finish, so it gives no estimate. {summary.stopped if summary else ''}"
        )
    usage, scale = summary.usage, size / summary.tasks.total
    usd = None if usage.spent_usd is None else usage.spent_usd * scale
    low = high = None
    cost = summary.metrics.get("cost_usd")
    if usd and cost and cost.value and cost.low is not None and cost.high is not None:
        low, high = usd * cost.low / cost.value, usd * cost.high / cost.value
    return CellForecast(
        run.info.name, size, (usage.paid_tokens + usage.estimated_tokens) * scale, usd, low, high
    )


def _sum(amounts: Sequence[float | None]) -> float | None:
    return None if None in amounts else sum(amount or 0.0 for amount in amounts)
