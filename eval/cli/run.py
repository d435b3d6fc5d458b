"""leadline run"""

import argparse
from pathlib import Path

import yaml

from leadline.eval import api
from leadline.eval.cli.outcome import run_and_report
from leadline.eval.cli.overrides import add_overrides, cells_from, experiment_in
from leadline.eval.cli.terminal import add_json_flag, show
from leadline.eval.runs.shared import Observer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_overrides(parser)
    parser.add_argument(
        "-m", "--multirun", action="store_true", help="sweep: run every combination of KEY=A,B"
    )
    parser.add_argument("--show", action="store_true", help="print every setting and run nothing")
    add_json_flag(parser)


def main(arguments: argparse.Namespace) -> int:
    cells = cells_from(arguments.overrides, sweep=arguments.multirun)
    if arguments.show:
        show(
            yaml.safe_dump_all(
                [cell.settings.stored() for cell in cells], sort_keys=False, allow_unicode=True
            )
        )
        return 0

    def work(observer: Observer) -> Path:
        if len(cells) == 1 and not arguments.multirun:
            return api.run(cells[0], observer=observer).path
        name = Path(experiment_in(arguments.overrides) or "sweep").stem
        return api.sweep(cells, name, observer=observer)[0].path.parent

    return run_and_report(work, arguments.json)
