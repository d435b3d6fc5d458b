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
        "sources", type=Path, nargs="+", metavar="RUN", help="a run, a sweep or a failure log"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the set to make or add to")
    parser.add_argument("--limit", type=int, metavar="N", help="the most failures in the set, anchors apart")
    parser.add_argument("--corpus", metavar="PATH", help="the pages of a log, or of a run made elsewhere")
    add_json_flag(parser)


def main(arguments: argparse.Namespace) -> int:
    mined = mine(arguments.sources, arguments.out, limit=arguments.limit, corpus=arguments.corpus)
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
