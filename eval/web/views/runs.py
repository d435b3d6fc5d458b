"""The list of runs, and one run's tasks, metrics and settings."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Any, get_args

from leadline.eval.config.flat import flatten
from leadline.eval.scoring.catalogue import describe, in_order
from leadline.eval.tracking.address import Link
from leadline.eval.web.rendering import View
from leadline.eval.web.run_index import IndexedRun, RunIndex, Status
from leadline.eval.web.task_index import HEADLINES, SHOWN, TaskEntry, entries
from leadline.eval.web.views.listing import Query, list_rows

RUNS_A_PAGE, TASKS_A_PAGE = 100, 50
_COSTS = ("tokens", "cost_usd")
_RUN_COLUMNS: dict[str, Callable[[IndexedRun], Any]] = {
    "name": lambda run: run.info.name.casefold(),
    "created": lambda run: run.info.created.timestamp(),
    "tasks": lambda run: run.total,
    **{name: partial(IndexedRun.value, metric=name) for name in (*HEADLINES, *_COSTS)},
}


def _value_at(place: int, entry: TaskEntry) -> float | None:
    return entry.values[place]


_TASK_COLUMNS: dict[str, Callable[[TaskEntry], Any]] = {
    "task": lambda entry: entry.task_id,
    **{name: partial(_value_at, place) for place, name in enumerate(SHOWN)},
}


def run_list(run_index: RunIndex, query: Query) -> View:
    runs, problems = run_index.runs()
    found = [
        run
        for run in runs
        if query.finds(run.key, run.info.name, run.info.dataset, *run.setup, *run.info.overrides)
        and (not query.show or query.show == run.status)
    ]
    listing = list_rows(found, query, _RUN_COLUMNS, RUNS_A_PAGE)
    values = {"listing": listing, "count": len(runs), "problems": problems, "root": run_index.root}
    return View("runs", "Runs", values | describe_table(listing.rows, runs) | {"statuses": get_args(Status)})


def describe_table(rows: Sequence[IndexedRun], among: Sequence[IndexedRun]) -> dict[str, Any]:
    """The columns that any row has a value for, and the overrides that tell each from others of its name."""
    namesakes = defaultdict(list)
    for run in among:
        namesakes[run.info.name].append(set(run.info.overrides))
    shared = {name: set.intersection(*typed) for name, typed in namesakes.items()}

    def list_own_overrides(run: IndexedRun) -> list[str]:
        shown = shared[run.info.name] | set(run.info.name.split())
        return [typed for typed in run.info.overrides if typed not in shown and not typed.startswith("out=")]

    measured = [name for name in (*HEADLINES, *_COSTS) if any(run.value(name) is not None for run in rows)]
    return {"columns": measured, "overrides": {run.key: list_own_overrides(run) for run in rows}}


def overview(run: IndexedRun, query: Query, size: int = TASKS_A_PAGE) -> View:
    found = [
        entry
        for entry in entries(run)
        if (not query.show or query.show in (entry.status, entry.failure))
        and (not query.q or query.finds(entry.task_id, entry.question, *entry.tags))
    ]
    cost = "cost_usd" if run.value("cost_usd") else "tokens"
    headlines = [name for name in HEADLINES if run.summary and name in run.summary.metrics]
    measured = run.summary.metrics if run.summary else (*HEADLINES[:3], "steps", "tokens")
    return _tab(
        run,
        "run",
        listing=list_rows(found, query, _TASK_COLUMNS, size),
        columns={name: place for place, name in enumerate(SHOWN) if name in measured},
        headlines=[*headlines, *([cost] if run.value(cost) is not None else [])],
    )


def metrics_page(run: IndexedRun, plots: str | None = None) -> View:
    """`plots` is their HTML. Without it, the page fetches them once it is shown."""
    return _tab(run, "metrics", layers=by_layer(run), plots=plots)


def settings(run: IndexedRun) -> View:
    values = {key: value for key, value in flatten(run.info.settings).items() if value not in (None, [])}
    return _tab(run, "settings", settings=values)


def by_layer(*runs: IndexedRun) -> dict[str, list[str]]:
    """The metrics that any of the runs has a value for, or could not score."""
    names = {
        name
        for run in runs
        for name, estimate in (run.summary.metrics if run.summary else {}).items()
        if estimate.value is not None or (estimate.unscored and "/" not in name)
    }
    return {
        layer: list(group) for layer, group in groupby(in_order(names), lambda name: describe(name).layer)
    }


def _tab(run: IndexedRun, template: str, **values: object) -> View:
    return View(template, run.info.name, {"run": run, "mlflow": Link.read(run.folder.path), **values})
