"""leadline promote"""

import argparse
import shlex
from pathlib import Path

from leadline.eval.cli.terminal import say
from leadline.eval.gate.actions import promote
from leadline.eval.gate.baseline import IN_MLFLOW


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a finished run's folder")
    parser.add_argument("--to", type=Path, metavar="FILE", help="write a small baseline file, to commit")
    parser.add_argument("--name", help="store the baseline in MLflow under this name")
    parser.add_argument("--tracking-uri", metavar="URI", help="the MLflow to store it in")


def main(arguments: argparse.Namespace) -> int:
    promote(arguments.run, arguments.to, name=arguments.name, tracking_uri=arguments.tracking_uri)
    baseline = str(arguments.to or IN_MLFLOW + arguments.name)
    say(f"Promoted. To hold a run against it: leadline gate {shlex.quote(baseline)} RUN")
    return 0
