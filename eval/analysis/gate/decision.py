"""Decides whether a candidate is worse than its baseline."""

from collections.abc import Iterator, Sequence

from leadline.agent.common.wording import pluralize
from leadline.eval.analysis.compare.difference import format_size, loss
from leadline.eval.analysis.compare.snapshot import Snapshot
from leadline.eval.analysis.gate.policy import Guard, Policy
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
_GRAVE_RISE = 1.0  # of anything else, as a share of the baseline


def is_effort(metric: str) -> bool:
    """Effort is compared only where the agent finished: failing early must not pay for waste elsewhere."""
    return describe(metric).layer in ("process", "cost") and metric != "cost_per_completed_task"


def decide_gate(baseline: Snapshot, candidate: Snapshot, policy: Policy) -> GateResult:
    """Return the verdict with its reasons and guarded metrics, and without its explanation."""
    names = {"baseline": _run_name(baseline), "candidate": _run_name(candidate)}
    if reasons := list(incompatibilities(baseline, candidate)):
        return GateResult(reasons=reasons, **names)
    guards = policy.guards(baseline, candidate)
    reasons += broken_tasks(baseline, candidate, policy)
    pairs, notes = {}, []
    for name, guard in guards.items():
        missing = list(gaps(name, baseline, candidate, policy))
        reasons += [*missing, *limits(name, guard, candidate)]
        if paired := candidate.against(baseline, name, only_ok=is_effort(name)):
            pairs[name] = paired
        elif policy.metrics and not missing:
            reasons.append(cannot_tell(name, f"The policy guards {name}, and no task has it in both runs."))
        elif not missing and (name in baseline.metrics or name in candidate.metrics):
            notes.append(f"{name} is not guarded, because no task has it in both runs.")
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
    return GateResult(reasons=reasons, metrics=metrics, tasks_needed=needed, notes=notes, **names)


def _run_name(run: Snapshot) -> RunName:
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
            grave = max(_GRAVE_RISE * abs(metric.before), metric.tolerance)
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
