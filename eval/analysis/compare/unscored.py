"""What a run's results would be if all that is newly unscored in it were wrong, or right."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from leadline.eval.analysis.compare.snapshot import COUNTED_IN_PARTS, Snapshot
from leadline.eval.scoring.catalogue import describe
from leadline.eval.scoring.stats.paired import Tallies


def count_newly_unscored(run: Snapshot, other: Snapshot, metric: str) -> NDArray[np.float64]:
    """By task and repeat, how much is unscored in `run` beyond what is in `other`.

    Pages that cannot be read fall on other reports in each run. So where both runs have a score for a task,
    only the excess over all such tasks is new. A result that has lost its score altogether is always new.
    """
    ours, theirs = (np.nan_to_num(side.tallies(metric)) for side in (run, other))
    excess = ours[..., 2] - theirs[..., 2].mean(axis=1, keepdims=True)
    had_score = (theirs[..., 1] > 0).any(axis=1, keepdims=True)
    is_shared = had_score & (ours[..., 1] > 0)
    gross, net = excess[is_shared].clip(0).sum(), max(excess[is_shared].sum(), 0)
    lost = np.where(had_score & ~is_shared, ours[..., 2], 0)
    return np.where(is_shared, excess.clip(0) * (net / gross if gross else 0), lost)


def fill_unscored(run: Snapshot, other: Snapshot, metrics: Iterable[str], *, wrong: bool = True) -> Snapshot:
    """Score what is newly unscored in these metrics. Returns `run` itself if nothing is."""
    filled = {
        name: _fill(run, name, new, is_hit=wrong != describe(name).higher_is_better)
        for name in metrics
        if name in run.metrics and describe(name).layer not in ("process", "cost")
        if run.unscored_count(name) and (new := count_newly_unscored(run, other, name)).any()
    }
    return replace(run, metrics=run.metrics | filled) if filled else run


def _fill(run: Snapshot, metric: str, new: NDArray[np.float64], *, is_hit: bool) -> Tallies:
    total, n, unscored = np.moveaxis(run.metrics[metric], -1, 0)
    hits = new * is_hit
    if not describe(metric).is_rate:  # a count for each result
        filled = (total + hits, np.maximum(n, 1))
    elif metric in COUNTED_IN_PARTS:  # a share for each result
        judged = n * run.count_judged(metric)
        filled = ((total * judged + hits) / np.where(new > 0, judged + new, 1), np.ones_like(n))
    else:
        filled = (total + hits, n + new)
    return np.where(new[..., None] > 0, np.stack([*filled, unscored - new], axis=-1), run.metrics[metric])
