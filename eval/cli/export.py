"""leadline export"""

import argparse
from pathlib import Path
from typing import get_args

from leadline.agent.plurals import counted
from leadline.eval.cli.terminal import add_json_flag, say, show_json
from leadline.eval.export.sft import Standard
from leadline.eval.export.writer import Format, export


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="the folder of a run or sweep")
    parser.add_argument(
        "--format",
        required=True,
        choices=get_args(Format),
        help="drb: for DeepResearch Bench; sft: chats to train on; csv: scores; corpus: the pages read; "
        "html: the web app's views in one file",
    )
    parser.add_argument("--out", required=True, type=Path, metavar="FILE")
    parser.add_argument("--repeat", type=int, default=0, metavar="N", help="drb: which repeat, from 0")
    for name, least in (("accuracy", Standard.accuracy), ("recall", Standard.recall)):
        parser.add_argument(
            f"--min-{name}",
            type=float,
            default=least,
            metavar="SHARE",
            help=f"sft: the least citation {name} ({least})",
        )
    add_json_flag(parser)


def main(arguments: argparse.Namespace) -> int:
    standard = Standard(arguments.min_accuracy, arguments.min_recall)
    rows = export(arguments.run, arguments.format, arguments.out, repeat=arguments.repeat, standard=standard)
    if arguments.json:
        show_json({"out": arguments.out, "format": arguments.format, "rows": rows})
    else:
        say(f"Wrote {counted(rows, 'view' if arguments.format == 'html' else 'row')} to {arguments.out}.")
    return 0
