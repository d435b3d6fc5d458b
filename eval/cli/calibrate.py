"""leadline calibrate"""

import argparse
import asyncio
from pathlib import Path

from rich.progress import Progress
from rich.table import Column, Table

from leadline.agent.common.wording import pluralize
from leadline.eval.cli.overrides import add_overrides, build_settings
from leadline.eval.cli.terminal import add_json_flag, messages, print_status, show, show_json
from leadline.eval.runs.calibration.agreement import LABELS, NO_VERDICT
from leadline.eval.runs.calibration.measure import PLOT, CalibrationReport, calibrate
from leadline.eval.runs.launch import new_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "labels",
        type=Path,
        metavar="LABELS",
        help="labelled claims or answers, or a file of WiCE, ExpertQA or CiteCheck",
    )
    add_overrides(parser, "judge=lexical")
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to write the verdicts and the plot")
    add_json_flag(parser)


def main(arguments: argparse.Namespace) -> int:
    settings = build_settings(arguments.overrides)
    out = new_folder(arguments.out or settings.out, "calibration")
    with Progress(console=messages, transient=True, disable=not messages.is_terminal) as bar:
        line = bar.add_task("Judging", total=None)

        def advance(done: int, total: int) -> None:
            bar.update(line, completed=done, total=total)

        report = asyncio.run(calibrate(arguments.labels, settings, out, advance))
    if arguments.json:
        show_json(report)
    else:
        heading = (
            f"The {report.judge} judge on {report.labels}: {report.n:,} judged, {report.unscored:,} unscored."
        )
        show(heading, "", _figures(report), "", _confusion(report), "")
    for note in _notes(report):
        print_status(note)
    return 0 if report.n else 1


def _figures(report: CalibrationReport) -> Table:
    table = Table("supported against the rest", Column("value", justify="right"), "95% interval", box=None)
    for name, interval in report.intervals.items():
        cells = (
            (f"{getattr(report, name):.3f}", "{:.3f} to {:.3f}".format(*interval)) if interval else ("n/a",)
        )
        table.add_row(name.replace("_", " "), *cells)
    return table


def _confusion(report: CalibrationReport) -> Table:
    table = Table(
        "label \\ verdict", *(Column(name, justify="right") for name in (*LABELS, NO_VERDICT)), box=None
    )
    for label, counts in report.confusion.items():
        table.add_row(label, *(f"{count:,}" for count in counts.values()))
    return table


def _notes(report: CalibrationReport) -> list[str]:
    spent = "" if report.spent_usd is None else f", ${report.spent_usd:.4f}"
    skipped = pluralize(report.skipped, "claim was", "claims were")
    notes = {
        f"{skipped} skipped for want of evidence text or a label.": report.skipped,
        f"This judge was fitted on {report.fitted_on:,} of these claims, so the figures flatter it. "
        "docs/judges.md has figures on unseen claims.": report.fitted_on,
        "No row got a verdict. The reasons are in calibration-verdicts.jsonl.": not report.n,
        f"The judge's calls in this folder took {report.paid_tokens:,} tokens{spent}.": report.paid_tokens,
        f"The verdicts and {PLOT} are in {report.out}": True,
    }
    return [note for note, applies in notes.items() if applies]
