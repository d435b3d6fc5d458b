"""Each published metric's sums, apart from any judge."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from leadline.eval.store.records import UNSCORED, Tally

RACE_PARTS = ("overall", "comprehensiveness", "insight", "instruction_following", "readability")
NUGGET_METRICS = ("nuggets/strict_vital", "nuggets/vital", "nuggets/strict_all", "nuggets/all")

Scored = tuple[float, float, float]  # a criterion's weight, the candidate's score and the reference's


def fact_metrics(marks: Sequence[bool | None]) -> dict[str, Tally]:
    """A mark says whether a page supports a statement. None is FACT's `unknown`, or a failed call."""
    if not marks:
        return unscored_fact()
    supported, unknown = marks.count(True), marks.count(None)
    return {
        "fact/total_citations": Tally(len(marks) - unknown),
        "fact/total_valid_citations": Tally(supported),
        "fact/valid_rate": Tally(supported, len(marks) - unknown, unknown),
    }


def unscored_fact() -> dict[str, Tally]:
    """FACT leaves a report with no citations out of its means."""
    counts = dict.fromkeys(("fact/total_citations", "fact/total_valid_citations"), UNSCORED)
    return counts | {"fact/valid_rate": Tally(0, 0)}


def race_scores(weights: Mapping[str, float], scored: Mapping[str, Sequence[Scored]]) -> dict[str, float]:
    """Overall compares the weighted totals. It is not the weighted mean of the dimensions' results."""
    results = {}
    candidate_total = reference_total = 0.0
    for dimension, items in scored.items():
        weight = sum(item[0] for item in items)
        candidate = _share(sum(item[0] * item[1] for item in items), weight)
        reference = _share(sum(item[0] * item[2] for item in items), weight)
        results[dimension] = _share(candidate, candidate + reference)
        candidate_total += weights[dimension] * candidate
        reference_total += weights[dimension] * reference
    return {"overall": _share(candidate_total, candidate_total + reference_total)} | results


def criterion_weight(named: str, weights: Mapping[str, float]) -> float:
    """A judge may reword a criterion: try its text, then without case, then a part, then the mean."""
    if named in weights:
        return weights[named]
    named = named.lower()
    lowered = {criterion.lower(): weight for criterion, weight in weights.items()}
    if named in lowered:
        return lowered[named]
    similar = (weight for criterion, weight in lowered.items() if named in criterion or criterion in named)
    return next(similar, fmean(weights.values()))


def preference(votes: Sequence[tuple[bool, int]]) -> dict[str, Tally]:
    """A vote says whether the candidate is preferred, and by what gap. A gap of 0 still votes."""
    lead = sum(1 if preferred else -1 for preferred, _ in votes)
    return {
        "win_rate": Tally(lead > 0),
        "tie_rate": Tally(lead == 0),
        "lose_rate": Tally(lead < 0),
        "score": Tally(5 + fmean(gap if preferred else -gap for preferred, gap in votes)),
        "net_win_rate": Tally(lead > 0, lead != 0),
    }


def nugget_metrics(nuggets: Sequence[tuple[bool, float]]) -> dict[str, Tally]:
    """Each nugget is whether it is vital, and its credit: 1, 0.5 or 0."""
    vital = [credit for is_vital, credit in nuggets if is_vital]
    every = [credit for _, credit in nuggets]
    means = [_share(total, len(group)) for group in (vital, every) for total in (group.count(1), sum(group))]
    return dict(zip(NUGGET_METRICS, map(Tally, means), strict=True))


def drb2_metrics(marks: Sequence[tuple[str, int]]) -> dict[str, Tally]:
    """Each item has its dimension and 1 (met), 0 (not met) or -1 (met from a blocked source)."""
    every = [mark for _, mark in marks]
    groups = {name: [mark for own, mark in marks if own == name] for name, _ in marks} | {"total": every}
    shares = {f"drb2/{name}": Tally(group.count(1) / len(group)) for name, group in groups.items()}
    return shares | {"drb2/blocked_rate": Tally(every.count(-1) / len(every))}


def simpleqa_metrics(correct: bool, attempted: bool) -> dict[str, Tally]:
    """The harmonic mean of C/N and C/A is 2C/(N + A), so it too is a ratio of sums, and has an interval."""
    return {
        "simpleqa/correct": Tally(correct),
        "simpleqa/incorrect": Tally(attempted and not correct),
        "simpleqa/not_attempted": Tally(not attempted),
        "simpleqa/correct_given_attempted": Tally(correct, attempted),
        "simpleqa/f_score": Tally(2 * correct, 1 + attempted),
    }


def _share(part: float, whole: float) -> float:
    """These protocols define a share of nothing as 0."""
    return part / whole if whole else 0.0
