"""The gate on a sample of the tasks: whether the rest could still change its verdict."""

from collections.abc import Iterator

from leadline.eval.analysis.compare.difference import loss
from leadline.eval.analysis.compare.snapshot import Snapshot
from leadline.eval.analysis.compare.unscored import fill_unscored
from leadline.eval.analysis.gate.decision import apply_policy, pair_guarded
from leadline.eval.analysis.gate.policy import Guard, Policy
from leadline.eval.analysis.gate.rules import find_new_exceptions
from leadline.eval.analysis.gate.verdict import GateResult
from leadline.eval.scoring.catalogue import describe
from leadline.eval.scoring.stats.sequential import Projection

# The chance, for one metric at one look, that the whole run would give the other verdict. Chosen by simulation,
# so that false alarms stay under alpha and power within 5 points of the whole run's.
_REGRESSION_RISK = 0.12  # as a share of alpha
_PASS_RISK = 0.14
_LEAST_SHARE_TO_PASS = 0.4  # a smaller sample may hold none of the few tasks that broke


def is_settled(baseline: Snapshot, candidate: Snapshot, policy: Policy, share: float) -> bool:
    """Both runs hold only the sample, which is `share` of the tasks."""
    verdict = apply_policy(baseline, candidate, policy)
    guards = policy.guards(baseline, candidate)
    if verdict.status == "regression":
        regressed = {metric.metric for metric in verdict.metrics if metric.regressed}
        best = fill_unscored(candidate, baseline, regressed, wrong=False)
        return _breaks_a_rule(verdict, baseline, candidate) or any(
            name in regressed and excess > projection.drift(_REGRESSION_RISK * policy.alpha)
            for name, excess, projection in _project(baseline, best, policy, share)
        )
    if verdict.status != "pass" or share < _LEAST_SHARE_TO_PASS:
        return False
    worst = fill_unscored(candidate, baseline, guards)
    return all(
        excess <= -projection.drift(_PASS_RISK) and _is_clear_of_limits(name, guards[name], worst)
        for name, excess, projection in _project(baseline, worst, policy, share)
    )


def _project(
    baseline: Snapshot, candidate: Snapshot, policy: Policy, share: float
) -> Iterator[tuple[str, float, Projection]]:
    """Yield each guarded metric, with how far its loss is past the least that the whole run would call."""
    guards = policy.guards(baseline, candidate)
    pairs = pair_guarded(baseline, candidate, guards)
    for name, paired in pairs.items():
        projection = Projection(paired, share)
        critical = projection.final_margin_of_error(policy.alpha / len(pairs))
        least = max(critical, guards[name].allowed(name, paired.before))
        yield name, loss(name, paired.change) - least, projection


def _breaks_a_rule(verdict: GateResult, baseline: Snapshot, candidate: Snapshot) -> bool:
    """No further task could undo these."""
    return bool(find_new_exceptions(baseline, candidate)) or any(
        (reason.check, reason.outcome) == ("must_pass", "regression") for reason in verdict.reasons
    )


def _is_clear_of_limits(name: str, guard: Guard, candidate: Snapshot) -> bool:
    if guard.floor is None and guard.ceiling is None:
        return True
    if not (interval := candidate.ratio(name).interval(is_rate=describe(name).is_rate)):
        return False
    low, high = interval
    return (guard.floor is None or low >= guard.floor) and (guard.ceiling is None or high <= guard.ceiling)
