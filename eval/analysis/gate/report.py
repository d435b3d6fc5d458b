"""A verdict for people, and as JUnit XML for a CI system."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from xml.etree import ElementTree

from leadline.agent.common.wording import pluralize
from leadline.eval.analysis.compare.difference import Difference, format_size
from leadline.eval.analysis.compare.document import Block, Bullets, Diff, Grid, Heading, flatten_lines
from leadline.eval.analysis.gate.verdict import GateResult, GuardedMetric, RunName

_TITLES = {"pass": "Pass: no regression found", "regression": "Regression", "cannot_tell": "Cannot tell"}
_COLUMNS = ("Baseline", "Candidate", "Change", "95% interval", "Tasks")
_MOST_TASKS, _MOST_CHANGES, _MOST_DIFF_LINES = 10, 25, 40


def verdict_blocks(verdict: GateResult) -> Iterator[Block]:
    yield Heading(_TITLES[verdict.status])
    yield f"Baseline: {_run(verdict.baseline)}. Candidate: {_run(verdict.candidate)}."
    if verdict.reasons:
        yield Bullets([reason.text for reason in verdict.reasons])
    if verdict.tasks_needed:
        yield f"If the results hold, about {verdict.tasks_needed:,} tasks would do."
    yield from verdict.unseen
    if verdict.causes:
        yield from (Heading("Where to look"), Bullets(verdict.causes))
    if verdict.metrics:
        yield Heading("Guarded metrics")
        rows = [[m.metric, _mark(m), *_cells(m), m.p_shown(), _visible(m)] for m in verdict.metrics]
        yield Grid(("Metric", "", *_COLUMNS, "p", "Could see"), rows, labels=2)
        yield (
            'p is one-sided, and corrected for the number of metrics. "Could see" is the smallest loss '
            "that this gate would catch four times in five; a pass says little of smaller ones."
        )
    if verdict.changed:
        rows = [[change.what, change.before, change.after] for change in verdict.changed]
        yield from _list_rows("What changed", ("", "Baseline", "Candidate"), rows, _MOST_CHANGES)
    for change in verdict.changed_templates:
        lines = change.diff.split("\n")
        cut = f" ({_MOST_DIFF_LINES} of {len(lines):,} lines; --json has all)" * (
            len(lines) > _MOST_DIFF_LINES
        )
        yield from (Heading(f"Changed template: {change.template}{cut}"), Diff(lines[:_MOST_DIFF_LINES]))
    if verdict.also_moved:
        yield Heading("Also moved (not guarded)")
        yield Grid(
            ("Metric", *_COLUMNS, "p"), [[m.metric, *_cells(m), m.p_shown()] for m in verdict.also_moved]
        )
    if any(row.change for row in verdict.by_tag):
        yield from (Heading("Change by tag (not tested)"), _tag_grid(verdict))
    if verdict.worse_tasks:
        rows = [[task.task_id, task.failure, "; ".join(task.changes[:3])] for task in verdict.worse_tasks]
        yield from _list_rows("Tasks that got worse", ("Task", "Failure", "Change"), rows, _MOST_TASKS)
    if verdict.notes:
        yield from (Heading("Notes"), Bullets(verdict.notes))


def _run(run: RunName) -> str:
    repeats = f", {run.repeats} repeats" if run.repeats > 1 else ""
    return f"{run.name} ({run.id[:8]}, {pluralize(run.tasks, 'task')}{repeats})"


def _cells(moved: Difference) -> list[str]:
    return [*moved.values_shown(), moved.change_shown(), moved.interval_shown(), f"{moved.tasks:,}"]


def _mark(metric: GuardedMetric) -> str:
    return "WORSE" if metric.regressed else "unproven" if metric.loss > metric.tolerance * (1 + 1e-9) else ""


def _visible(metric: GuardedMetric) -> str:
    return (
        "nothing" if metric.smallest_visible is None else format_size(metric.metric, metric.smallest_visible)
    )


def _list_rows(title: str, headings: Sequence[str], rows: list[list[str]], most: int) -> Iterator[Block]:
    yield Heading(title if len(rows) <= most else f"{title} ({most} of {len(rows):,}; --json has all)")
    yield Grid(headings, rows[:most], labels=len(headings))


def _tag_grid(verdict: GateResult) -> Grid:
    names, rows = [metric.metric for metric in verdict.metrics], []
    for tag, group in groupby(verdict.by_tag, lambda row: row.tag):
        found = {row.metric: row for row in group}
        changes = (found[name].change_shown() if name in found else "-" for name in names)
        rows.append([tag, f"{max(row.tasks for row in found.values()):,}", *changes])
    return Grid(("Tag", "Tasks", *names), rows)


def as_junit(verdict: GateResult) -> bytes:
    """One case for each metric and each broken rule. "Cannot tell" is an error, not a failure."""
    metrics = {metric.metric: metric for metric in verdict.metrics}
    suite = ElementTree.Element("testsuite", name="leadline gate")
    for check in dict.fromkeys([*metrics, *(reason.check for reason in verdict.reasons)]):
        case = ElementTree.SubElement(suite, "testcase", classname="leadline.gate", name=flatten_lines(check))
        if reasons := [reason for reason in verdict.reasons if reason.check == check]:
            text = flatten_lines(" ".join(reason.text for reason in reasons))
            kind = "failure" if any(reason.outcome == "regression" for reason in reasons) else "error"
            ElementTree.SubElement(case, kind, message=text).text = "\n".join(
                [text, *map(flatten_lines, verdict.causes)]
            )
        if check in metrics:
            cells = zip(_COLUMNS, _cells(metrics[check]), strict=True)
            ElementTree.SubElement(case, "system-out").text = "; ".join(
                f"{key}: {cell}" for key, cell in cells
            )
    for count, path in (("tests", "testcase"), ("failures", "*/failure"), ("errors", "*/error")):
        suite.set(count, str(len(suite.findall(path))))
    if verdict.unseen:
        ElementTree.SubElement(suite, "system-out").text = "\n".join(map(flatten_lines, verdict.unseen))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"
