"""leadline export"""

import argparse
from pathlib import Path

from leadline.agent.common.wording import pluralize
from leadline.eval.cli.terminal import add_json_flag, print_status, show_json
from leadline.eval.reports.export.rows import benchmark_rows, corpus_rows
from leadline.eval.reports.export.sft import QualityBar, conversations
from leadline.eval.reports.export.table import csv_lines
from leadline.eval.reports.export.writer import check_destination, write_chunks, write_rows
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.sweep import runs_at


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="the folder of a run or sweep")
    parser.add_argument(
        "--format",
        required=True,
        choices=("drb", "sft", "csv", "corpus", "html"),
        help="drb: for DeepResearch Bench; sft: chats to train on; csv: scores; corpus: the pages read; "
        "html: the web app's views in one file",
    )
    parser.add_argument("--out", required=True, type=Path, metavar="FILE")
    parser.add_argument("--repeat", type=int, default=0, metavar="N", help="drb: which repeat, from 0")
    for name, least in (("accuracy", QualityBar.accuracy), ("recall", QualityBar.recall)):
        parser.add_argument(
            f"--min-{name}",
            type=float,
            default=least,
            metavar="SHARE",
            help=f"sft: the least citation {name} ({least})",
        )
    add_json_flag(parser)


def main(arguments: argparse.Namespace) -> int:
    rows = _export(arguments)
    if arguments.json:
        show_json({"out": arguments.out, "format": arguments.format, "rows": rows})
    else:
        print_status(
            f"Wrote {pluralize(rows, 'view' if arguments.format == 'html' else 'row')} to {arguments.out}."
        )
    return 0


def _export(arguments: argparse.Namespace) -> int:
    """Return the number of rows or views written."""
    run, out = arguments.run.expanduser(), arguments.out.expanduser()
    check_destination(out)
    for folder in runs_at(run):
        folder.check_shareable()
    match arguments.format:
        case "csv":
            return write_chunks(out, csv_lines(runs_at(run))) - 1  # without the header
        case "html":
            from leadline.eval.web.share import saved_html

            return write_chunks(out, saved_html(run)) - 2  # without its opening and end
        case "drb":
            return write_rows(out, benchmark_rows(RunFolder.open(run), arguments.repeat))
        case "sft":
            bar = QualityBar(arguments.min_accuracy, arguments.min_recall)
            return write_rows(out, conversations(runs_at(run), bar))
        case _:
            return write_rows(out, corpus_rows(runs_at(run)))
