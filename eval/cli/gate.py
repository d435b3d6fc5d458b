"""leadline gate"""

import argparse
from pathlib import Path

from leadline.eval.analysis.compare.document import as_markdown, for_terminal
from leadline.eval.analysis.gate.actions import run_gate
from leadline.eval.analysis.gate.report import as_junit, verdict_blocks
from leadline.eval.cli.terminal import add_json_flag, show, show_json
from leadline.eval.store.files import write_output
from leadline.eval.store.folder import RunFolder
from leadline.eval.tracking.baselines import record_verdict


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits 0 for no regression, 1 for a regression, and 2 where it cannot tell."
    parser.add_argument("baseline", metavar="BASELINE", help="a run folder, a baseline file, or mlflow:NAME")
    parser.add_argument("candidate", metavar="CANDIDATE", help="a run folder")
    parser.add_argument(
        "--policy", type=Path, metavar="FILE", help="metrics, tolerances, floors and must-pass tasks"
    )
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="write the verdict for a pull request")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="write the verdict as JUnit XML")
    parser.add_argument("--tracking-uri", metavar="URI", help="the MLflow that holds mlflow:NAME")
    add_json_flag(parser)


def main(arguments: argparse.Namespace) -> int:
    verdict = run_gate(
        arguments.baseline, arguments.candidate, arguments.policy, tracking_uri=arguments.tracking_uri
    )
    blocks = list(verdict_blocks(verdict))
    if arguments.json:
        show_json(verdict)
    else:
        show(*for_terminal(blocks))
    if arguments.markdown:
        write_output(arguments.markdown, as_markdown(blocks).encode())
    if arguments.junit:
        write_output(arguments.junit, as_junit(verdict))
    if (candidate := Path(arguments.candidate).expanduser()).is_dir():
        record_verdict(RunFolder(candidate), verdict.model_dump(mode="json"), as_markdown(blocks))
    return verdict.exit_code
