"""How a run or sweep ends on the command line: its table, where to look next, and the exit code."""

import shlex
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path

from rich import box
from rich.table import Table

from leadline.eval.cli.progress import ProgressDisplay
from leadline.eval.cli.terminal import printable, say, show, show_json
from leadline.eval.runs.shared import Observer
from leadline.eval.scoring.catalogue import describe
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.records import SELF_CHECKED, Summary
from leadline.eval.store.sweep import read_sweep, runs_at

# Printed only where they are not zero.
_INCIDENTS = ("dangling_markers", "unretrieved_urls", "uncited_references", "retries", "invalid_tool_calls")


def run_and_report(work: Callable[[Observer], Path], as_json: bool) -> int:
    """`work` returns the folder of the run or sweep that it finished."""
    with ProgressDisplay() as display:
        try:
            path = work(display)
        except BaseException:
            if display.folders:
                folder = display.folders[0].path
                _say_how_to_resume(folder.parent if read_sweep(folder.parent) else folder)
            raise
    return report(path, as_json)


def report(path: Path, as_json: bool) -> int:
    folders = runs_at(path)
    summaries = [summary for folder in folders if (summary := folder.summary())]
    finished = len(summaries) == len(folders) and all(summary.status == "finished" for summary in summaries)
    if read_sweep(path):
        from leadline.eval.cli.compare import report_sweep

        report_sweep(path, as_json)
    elif as_json:
        show_json(summaries[0])
    else:
        show(metric_table(folders[0], summaries[0]), *_footnotes(summaries[0]))
        show(
            f"\nReports and verdicts: {path}\nTo audit them: leadline serve --runs {shlex.quote(str(path.parent))}"
        )
    if not finished:
        for reason in dict.fromkeys(summary.stopped for summary in summaries if summary.stopped):
            say(reason, style="red")
        _say_how_to_resume(path)
    return 0 if finished else 1


def _say_how_to_resume(path: Path) -> None:
    say(f"The run is incomplete. To finish it: leadline resume {shlex.quote(str(path))}")


def metric_table(folder: RunFolder, summary: Summary) -> Table:
    title = printable(f"{folder.info.name} on {folder.info.dataset}")
    table = Table("Metric", title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD)
    for heading in ("Value", "95% interval", "n", "Unscored"):
        table.add_column(heading, justify="right")
    for _, names in groupby(summary.metrics, lambda name: describe(name).layer):
        for name in names:
            estimate, metric = summary.metrics[name], describe(name)
            is_breakdown = metric.layer == "cost" and name not in ("tokens", "cost_usd")
            if ((name in _INCIDENTS or is_breakdown) and not estimate.value) or name == "list_cost_usd":
                continue
            interval = (
                "" if estimate.low is None else f"{metric.show(estimate.low)} to {metric.show(estimate.high)}"
            )
            unscored = f"{estimate.unscored:,}" if estimate.unscored and metric.unit != "usd" else ""
            table.add_row(printable(name), metric.show(estimate.value), interval, f"{estimate.n:,}", unscored)
        table.add_section()
    return table


def _footnotes(summary: Summary) -> Iterator[str]:
    tasks, usage = summary.tasks, summary.usage
    pending = f", {tasks.pending:,} not finished" if tasks.pending else ""
    yield f"Tasks: {tasks.total:,} in all, {tasks.ok:,} ok, {tasks.failed:,} failed, {tasks.lost:,} lost{pending}."
    if unusual := {stop: count for stop, count in summary.stops.items() if stop != "finished"}:
        yield f"Ended early: {_counted(unusual)}."
    if summary.failures:
        yield f"Failure types: {_counted(summary.failures)}."
    if summary.judged_without_criteria:
        yield f"{summary.judged_without_criteria:,} tasks have no criteria; one supported claim completes them."
    spent = (
        "an unknown sum (set model.price)"
        if usage.spent_usd is None
        else describe("cost_usd").show(usage.spent_usd)
    )
    estimated = f" and about {usage.estimated_tokens:,} unreported" if usage.estimated_tokens else ""
    calls = f"{usage.paid_calls:,} model calls for {usage.paid_tokens:,} tokens{estimated}"
    yield f"This run made {calls}, and spent {spent}."
    if usage.judge_calls:
        yield f"Of those, the judge made {usage.judge_calls:,} for {usage.judge_tokens:,} tokens."
    if judge := summary.judge:
        yield judge.caveat
    for name, method in summary.published.items():
        standing = {True: "comparable", False: "not comparable", None: "not known to be comparable"}
        yield (
            f"{name}: {method.prompts} prompts and {method.extraction} extraction; "
            f"{standing[method.comparable]} with the published figures."
        )
    if summary.self_checked:
        yield SELF_CHECKED


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())
