"""leadline mine"""

import argparse
import shlex
from pathlib import Path

from leadline.agent.common.wording import shorten
from leadline.eval.analysis.compare.terminal_table import FittedTable
from leadline.eval.analysis.failures.mining import MiningResult, mine
from leadline.eval.cli.terminal import add_json_flag, print_status, printable, show, show_json

_ROWS_SHOWN = 20
_LONGEST_CELL = 45
_STEADINESS = {False: "steady", True: "flaky", None: "once"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a run, a sweep, a log of failures or feedback, a file of traces, or an MLflow tracking URI",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the set to make or add to")
    parser.add_argument("--limit", type=int, metavar="N", help="the most failures in the set, anchors apart")
    parser.add_argument("--corpus", metavar="PATH", help="the pages of a log, or of a run made elsewhere")
    parser.add_argument("--rating", metavar="NAME", help="the column or feedback that holds the ratings")
    parser.add_argument(
        "--bad", metavar="VALUES", help="the bad ratings, such as 1,2 or '<0.5'; or all, for every row"
    )
    parser.add_argument(
        "--keep", action="append", default=[], metavar="COLUMN", help="a log's column to copy too"
    )
    parser.add_argument("--experiment", metavar="NAME", help="the one MLflow experiment to read")
    add_json_flag(parser)


def main(arguments: argparse.Namespace) -> int:
    options = {
        name: getattr(arguments, name) for name in ("limit", "corpus", "rating", "bad", "keep", "experiment")
    }
    mined = mine(arguments.sources, arguments.out, **options)
    for note in mined.notes:
        print_status(note)
    if mined.not_bad or mined.unrated:
        print_status(f"Left out: {mined.not_bad:,} rated and not bad, {mined.unrated:,} with no rating.")
    for warning in mined.warnings:
        print_status(warning, style="yellow")
    if arguments.json:
        show_json(mined)
    elif mined.total:
        show(*([_table(mined)] if mined.types else []), *_totals(mined))
    else:
        show("There are no failures to mine.")
    return 0


def _table(mined: MiningResult) -> FittedTable:
    failures = [(task.id, task.failure) for task in mined.added if task.failure]
    headings, rows = ("task", "type", "step", "seen", "expected", "actual"), []
    for task_id, failure in failures[:_ROWS_SHOWN]:
        step = "-" if failure.step is None else str(failure.step)
        texts = (shorten(text, _LONGEST_CELL) for text in (failure.expected, failure.actual))
        rows.append(list(map(printable, (task_id, failure.type, step, _STEADINESS[failure.flaky], *texts))))
    if len(failures) > _ROWS_SHOWN:
        rows.append([f"and {len(failures) - _ROWS_SHOWN} more", *[""] * (len(headings) - 1)])
    return FittedTable(headings, rows, labels=len(headings))


def _totals(mined: MiningResult) -> list[str]:
    types = ", ".join(f"{kind} {count}" for kind, count in mined.types.items())
    skipped = {
        "already in the set": mined.already_there,
        "deleted or reworded there": mined.deleted,
        "over the limit": mined.over_limit,
    }
    left = ", ".join(f"{count} {why}" for why, count in skipped.items() if count)
    return [
        f"Added: failures {sum(mined.types.values())}{f' ({types})' if types else ''}, "
        f"anchors {mined.anchors}, pages {mined.pages}. Tasks in the set: {mined.total}.",
        *([f"Failures left out: {left}."] if left else []),
        "Record a fresh baseline, adding your model, agent and judge:",
        f"  leadline run dataset=file {shlex.quote(f'dataset.path={mined.out}')}",
    ]
