"""Which cell is enough? Only a cell that is shown to be close counts; no difference found is not enough."""

import math
from collections.abc import Iterator, Sequence

from leadline.eval.compare.cells import Run
from leadline.eval.compare.difference import loss, size_shown
from leadline.eval.compare.records import Conclusion, Standing
from leadline.eval.compare.snapshot import MOST_UNSCORED
from leadline.eval.scoring.catalogue import describe
from leadline.eval.stats.paired import ALPHA

_MOST_EXPLAINED = 2


def conclude(runs: Sequence[Run], quality: str, cost: str | None, margin: float) -> Conclusion:
    """Passing against all rivals needs no correction. Picking one cell of many does."""
    ranked = sorted(runs, key=lambda run: run.cell.value(cost) or 0)
    alpha = ALPHA / len(runs)
    standings = [
        _hardest([_standing(run, rival, quality, margin, alpha) for rival in runs if rival is not run])
        for run in ranked
    ]
    chosen = next((standing for standing in standings if standing.finding == "within"), None)
    cheaper = standings[: standings.index(chosen)] if chosen and cost else standings
    still_open = [standing for standing in cheaper if standing.tasks_needed]
    by_label = {run.cell.label: run for run in runs}

    close = f"within {size_shown(quality, margin)} of every other on {quality}"
    if not chosen:
        sentences = [f"No cell is shown to be {close}."]
    elif cost:
        cell = by_label[chosen.cell].cell
        price = f"{describe(cost).show(cell.value(cost))}{' tokens' if cost == 'tokens' else ''} a task"
        sentences = [f"{cell.title} is the cheapest cell shown to be {close}, at {price}."]
    else:
        titles = (by_label[s.cell].cell.title for s in standings if s.finding == "within")
        sentences = [f"Shown to be {close}: {', '.join(titles)}."]
    telling = sorted((s for s in cheaper if s.finding != "within"), key=lambda s: not s.tasks_needed)
    for standing in telling[:_MOST_EXPLAINED]:
        sentences += _explained(standing, by_label[standing.cell], quality, is_cheaper=bool(chosen and cost))
    return Conclusion(
        cells=tuple(by_label),
        choice=chosen.cell if chosen and cost else None,
        tasks_needed=still_open[0].tasks_needed if still_open else None,
        standings=standings,
        text=" ".join(sentences),
    )


def _standing(run: Run, rival: Run, quality: str, margin: float, alpha: float) -> Standing:
    names = {"cell": run.cell.label, "rival": rival.cell.label}
    paired = run.scores.against(rival.scores, quality)
    if not paired or max(side.scores.unscored_share(quality) for side in (run, rival)) > MOST_UNSCORED:
        return Standing(finding="undecided", **names)
    shortfall, allowance = loss(quality, paired.change), paired.allowance(alpha)
    finding = (
        "within"
        if shortfall + allowance < margin
        else "behind"
        if shortfall - allowance > margin
        else "undecided"
    )
    needed = None
    if (
        finding == "undecided"
        and shortfall < margin
        and (tasks := paired.tasks_to_resolve(margin - shortfall, alpha))
    ):
        needed = math.ceil(tasks * len(run.scores.task_ids) / paired.tasks)
    return Standing(
        finding=finding,
        shortfall=shortfall,
        at_most=min(shortfall + allowance, 1),
        tasks_needed=needed,
        **names,
    )


def _hardest(standings: Sequence[Standing]) -> Standing:
    def difficulty(standing: Standing) -> tuple[int, float, float]:
        rank = ("within", "undecided", "behind").index(standing.finding)
        return rank, standing.tasks_needed or math.inf, 1 if standing.at_most is None else standing.at_most

    return max(standings, key=difficulty)


def _explained(standing: Standing, run: Run, quality: str, *, is_cheaper: bool) -> Iterator[str]:
    subject = f"{run.cell.title} {'costs less, but ' if is_cheaper else ''}"
    if standing.shortfall is None or standing.at_most is None:
        yield f"{subject}cannot be held against {standing.rival}: too little of {quality} is scored."
    elif standing.tasks_needed:
        more = standing.tasks_needed - len(run.scores.task_ids)
        yield f"{subject}could be as much as {size_shown(quality, standing.at_most)} behind {standing.rival}."
        yield f"If the results hold, about {more:,} more tasks ({standing.tasks_needed:,} in all) would tell."
    else:
        proof = "shown to be past the margin" if standing.finding == "behind" else "which may yet be chance"
        yield f"{subject}measured {size_shown(quality, standing.shortfall)} behind {standing.rival}, {proof}."
