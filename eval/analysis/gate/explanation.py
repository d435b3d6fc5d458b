"""What else moved and changed, so that a verdict points to its cause. Nothing here decides it."""

import difflib
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from leadline.agent.common.wording import pluralize
from leadline.eval.analysis.compare.costs import DOLLARS, have_same_models, share_one_price
from leadline.eval.analysis.compare.difference import Difference, format_size, loss, two_sided
from leadline.eval.analysis.compare.snapshot import MOST_TAGS, Origin, Snapshot
from leadline.eval.analysis.gate.causes import likely_causes
from leadline.eval.analysis.gate.decision import is_effort
from leadline.eval.analysis.gate.policy import COST, GUARDED, Policy
from leadline.eval.analysis.gate.verdict import (
    GateResult,
    GuardedMetric,
    SettingChange,
    TagDifference,
    TemplateChange,
    WorseTask,
)
from leadline.eval.scoring.catalogue import describe, in_order
from leadline.eval.scoring.stats.paired import ALPHA
from leadline.eval.store.records import SELF_CHECKED


def explain_verdict(
    verdict: GateResult, baseline: Snapshot, candidate: Snapshot, policy: Policy
) -> GateResult:
    parts: dict[str, object] = {
        "changed": tuple(_find_changes(baseline.origin, candidate.origin)),
        "changed_templates": tuple(_diff_templates(baseline.origin.templates, candidate.origin.templates)),
    }
    if verdict.metrics:
        moved = _also_moved(baseline, candidate, {metric.metric for metric in verdict.metrics})
        parts |= {
            "unseen": (*verdict.unseen, *_list_unseen(verdict, baseline, candidate, policy)),
            "also_moved": moved,
            "causes": tuple(likely_causes(verdict, moved)),
            "by_tag": tuple(_by_tag(verdict.metrics, baseline, candidate)),
            "worse_tasks": _worse_tasks(verdict.metrics, baseline, candidate),
            "notes": (*verdict.notes, *_notes(baseline, candidate)),
        }
    return verdict.model_copy(update=parts)


def _also_moved(baseline: Snapshot, candidate: Snapshot, guarded: set[str]) -> tuple[Difference, ...]:
    """Time is left out, since it moves with the machine."""
    failures = {f"failure/{kind}" for run in (baseline, candidate) for kind in run.failures.flat if kind}
    pairs = {
        name: paired
        for name in in_order((baseline.metrics.keys() & candidate.metrics.keys() | failures) - guarded)
        if describe(name).unit != "seconds"
        and (paired := candidate.against(baseline, name, only_ok=is_effort(name)))
        and len(paired.changed)
    }
    tested = zip(pairs.items(), two_sided(list(pairs.values())), strict=True)
    # These are clues, so each is held to the level of a single test; its corrected p-value is shown.
    return tuple(
        Difference.of(name, paired, p) for (name, paired), p in tested if 2 * paired.p_value <= ALPHA
    )


def _by_tag(
    metrics: Sequence[GuardedMetric], baseline: Snapshot, candidate: Snapshot
) -> Iterator[TagDifference]:
    for tag, places in list(candidate.tagged.items())[:MOST_TAGS]:
        for name in (metric.metric for metric in metrics):
            if paired := candidate.against(baseline, name, only_ok=is_effort(name), places=places):
                yield TagDifference.of(name, paired, tag=tag)


def _worse_tasks(
    metrics: Sequence[GuardedMetric], baseline: Snapshot, candidate: Snapshot
) -> tuple[WorseTask, ...]:
    """Tasks that newly fail come first, then those that lost most in the metrics that regressed."""
    changes: dict[int, list[str]] = {}
    repeats: dict[int, int] = {}
    weights: defaultdict[int, float] = defaultdict(float)
    for place in np.flatnonzero(candidate.ok.mean(axis=1) < baseline.ok.mean(axis=1)).tolist():
        changes[place] = [f"failed ({candidate.stops[place][~candidate.ok[place]][0]})"]
        weights[place] = np.inf
        repeats[place] = _find_worst_repeat(1.0 - baseline.ok[place], 1.0 - candidate.ok[place])
    for guarded in sorted(metrics, key=lambda metric: not metric.regressed):
        name, metric = guarded.metric, describe(guarded.metric)
        old, new = (run.by_task(name, only_ok=is_effort(name)) for run in (baseline, candidate))
        losses = loss(name, 1) * (new - old)
        tallies = [run.tallies(name, only_ok=is_effort(name)) for run in (baseline, candidate)]
        before, after = (loss(name, 1) * t[..., 0] / np.where(t[..., 1], t[..., 1], np.nan) for t in tallies)
        for place in np.flatnonzero(losses > guarded.tolerance + 1e-12).tolist():
            if place not in repeats:
                repeats[place] = _find_worst_repeat(before[place], after[place])
            changes.setdefault(place, []).append(
                f"{name} {metric.show(old[place])} to {metric.show(new[place])}"
            )
            size = losses[place] / (1 if metric.is_rate else max(abs(old[place]), abs(new[place])))
            weights[place] += size * (10 if guarded.regressed else 1)
    return tuple(
        WorseTask(
            task_id=candidate.task_ids[place],
            repeat=repeats[place],
            changes=changes[place],
            failure=", ".join(sorted(set(candidate.failures[place]) - {""})),
        )
        for place in sorted(changes, key=lambda place: (-weights[place], place))
    )


def _find_worst_repeat(before: NDArray[np.float64], after: NDArray[np.float64]) -> int:
    """Both hold one task's loss by repeat. The run with fewer repeats stands in with its last."""
    repeats = np.arange(max(len(before), len(after)))
    change = after.take(repeats, mode="clip") - before.take(repeats, mode="clip")
    return int(np.nan_to_num(change, nan=-np.inf).argmax())


def _find_changes(before: Origin, after: Origin) -> Iterator[SettingChange]:
    old, new = _facts(before), _facts(after)
    for what in dict.fromkeys([*new, *old]):
        if old.get(what) != new.get(what):
            yield SettingChange(
                what=what, before=str(old.get(what, "unset")), after=str(new.get(what, "unset"))
            )


def _diff_templates(old: dict[str, str], new: dict[str, str]) -> Iterator[TemplateChange]:
    for file in sorted(old.keys() | new.keys()) if old and new else ():
        before, after = (templates.get(file, "").splitlines() for templates in (old, new))
        if lines := list(difflib.unified_diff(before, after, n=1, lineterm="")):
            yield TemplateChange(template=file, diff="\n".join(lines[2:]))  # without the file header


def _facts(origin: Origin) -> dict[str, object]:
    commit = str(origin.git.get("commit", ""))[:10] + (" with edits" if origin.git.get("dirty") else "")
    return {
        "commit": commit or "unknown",
        "prompts": (origin.fingerprints.get("prompts") or "none")[:10],
        **{f"served model, {role}": ", ".join(names) for role, names in origin.served_models.items()},
        **origin.settings,
    }


def _list_unseen(
    verdict: GateResult, baseline: Snapshot, candidate: Snapshot, policy: Policy
) -> Iterator[str]:
    runs, guarded = (baseline, candidate), [metric.metric for metric in verdict.metrics]
    absent = [name for name in policy.metrics or GUARDED if name not in (*guarded, COST)]
    if COST in (policy.metrics or GUARDED) and not {DOLLARS, "tokens"}.intersection(guarded):
        if all(run.value("tokens") for run in runs) and not have_same_models(runs):
            yield "Not guarded: cost. The models differ and do not both have a price; set model.price."
        else:
            absent.append(COST)
    if absent:
        yield f"Not guarded, because no task has them in both runs: {', '.join(absent)}."
    if DOLLARS in guarded and share_one_price(runs):
        yield "A change of price is not guarded: the models differ, and have the same model.price."
    shares = {name: [run.unscored_share(name) for run in runs] for name in guarded}
    if unscored := [
        f"{new:.1%} of {name} ({old:.1%} before)" for name, (old, new) in shares.items() if old or new
    ]:
        yield f"Unscored, and left out: {', '.join(unscored)}."
    rates = [metric for metric in verdict.metrics if describe(metric.metric).is_rate]
    if verdict.status == "pass" and rates:
        weakest = max(rates, key=lambda metric: metric.smallest_visible or np.inf)
        size = weakest.smallest_visible
        yield (
            f"It could miss a loss of under {format_size(weakest.metric, size)} of {weakest.metric}."
            if size
            else f"With {pluralize(weakest.tasks, 'task')}, no test could have found a loss of {weakest.metric}."
        )


def _notes(baseline: Snapshot, candidate: Snapshot) -> Iterator[str]:
    if baseline.origin.id == candidate.origin.id:
        yield "The baseline and the candidate are the same run."
    before, after = baseline.origin, candidate.origin
    if after.templates and not before.templates and before.fingerprints.get("prompts"):
        yield "The baseline does not hold the text of its prompts, so they cannot be compared. A new one will."
    failed = [int((~run.ok).sum()) for run in (baseline, candidate)]
    if any(failed):
        yield (
            f"Failed results: {failed[0]:,} in the baseline and {failed[1]:,} in the candidate. "
            "They count against quality. Steps and cost are compared on finished results only."
        )
    if len(candidate.tagged) > MOST_TAGS:
        yield f"Only the {MOST_TAGS} commonest of {len(candidate.tagged):,} tags are broken down."
    if judge := candidate.origin.judge:
        yield judge.caveat
    if candidate.origin.self_checked:
        yield SELF_CHECKED
