"""leadline history"""

import argparse
from pathlib import Path

from rich.console import Group
from rich.text import Text

from leadline.agent.common.wording import pluralize
from leadline.agent.errors import InputError
from leadline.eval.analysis.compare.terminal_table import FittedTable
from leadline.eval.analysis.plots.history import FORMATS, plot_history
from leadline.eval.cli.log import tracking_changes
from leadline.eval.cli.overrides import add_overrides
from leadline.eval.cli.terminal import add_json_flag, print_status, printable, show, show_json
from leadline.eval.scoring.catalogue import describe
from leadline.eval.tracking.backfill import parse_tracking
from leadline.eval.tracking.history import History, Point, Series, read_history


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_overrides(parser, "tracking.uri=http://localhost:5000")
    parser.add_argument(
        "--metric",
        action="append",
        default=[],
        metavar="NAME",
        help="a metric to show; repeat it, or use commas",
    )
    parser.add_argument("--last", type=int, default=30, metavar="N", help="how many commits to show (30)")
    parser.add_argument(
        "--out", type=Path, default=Path("history.png"), metavar="FILE", help="the plot (history.png)"
    )
    add_json_flag(parser)


def main(arguments: argparse.Namespace) -> int:
    if arguments.out.suffix.lower() not in FORMATS:
        raise InputError(f"--out must end in one of {', '.join(FORMATS)}.")
    if arguments.last < 1:
        raise InputError("--last must be at least 1.")
    metrics = [name for given in arguments.metric for name in given.split(",")]
    history = read_history(parse_tracking(tracking_changes(arguments.overrides)), metrics, arguments.last)
    plot_history(history, arguments.out)
    if arguments.json:
        show_json(history.model_dump() | {"plot": arguments.out})
    else:
        show(
            *(_table(history, series) for series in history.series),
            f"Plot with 95% intervals: {arguments.out}",
        )
    if history.runs_without_commit:
        print_status(
            f"Not shown: {pluralize(history.runs_without_commit, 'run')} made outside a git checkout."
        )
    return 0


def _table(history: History, series: Series) -> Group:
    rows = []
    for point in series.points:
        commit = printable(point.commit[:7]) + (" (edited)" if point.dirty else "")
        rows.append([commit, *(_cell(point, name) for name in history.metrics)])
    table = FittedTable(("Commit", *map(printable, history.metrics)), rows)
    return Group(Text(printable(series.label), style="bold"), table, Text())


def _cell(point: Point, name: str) -> str:
    estimate = point.metrics.get(name)
    return describe(name).show(estimate.value if estimate else None)
