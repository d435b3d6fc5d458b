"""leadline run"""

import argparse
import shlex
from pathlib import Path

import yaml

from leadline.eval.cli.compose.cells import build_cells
from leadline.eval.cli.outcome import open_batch, report
from leadline.eval.cli.overrides import add_overrides, find_value, prepend_recorded, split_cluster
from leadline.eval.cli.progress import ProgressDisplay
from leadline.eval.cli.terminal import add_json_flag, printable, show, show_json
from leadline.eval.runs.batch import Batch
from leadline.eval.runs.launch import run_cells
from leadline.eval.runs.run import Cell
from leadline.eval.scoring.catalogue import describe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_overrides(parser)
    parser.add_argument(
        "-m", "--multirun", action="store_true", help="sweep: run every combination of KEY=A,B"
    )
    parser.add_argument("--show", action="store_true", help="print every setting and run nothing")
    parser.add_argument("--cfg", dest="show", choices=["job"], help="the same, as Hydra spells it")
    parser.add_argument("--dry-run", action="store_true", help="estimate the cost from a small, paid sample")
    parser.add_argument("--sample", type=int, default=5, metavar="N", help="tasks in that sample (default 5)")
    add_json_flag(parser)


def main(arguments: argparse.Namespace) -> int:
    cluster, overrides = split_cluster(arguments.overrides)
    cells = build_cells(prepend_recorded(overrides), sweep=arguments.multirun)
    if arguments.show:
        show(
            yaml.safe_dump_all([cell.settings.dump() for cell in cells], sort_keys=False, allow_unicode=True)
        )
        return 0

    if arguments.dry_run:
        return _dry_run(cells, arguments.sample, arguments.json)

    is_sweep = len(cells) > 1 or arguments.multirun
    sweep = Path(find_value(overrides, "experiment") or "sweep").stem if is_sweep else None
    run = cluster.run_cells if cluster else run_cells
    with open_batch() as batch:
        return report(batch.wait(run(batch, cells, sweep)), arguments.json)


def _dry_run(cells: list[Cell], sample: int, as_json: bool) -> int:
    from leadline.eval.analysis.compare.terminal_table import FittedTable
    from leadline.eval.runs.forecast import forecast

    with ProgressDisplay() as display, Batch(display) as batch:
        expected = batch.wait(forecast(batch, cells, sample))
    if as_json:
        show_json(expected)
        return 0
    usd, count = describe("cost_usd").show, describe("tokens").show
    rows = []
    for cell in expected.cells:
        interval = f"{usd(cell.low_usd)} to {usd(cell.high_usd)}" if cell.high_usd else ""
        rows.append((printable(cell.name), f"{cell.tasks:,}", count(cell.tokens), usd(cell.usd), interval))
    total = "an unknown sum (set model.price)" if expected.usd is None else f"about {usd(expected.usd)}"
    spent = "" if expected.sample_usd is None else f"The sample spent {usd(expected.sample_usd)}. "
    show(
        FittedTable(("Cell", "Tasks", "Tokens", "Spend", "95% interval"), rows),
        f"The whole would spend {total} on {count(expected.tokens)} tokens, judge included, shared calls once.",
        f"{spent}To pay for none of the sample again, add reuse={shlex.quote(str(expected.sample))}",
    )
    return 0
