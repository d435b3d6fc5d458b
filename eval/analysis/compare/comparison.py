"""Compares runs, or the cells of sweeps."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

from leadline.agent.errors import InputError
from leadline.agent.runtime.services import is_judge
from leadline.eval.analysis.compare.cells import ComparedRun, describe_runs, load_runs
from leadline.eval.analysis.compare.conclusion import conclude
from leadline.eval.analysis.compare.costs import DOLLARS, have_same_models, price_at_one_date, share_one_price
from leadline.eval.analysis.compare.difference import two_sided
from leadline.eval.analysis.compare.records import CellDifference, Comparison
from leadline.eval.analysis.compare.snapshot import Snapshot, list_some, mismatches
from leadline.eval.scoring.catalogue import describe
from leadline.eval.scoring.stats.paired import ALPHA
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.records import SELF_CHECKED
from leadline.eval.store.sweep import Pruning, read_sweep

_QUALITIES = ("task_completion", "race/overall", "citation_accuracy", "fact/valid_rate")
_TESTED = (
    "task_completion",
    "key_point_recall",
    "rubric_score",
    "citation_accuracy",
    "citation_recall",
    "source_recall",
    "steps",
    "latency_s",
)
_RANKED = ("finished", "pruned")
_ALL_PAIRS_UP_TO = 5  # cells; past it the correction would drown every finding
_COSTS = {
    "list_cost_usd": "Cost is in dollars at list price, with nothing reused or cached.",
    "model_seconds": "Cost is model_seconds, as the models are embedded. model.usd_per_hour gives dollars.",
    "tokens": "Cost is tokens, as the cells use the same models and do not all have a price.",
}


def compare_runs(
    *runs: RunFolder | Path | str, margin: float | None = None, metric: str | None = None
) -> Comparison:
    """Each of `runs` is a run or a sweep. `metric` is the rate that the conclusion rests on.

    A pruned sweep is compared by the metric and margin that pruned it, unless others are given.
    """
    paths = [run.path if isinstance(run, RunFolder) else Path(run).expanduser() for run in runs]
    asked = (len(paths) == 1 and (sweep := read_sweep(paths[0])) and sweep.pruning) or Pruning()
    margin, metric = asked.margin if margin is None else margin, metric or asked.metric
    check_margin(margin)
    loaded, left_out = load_runs(paths)
    if not loaded:
        raise InputError(" ".join(left_out[:3]) or "Name the runs, or the sweep, to compare.")
    folders = [run.folder for run in loaded]
    snapshots, repriced = price_at_one_date([run.scores for run in loaded])
    whole = [(folder, scores) for folder, scores in zip(folders, snapshots, strict=True) if scores.finished]
    quality = choose_quality([scores for _, scores in whole], metric)
    read = describe_runs(loaded, snapshots, quality)
    ended = [(folder, run) for folder, run in zip(folders, read, strict=True) if run.cell.status in _RANKED]
    cost, cost_note = choose_cost([(folder, run.scores) for folder, run in ended])
    groups = _groups([run for _, run in ended])
    tested = list(dict.fromkeys(filter(None, (quality, *_TESTED, cost))))
    return Comparison(
        status="finished" if len(ended) == len(folders) and not left_out else "incomplete",
        quality=quality,
        cost=cost,
        margin=margin,
        cells=[run.cell for run in read],
        left_out=left_out,
        differences=_differences([[run for run in group if run.scores.finished] for group in groups], tested),
        conclusions=[
            conclude(group, quality, cost, margin) for group in groups if quality and len(group) > 1
        ],
        notes=[
            *_warnings(read, groups),
            *([cost_note] if whole else []),
            *repriced,
            *_sharing(folders),
            *_pruning([run for _, run in ended], cost),
            *_judges(read),
        ],
    )


def check_margin(margin: float) -> None:
    if not 0 < margin < 1:
        raise InputError(f"The margin must be between 0 and 1, and is {margin:g}. For 5 points, give 0.05.")


def choose_quality(snapshots: Sequence[Snapshot], chosen: str | None) -> str | None:
    shared = [
        name for name in ([chosen] if chosen else _QUALITIES) if all(name in s.metrics for s in snapshots)
    ]
    if chosen and not (shared and describe(chosen).is_rate):
        raise InputError(f"{chosen} is not a rate that every run has. Name one, such as citation_accuracy.")
    return shared[0] if shared and snapshots else None


def choose_cost(runs: Sequence[tuple[RunFolder, Snapshot]]) -> tuple[str | None, str]:
    """Return the measure by which every run's cost can be compared, if there is one, and a sentence on it."""
    snapshots = [scores for _, scores in runs]
    models = [
        identity for folder, _ in runs for role, identity in folder.info.models.items() if not is_judge(role)
    ]
    # A model that is chosen by its own file has its own price, even if it is another's too.
    files = {next((o for o in folder.info.overrides if o.startswith("model=")), "") for folder, _ in runs}
    names = {scores.origin.settings.get("model.name") for scores in snapshots}
    is_one_price = share_one_price(snapshots) and not len(files) >= len(names) > 1
    is_comparable = {
        DOLLARS: not is_one_price,
        "model_seconds": bool(models) and all(identity.startswith("weights ") for identity in models),
        "tokens": have_same_models(snapshots),
    }
    for name in filter(is_comparable.get, is_comparable):
        values = [scores.value(name) for scores in snapshots]
        if None not in values and any(values):
            return name, _COSTS[name]
    if is_one_price:
        cause = "Different models have the same model.price. Give each its own, in a file of configs/model."
    elif all(scores.value("tokens") for scores in snapshots):
        unpriced = [scores.origin.name for scores in snapshots if not scores.value(DOLLARS)]
        cause = f"The models differ, and there is no price for {list_some(unpriced)}. Set model.price."
    else:
        cause = "Not every run records a cost."
    return None, f"No cell is called the cheapest. {cause}"


def _incompatibilities(first: ComparedRun, second: ComparedRun) -> list[str]:
    """What is searched may differ, since that is a thing to compare."""
    return [sentence for key, sentence in mismatches(first.scores, second.scores) if key != "corpus"]


def _groups(runs: Sequence[ComparedRun]) -> list[list[ComparedRun]]:
    groups: list[list[ComparedRun]] = []
    for run in runs:
        if group := next((group for group in groups if not _incompatibilities(group[0], run)), None):
            group.append(run)
        else:
            groups.append([run])
    return groups


def _differences(groups: Sequence[Sequence[ComparedRun]], metrics: Sequence[str]) -> list[CellDifference]:
    found = [
        (first.cell.label, second.cell.label, name, paired)
        for group in groups
        for first, second in combinations(group, 2)
        if len(group) <= _ALL_PAIRS_UP_TO or first is group[0]
        for name in metrics
        if first.cell.value(name) is not None and second.cell.value(name) is not None
        if (paired := second.scores.against(first.scores, name))
    ]
    p_values = two_sided([paired for *_, paired in found])
    return [
        CellDifference.of(name, paired, p_value, first=first, second=second, significant=p_value <= ALPHA)
        for (first, second, name, paired), p_value in zip(found, p_values, strict=True)
    ]


def _warnings(runs: Sequence[ComparedRun], groups: Sequence[Sequence[ComparedRun]]) -> Iterator[str]:
    if unfinished := [run.cell.label for run in runs if run.cell.status == "incomplete"]:
        yield f"Incomplete, and left out of the tests, plots and conclusion: {list_some(unfinished)}."
    for cell in (run.cell for run in runs if run.cell.status == "sample"):
        yield f"{cell.label} is left out of the tests, plots and conclusion until it is resumed. {cell.stopped}"
    if pruned := [run.cell.label for run in runs if run.cell.status == "pruned"]:
        yield f"Pruned, so their figures are of a random sample and are not tested: {list_some(pruned)}."
    for group in groups[1:]:
        ours, theirs = (list_some([run.cell.label for run in side]) for side in (group, groups[0]))
        yield f"{ours} cannot be compared with {theirs}. {' '.join(_incompatibilities(groups[0][0], group[0]))}"
    if any("corpus" in dict(mismatches(group[0].scores, run.scores)) for group in groups for run in group):
        yield "The cells did not all search the same corpus or engine."
    timeless = [
        run.cell.label for run in runs if "steps" in run.cell.metrics and "latency_s" not in run.cell.metrics
    ]
    if timeless:
        yield f"No latency for {list_some(timeless)}: only cells that ran alone and reused no call are compared."
    for run in runs:
        if unscored := [name for name in _TESTED if run.scores.unscored_share(name)]:
            shares = ", ".join(f"{run.scores.unscored_share(name):.1%} of {name}" for name in unscored)
            yield f"Unscored in {run.cell.label}, and left out: {shares}."


def _sharing(folders: Sequence[RunFolder]) -> Iterator[str]:
    """Say what a whole, finished sweep saved. Of any other runs, the calls may have been paid for elsewhere."""
    home, paths = folders[0].path.resolve().parent, {folder.path.resolve() for folder in folders}
    if not (sweep := read_sweep(home)) or {home / cell for cell in sweep.cells} != paths:
        return
    usages = [
        summary.usage for folder in folders if (summary := folder.summary()) and summary.status == "finished"
    ]
    if len(usages) < len(folders) or any(
        folder.info.reuses or folder.info.kind != "agent" for folder in folders
    ):
        return
    apart = sum(usage.tokens for usage in usages)
    paid = sum(usage.paid_tokens + usage.estimated_tokens - usage.judge_tokens for usage in usages)
    if paid < apart:
        yield (
            f"Run apart, the cells would use {apart:,} tokens. "
            f"Sharing calls, they used {paid:,}, which saved {1 - paid / apart:.1%}."
        )


def _pruning(runs: Sequence[ComparedRun], cost: str | None) -> Iterator[str]:
    if not cost or all(run.cell.status != "pruned" for run in runs):
        return
    means = [run.scores.value(cost) or 0 for run in runs]
    whole = sum(mean * run.scores.stops.size for mean, run in zip(means, runs, strict=True))
    used = sum(mean * int((run.scores.stops != "").sum()) for mean, run in zip(means, runs, strict=True))
    show = describe(cost).show
    yield (
        f"Run to the end, the cells would take about {show(whole)} in {cost}. "
        f"Pruned, they took {show(used)}, which saved {1 - used / whole:.0%}."
    )


def _judges(runs: Sequence[ComparedRun]) -> Iterator[str]:
    for judge in dict.fromkeys(run.cell.judge for run in runs if run.cell.judge):
        yield judge.caveat
    for run in runs:
        if run.cell.correction:
            yield f"{run.cell.label}: {run.cell.correction.note} The tests use the judge's own verdicts."
    if checked := [run.cell.label for run in runs if run.cell.self_checked]:
        yield f"{list_some(checked)}: {SELF_CHECKED}"
    yield from (f"{run.cell.label}: {run.cell.citation_warning}" for run in runs if run.cell.citation_warning)
