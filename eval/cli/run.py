"""leadline run"""

import argparse
import shlex
from pathlib import Path

import yaml

from leadline.agent.errors import InputError
from leadline.eval.cli.compose.cells import build_cells
from leadline.eval.cli.outcome import open_batch, report, say_what_is_left
from leadline.eval.cli.overrides import add_overrides, find_value, prepend_recorded, split_cluster
from leadline.eval.cli.progress import ProgressDisplay
from leadline.eval.cli.terminal import (
    add_gate_options,
    add_json_flag,
    print_status,
    printable,
    show,
    show_json,
)
from leadline.eval.runs.batch import Batch
from leadline.eval.runs.launch import run_cells
from leadline.eval.runs.run import Cell
from leadline.eval.scoring.catalogue import describe
from leadline.eval.store.sweep import MARGIN, Pruning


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
    gate = parser.add_argument_group("stopping once the gate's verdict is settled")
    gate.add_argument(
        "--against", metavar="BASELINE", help="as for `leadline gate`, whose exit code it takes"
    )
    add_gate_options(gate)
    prune = parser.add_argument_group("stopping the cells of a sweep that cannot be its choice")
    prune.add_argument("--prune", action="store_true", help="by the conclusion of `leadline compare`")
    prune.add_argument("--margin", type=float, help="the loss that is small enough (default: 0.05)")
    prune.add_argument("--metric", help="the rate to conclude on (default: task_completion)")


def main(arguments: argparse.Namespace) -> int:
    cluster, overrides = split_cluster(arguments.overrides)
    cells = build_cells(prepend_recorded(overrides), sweep=arguments.multirun)
    if arguments.show:
        show(
            yaml.safe_dump_all([cell.settings.dump() for cell in cells], sort_keys=False, allow_unicode=True)
        )
        return 0

    is_sweep = len(cells) > 1 or arguments.multirun
    _check_stopping(arguments, is_sweep=is_sweep, on_cluster=cluster is not None)
    if arguments.dry_run:
        return _dry_run(cells, arguments.sample, arguments.json)
    if arguments.against is not None:
        return _run_against(cells[0], arguments)

    sweep = Path(find_value(overrides, "experiment") or "sweep").stem if is_sweep else None
    run = cluster.run_cells if cluster else run_cells
    with open_batch() as batch:
        if arguments.prune and sweep:
            from leadline.eval.runs.early_stopping import run_pruned

            margin = MARGIN if arguments.margin is None else arguments.margin
            work = run_pruned(batch, cells, sweep, Pruning(margin=margin, metric=arguments.metric))
        else:
            work = run(batch, cells, sweep)
        return report(batch.wait(work), arguments.json)


def _check_stopping(arguments: argparse.Namespace, *, is_sweep: bool, on_cluster: bool) -> None:
    has_baseline = arguments.against is not None
    if not has_baseline and (arguments.policy or arguments.markdown or arguments.junit):
        raise InputError("--policy, --markdown and --junit need --against BASELINE.")
    if not arguments.prune and (arguments.margin is not None or arguments.metric):
        raise InputError("--margin and --metric need --prune. Without it, give them to `leadline compare`.")
    if has_baseline and is_sweep:
        raise InputError("--against gates one run, and this is a sweep.")
    if arguments.prune and not is_sweep:
        raise InputError("--prune needs a sweep: add -m and KEY=A,B.")
    if (has_baseline or arguments.prune) and (on_cluster or arguments.dry_run):
        raise InputError("--against and --prune work neither with hydra/launcher=ray nor with --dry-run.")


def _run_against(cell: Cell, arguments: argparse.Namespace) -> int:
    from leadline.eval.analysis.gate.baseline import load
    from leadline.eval.analysis.gate.policy import Policy
    from leadline.eval.cli.gate import show_verdict, track_verdict
    from leadline.eval.runs.early_stopping import run_against

    policy = Policy.read(arguments.policy) if arguments.policy else Policy()
    baseline = load(arguments.against, cell.settings.tracking.uri)
    with open_batch() as batch:
        path, verdict = batch.wait(run_against(batch, cell, baseline, policy))
        show_verdict(verdict, arguments)
        if path:
            print_status(f"\nThe run is in {path}")
            say_what_is_left(path)
    if path:
        track_verdict(verdict, path)
    return verdict.exit_code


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
