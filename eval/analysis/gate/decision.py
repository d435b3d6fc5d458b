"""Decides whether a candidate is worse than its baseline."""

from collections.abc import Iterable, Iterator, Sequence

from leadline.agent.common.wording import pluralize
from leadline.eval.analysis.compare.costs import DOLLARS
from leadline.eval.analysis.compare.difference import format_size, loss
from leadline.eval.analysis.compare.snapshot import Snapshot
from leadline.eval.analysis.compare.unscored import fill_unscored
from leadline.eval.analysis.gate.policy import COST, Guard, Policy
from leadline.eval.analysis.gate.rules import (
    broken_tasks,
    cannot_tell,
    gaps,
    incompatibilities,
    limits,
    regression,
)
from leadline.eval.analysis.gate.verdict import GateResult, GuardedMetric, Reason, RunName
from leadline.eval.scoring.catalogue import describe
from leadline.eval.scoring.stats.paired import ALPHA, POWER, Paired, fewest_changes, holm

GRAVE_LOSS = 0.2  # of a rate; a pass must rule it out
_GRAVE_RISE, _GRAVE_FALL = 1.0, 0.5  # of anything else, as a share of the baseline


def is_effort(metric: str) -> bool:
    """Effort is compared only where the agent finished: failing early must not pay for waste elsewhere."""
    return describe(metric).layer in ("process", "cost") and metric != "cost_per_completed_task"


def decide_gate(baseline: Snapshot, candidate: Snapshot, policy: Policy) -> GateResult:
    """Return the verdict with its reasons and guarded metrics, and without its explanation."""
    if reasons := list(incompatibilities(baseline, candidate)):
        return GateResult(reasons=reasons, baseline=name_run(baseline), candidate=name_run(candidate))
    return apply_policy(baseline, candidate, policy)


def apply_policy(baseline: Snapshot, candidate: Snapshot, policy: Policy) -> GateResult:
    """The verdict on two runs that can be compared. It must not depend on what is newly unscored."""
    verdict = _decide_on_scored(baseline, candidate, policy)
    guarded = [metric.metric for metric in verdict.metrics]
    if verdict.status == "pass":
        filled, assumed = fill_unscored(candidate, baseline, guarded), "wrong"
    elif verdict.status == "regression":
        # Rates leave out what is unscored, but a count of correct citations falls with it.
        counts = [name for name in guarded if not describe(name).is_rate]
        filled, assumed = fill_unscored(candidate, baseline, counts, wrong=False), "right"
    else:
        return verdict
    if filled is candidate or (other := _decide_on_scored(baseline, filled, policy)).status == verdict.status:
        return verdict
    reasons = [
        cannot_tell(
            reason.check,
            f"The verdict on {reason.check} depends on what is newly unscored in the candidate. Counted as "
            + (f"wrong: {reason.text}" if assumed == "wrong" else "right, it shows no regression.")
            + " The candidate's claims.jsonl and scores.jsonl say why it is unscored.",
        )
        for reason in (other if assumed == "wrong" else verdict).reasons
    ]
    metrics = [metric.model_copy(update={"regressed": False}) for metric in verdict.metrics]
    return verdict.model_copy(update={"reasons": tuple(reasons), "metrics": tuple(metrics)})


def pair_guarded(baseline: Snapshot, candidate: Snapshot, names: Iterable[str]) -> dict[str, Paired]:
    pairs = ((name, candidate.against(baseline, name, only_ok=is_effort(name))) for name in names)
    return {name: paired for name, paired in pairs if paired}


def _decide_on_scored(baseline: Snapshot, candidate: Snapshot, policy: Policy) -> GateResult:
    names = {"baseline": name_run(baseline), "candidate": name_run(candidate)}
    guards = policy.guards(baseline, candidate)
    pairs = pair_guarded(baseline, candidate, guards)
    reasons = list(broken_tasks(baseline, candidate, policy))
    for name, guard in guards.items():
        missing = list(gaps(name, baseline, candidate, policy))
        reasons += [*missing, *limits(name, guard, candidate)]
        if name not in pairs and policy.metrics and not missing:
            reasons.append(cannot_tell(name, f"The policy guards {name}, and no task has it in both runs."))
    if COST in (policy.metrics or ()) and not guards.keys() & {DOLLARS, "tokens"}:
        text = "The policy guards cost, and the models differ and do not both have a price. Set model.price."
        reasons.append(cannot_tell(COST, text))
    if not pairs and not reasons:
        text = "The runs share none of the metrics that are guarded by default. Name others with --policy."
        reasons.append(cannot_tell("metrics", text))

    metrics = _test_metrics(pairs, guards, policy.alpha)
    reasons += [
        regression(metric.metric, _describe_regression(metric)) for metric in metrics if metric.regressed
    ]
    needed = None
    if all(reason.outcome != "regression" for reason in reasons):
        doubts = list(_doubts(metrics, pairs, len(candidate.task_ids), policy.alpha))
        reasons += [reason for reason, _ in doubts]
        needed = max((tasks for _, tasks in doubts if tasks), default=None)
    return GateResult(reasons=reasons, metrics=metrics, tasks_needed=needed, **names)


def name_run(run: Snapshot) -> RunName:
    return RunName(
        id=run.origin.id, name=run.origin.name, tasks=len(run.task_ids), repeats=run.origin.repeats
    )


def _test_metrics(pairs: dict[str, Paired], guards: dict[str, Guard], alpha: float) -> list[GuardedMetric]:
    p_values = holm([p.p_value if loss(name, p.change) > 0 else 1 - p.p_value for name, p in pairs.items()])
    metrics = []
    for (name, paired), p_value in zip(pairs.items(), p_values, strict=True):
        tolerance = guards[name].allowed(name, paired.before)
        visible = paired.detectable_change(alpha / len(pairs))
        metrics.append(
            GuardedMetric.of(
                name,
                paired,
                p_value,
                tolerance=tolerance,
                smallest_visible=None
                if visible is None
                else max(visible, tolerance + paired.margin_of_error(1 - POWER)),
                regressed=p_value <= alpha and loss(name, paired.change) > tolerance * (1 + 1e-9),
            )
        )
    return metrics


def _describe_regression(metric: GuardedMetric) -> str:
    before, after = metric.values_shown()
    return (
        f"{metric.metric} {'fell' if metric.change < 0 else 'rose'} from {before} to {after}: "
        f"{metric.change_shown()}, past its tolerance of {format_size(metric.metric, metric.tolerance)} "
        f"(corrected p {metric.p_shown()})."
    )


def _doubts(
    metrics: Sequence[GuardedMetric], pairs: dict[str, Paired], tasks: int, alpha: float
) -> Iterator[tuple[Reason, int | None]]:
    """Where there are too few tasks to rule out a grave loss, and how many would do.

    The results differ when a guarded rate does on some task. Jitter in steps or tokens is no difference.
    """
    results_differ = any(paired.is_rate and len(paired.changed) for paired in pairs.values())
    for metric in metrics:
        name, paired, fewest = metric.metric, pairs[metric.metric], fewest_changes(alpha / len(pairs))
        if paired.is_rate:
            grave = max(GRAVE_LOSS, metric.tolerance)
            # A metric that few of the tasks have, and that did not move, would else block every change.
            matters = results_differ and (len(paired.changed) > 0 or 2 * paired.tasks >= tasks)
        else:
            share = _GRAVE_FALL if describe(name).higher_is_better else _GRAVE_RISE
            grave = max(share * abs(metric.before), metric.tolerance)
            matters = metric.loss > metric.tolerance * (1 + 1e-9)
        is_open = metric.loss + paired.margin_of_error(ALPHA) >= grave
        is_untestable = metric.loss > metric.tolerance and paired.tasks < fewest
        if not matters or not (is_open or is_untestable):
            continue
        # More tasks would either rule the grave loss out, or prove the one that was seen.
        to_rule_out = paired.tasks_to_resolve(grave - metric.loss, ALPHA)
        to_prove = None
        if metric.loss > metric.tolerance and (
            found := paired.tasks_to_resolve(metric.loss, alpha / len(pairs))
        ):
            to_prove = max(found, -(-fewest * paired.tasks // len(paired.changed)))
        enough = min(filter(None, (to_rule_out, to_prove)), default=None)
        needed = enough and -(-max(enough, fewest) * tasks // paired.tasks)
        doubt = (
            f"a loss of {format_size(name, grave)} cannot be ruled out"
            if is_open
            else "no test could confirm it"
        )
        text = f"{name} moved by {metric.change_shown()}, and with {pluralize(paired.tasks, 'task')} {doubt}."
        yield cannot_tell(name, text), needed
