"""leadline score"""

import argparse
from pathlib import Path

from leadline.eval.cli.compose.cells import build_cells
from leadline.eval.cli.outcome import open_batch, report
from leadline.eval.cli.overrides import add_overrides
from leadline.eval.cli.terminal import add_json_flag, refuse
from leadline.eval.config.settings import Settings
from leadline.eval.runs.run import Cell
from leadline.eval.runs.score import score_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        type=Path,
        metavar="PATH",
        help="a run or sweep, a file or folder of reports, or DeepResearch Bench's results",
    )
    add_overrides(parser, "judge=llm judge.model=openai scorers=[fact]")
    add_json_flag(parser)


def main(arguments: argparse.Namespace) -> int:
    cell, *more = build_cells(arguments.overrides, sweep=False)
    if more:
        refuse("that experiment is a sweep, and scoring takes one set of settings")
    # Hydra fills in every group, but a default data set or search must not pass for the user's choice.
    typed = {override.partition("=")[0].partition(".")[0] for override in cell.overrides}
    cell = Cell(Settings.model_construct(typed, **dict(cell.settings)), cell.name, cell.overrides)
    with open_batch() as batch:
        return report(batch.wait(score_path(batch, arguments.path, cell)), arguments.json)
