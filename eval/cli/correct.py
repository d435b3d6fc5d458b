"""leadline correct"""

import argparse
import logging
import shlex
from pathlib import Path

from leadline.agent.common.wording import pluralize
from leadline.agent.errors import InputError, LeadlineError
from leadline.eval.cli.overrides import add_overrides, build_settings
from leadline.eval.cli.terminal import add_json_flag, print_status, show, show_json
from leadline.eval.runs.batch import Batch
from leadline.eval.runs.correction import (
    SAMPLE_SIZE,
    apply_labels,
    ask_judge,
    export_sample,
    open_sample,
    read_sample_labels,
)
from leadline.eval.scoring.catalogue import CORRECTED, describe
from leadline.eval.scoring.sample import FEWEST_LABELS, ClaimSample
from leadline.eval.store.records import Estimate, Summary
from leadline.eval.tracking.address import Link, restore_uri
from leadline.eval.tracking.backfill import log_folder

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a finished run's folder")
    add_overrides(parser, "judge=llm judge.model=openai, to have a stronger judge label the sample")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the sample, to label blind")
    parser.add_argument("--labels", type=Path, metavar="FILE", help="that file, with its labels filled in")
    parser.add_argument(
        "--sample",
        type=int,
        default=SAMPLE_SIZE,
        metavar="N",
        help=f"claims to label (default {SAMPLE_SIZE})",
    )
    add_json_flag(parser)


def main(arguments: argparse.Namespace) -> int:
    names_judge = any(override.lstrip("+").startswith("judge") for override in arguments.overrides)
    if sum(map(bool, (arguments.out, arguments.labels, arguments.overrides))) != 1 or (
        arguments.overrides and not names_judge
    ):
        raise InputError("Give one of --out FILE, --labels FILE, or a stronger judge such as judge=llm.")
    if arguments.sample < FEWEST_LABELS:
        raise InputError(f"--sample must be at least {FEWEST_LABELS}.")
    sample = open_sample(arguments.run.expanduser())
    if arguments.out:
        count = export_sample(sample, arguments.sample, arguments.out)
        if arguments.json:
            show_json({"out": arguments.out, "claims": count})
        print_status(
            f"Wrote {pluralize(count, 'claim')}. From the top, set each label to supported, partial, unsupported "
            "or unclear. For a supported claim, list in idle the numbers of any sources that add nothing."
        )
        command = ["leadline", "correct", str(arguments.run), "--labels", str(arguments.out)]
        print_status(f"Then: {shlex.join(command)}")
        return 0

    if arguments.labels:
        labels = read_sample_labels(sample, arguments.labels)
    else:
        settings = build_settings(arguments.overrides)
        print_status(f"Judging {pluralize(len(sample.order[: arguments.sample]), 'claim')}.")
        with Batch() as batch:
            labels, spent = batch.wait(ask_judge(batch, sample, arguments.sample, settings))
        usd = "an unknown sum (set judge.model.price)" if spent is None else describe("cost_usd").show(spent)
        print_status(f"Labelling this run's sample has cost {usd} in all.")
    summary = apply_labels(sample, labels)
    _check_gaps(sample, summary)
    if arguments.json:
        show_json(summary)
    else:
        _show_estimates(summary)
    _update_mlflow(sample.folder.path)
    return 0


def _check_gaps(sample: ClaimSample, summary: Summary) -> None:
    used, gap = len(sample.read_usable_labels()), ""
    if unused := len(sample.read_labels()) - used:
        gap = (
            f"The claim {sample.order[used].id} has no label, so {pluralize(unused, 'label')} after it "
            "cannot count: claims that are chosen are not a random sample. Label it, if need be as unclear."
        )
    if not summary.correction:
        raise InputError(f"The labels are stored, but only {used} count, and it takes {FEWEST_LABELS}. {gap}")
    if gap:
        _log.warning("%s", gap)


def _show_estimates(summary: Summary) -> None:
    def line(title: str, estimate: Estimate) -> str:
        value, low, high = map(describe(CORRECTED).show, (estimate.value, estimate.low, estimate.high))
        return f"{title:<18}{value:>7}" + ("" if estimate.low is None else f"  ({low} to {high})")

    assert summary.correction
    show(
        "Citation accuracy, with 95% intervals",
        line("By the judge", summary.metrics["citation_accuracy"]),
        line("By labels alone", summary.correction.labels_alone),
        line("Corrected", summary.metrics[CORRECTED]),
        summary.correction.note,
    )


def _update_mlflow(path: Path) -> None:
    if link := Link.read(path):
        try:
            log_folder(path, {"uri": restore_uri(link.uri)})
        except LeadlineError as error:
            _log.warning("The estimate is not in MLflow. %s To add it later, use `leadline log`.", error)
