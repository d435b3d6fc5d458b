"""The list of runs, and one run's tasks, metrics and settings."""

from collections.abc import Callable
from functools import partial
from itertools import groupby
from typing import Any

from leadline.eval.config.flat import flattened
from leadline.eval.scoring.catalogue import describe, in_order
from leadline.eval.tracking.address import Link
from leadline.eval.web.rendering import View
from leadline.eval.web.shelf import Run, Shelf
from leadline.eval.web.task_index import SHOWN, Entry, entries
from leadline.eval.web.views.listing import Query, listed

RUNS_A_PAGE, TASKS_A_PAGE = 100, 50
_HEADLINES = ("task_completion", "citation_accuracy", "citation_recall", "race/overall", "fact/valid_rate")
_RUN_COLUMNS: dict[str, Callable[[Run], Any]] = {
    "name": lambda run: run.info.name.casefold(),
    "created": lambda run: run.info.created.timestamp(),
    "tasks": lambda run: run.total,
    **{name: partial(Run.value, metric=name) for name in (*_HEADLINES, "tokens", "cost_usd")},
}


def _value_at(place: int, entry: Entry) -> float | None:
    return entry.values[place]


_TASK_COLUMNS: dict[str, Callable[[Entry], Any]] = {
    "task": lambda entry: entry.task_id,
    **{name: partial(_value_at, place) for place, name in enumerate(SHOWN)},
}


def run_list(shelf: Shelf, query: Query) -> View:
    runs, problems = shelf.runs()
    found = [
        run
        for run in runs
        if query.show in ("", run.status)
        and query.finds(run.key, run.info.name, run.info.dataset, *run.info.overrides)
    ]
    listing = listed(found, query, _RUN_COLUMNS, RUNS_A_PAGE)
    return View(
        "runs", "Runs", {"listing": listing, "count": len(runs), "problems": problems, "root": shelf.root}
    )


def overview(run: Run, query: Query, size: int = TASKS_A_PAGE) -> View:
    found = [
        entry
        for entry in entries(run)
        if (not query.show or query.show in (entry.status, entry.failure))
        and (not query.q or query.finds(entry.task_id, entry.question, *entry.tags))
    ]
    cost = "cost_usd" if run.value("cost_usd") else "tokens"
    headlines = [name for name in _HEADLINES if run.summary and name in run.summary.metrics][:3]
    return _tab(
        run,
        "run",
        listing=listed(found, query, _TASK_COLUMNS, size),
        columns=SHOWN,
        headlines=[*headlines, *([cost] if run.value(cost) is not None else [])],
    )


def metrics(run: Run, plots: str | None = None) -> View:
    """`plots` is their HTML. Without it, the page fetches them once it is shown."""
    return _tab(run, "metrics", layers=by_layer(run), plots=plots)


def settings(run: Run) -> View:
    values = {key: value for key, value in flattened(run.info.settings).items() if value not in (None, [])}
    return _tab(run, "settings", settings=values)


def by_layer(*runs: Run) -> dict[str, list[str]]:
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


def _tab(run: Run, template: str, **values: object) -> View:
    return View(template, run.info.name, {"run": run, "mlflow": Link.read(run.folder.path), **values})
