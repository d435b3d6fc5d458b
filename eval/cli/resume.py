"""leadline resume"""

import argparse
from pathlib import Path

from leadline.eval.cli.outcome import open_batch, report
from leadline.eval.cli.overrides import add_overrides, parse_changes, split_cluster
from leadline.eval.cli.terminal import add_json_flag
from leadline.eval.runs.resume import resume_runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="the folder of a run or sweep")
    add_overrides(parser, "budget_usd=20")
    parser.add_argument("--trust", action="store_true", help="follow the settings of a run made elsewhere")
    add_json_flag(parser)


def main(arguments: argparse.Namespace) -> int:
    cluster, overrides = split_cluster(arguments.overrides)
    resume = cluster.resume_runs if cluster else resume_runs
    with open_batch() as batch:
        batch.wait(resume(batch, arguments.run, parse_changes(overrides), trust=arguments.trust))
        return report(arguments.run, arguments.json)
