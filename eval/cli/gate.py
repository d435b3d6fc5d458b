"""leadline gate"""

import argparse
from pathlib import Path

from leadline.eval.analysis.compare.document import as_markdown, for_terminal
from leadline.eval.analysis.gate.actions import run_gate
from leadline.eval.analysis.gate.report import as_junit, verdict_blocks
from leadline.eval.analysis.gate.verdict import GateResult
from leadline.eval.cli.terminal import add_gate_options, add_json_flag, show, show_json
from leadline.eval.store.files import write_output
from leadline.eval.store.folder import RunFolder
from leadline.eval.tracking.baselines import record_verdict


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits 0 for no regression, 1 for a regression, and 2 where it cannot tell."
    parser.add_argument("baseline", metavar="BASELINE", help="a run folder, a baseline file, or mlflow:NAME")
    parser.add_argument("candidate", metavar="CANDIDATE", help="a run folder")
    add_gate_options(parser)
    parser.add_argument("--tracking-uri", metavar="URI", help="the MLflow that holds mlflow:NAME")
    add_json_flag(parser)


def main(arguments: argparse.Namespace) -> int:
    verdict = run_gate(
        arguments.baseline, arguments.candidate, arguments.policy, tracking_uri=arguments.tracking_uri
    )
    show_verdict(verdict, arguments)
    if (candidate := Path(arguments.candidate).expanduser()).is_dir():
        track_verdict(verdict, candidate)
    return verdict.exit_code


def show_verdict(verdict: GateResult, arguments: argparse.Namespace) -> None:
    blocks = list(verdict_blocks(verdict))
    if arguments.json:
        show_json(verdict)
    else:
        show(*for_terminal(blocks))
    if arguments.markdown:
        write_output(arguments.markdown, as_markdown(blocks).encode())
    if arguments.junit:
        write_output(arguments.junit, as_junit(verdict))


def track_verdict(verdict: GateResult, candidate: Path) -> None:
    record_verdict(
        RunFolder(candidate), verdict.model_dump(mode="json"), as_markdown(verdict_blocks(verdict))
    )
