"""leadline resume"""

import argparse
from pathlib import Path

from leadline.eval import api
from leadline.eval.cli.compose.launcher import split_cluster
from leadline.eval.cli.outcome import run_and_report
from leadline.eval.cli.overrides import add_overrides, parse_changes
from leadline.eval.cli.terminal import add_json_flag
from leadline.eval.runs.shared import Observer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="the folder of a run or sweep")
    add_overrides(parser, "budget_usd=20")
    parser.add_argument("--trust", action="store_true", help="follow the settings of a run made elsewhere")
    add_json_flag(parser)


def main(arguments: argparse.Namespace) -> int:
    cluster, overrides = split_cluster(arguments.overrides)
    resume = cluster.resume if cluster else api.resume

    def work(observer: Observer) -> Path:
        resume(arguments.run, parse_changes(overrides), trust=arguments.trust, observer=observer)
        return Path(arguments.run)

    return run_and_report(work, arguments.json)
