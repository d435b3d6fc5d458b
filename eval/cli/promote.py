"""leadline promote"""

import argparse
import shlex
from pathlib import Path

from leadline.eval.analysis.gate.actions import promote
from leadline.eval.analysis.gate.baseline import IN_MLFLOW
from leadline.eval.cli.terminal import print_status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a finished run's folder")
    parser.add_argument("--to", type=Path, metavar="FILE", help="write a small baseline file, to commit")
    parser.add_argument("--name", help="store the baseline in MLflow under this name")
    parser.add_argument("--tracking-uri", metavar="URI", help="the MLflow to store it in")


def main(arguments: argparse.Namespace) -> int:
    promote(arguments.run, arguments.to, name=arguments.name, tracking_uri=arguments.tracking_uri)
    baseline = str(arguments.to or IN_MLFLOW + arguments.name)
    print_status(f"Promoted. To hold a run against it: leadline gate {shlex.quote(baseline)} RUN")
    return 0
