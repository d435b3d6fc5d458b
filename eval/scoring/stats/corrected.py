"""A judge's rate, corrected by trusted labels on a random sample: prediction-powered inference, by task."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leadline.eval.scoring.stats.intervals import degrees_of_freedom, t_quantile, wilson

_ENOUGH_ERROR = 10  # with squared errors of this sum, their own spread is to be trusted


@dataclass(frozen=True)
class JudgedClaims:
    """One entry for each claim. The claims that are labelled come first."""

    tasks: NDArray[np.int64]  # its task's number
    citations: NDArray[np.float64]
    judged: NDArray[np.float64]  # the citations that the judge ruled on; the others are wrong for certain
    passed: NDArray[np.float64]  # those that it found correct


def estimate_corrected(
    claims: JudgedClaims, correct: NDArray[np.float64], *, use_judge: bool = True
) -> tuple[float, float | None, float | None]:
    """Return the share of correct citations and its 95% interval. `correct` is by the labels, for each claim.

    The judge's count is weighted by how well it predicts the labels (PPI++), so a poor judge costs nothing.
    """
    labelled = len(correct)
    judged, passed = claims.judged[:labelled], claims.passed[:labelled]
    weight = 0.0
    if use_judge:
        truth, guess = (counts - counts.sum() / judged.sum() * judged for counts in (correct, passed))
        weight = float(np.clip(truth @ guess / (guess @ guess), 0, 1)) if guess @ guess > 1e-9 else 0.0
    bias = (correct - weight * passed).sum() / judged.sum()
    predicted = weight * claims.passed + bias * claims.judged
    total = claims.citations.sum()
    value = float(np.clip(predicted.sum() / total, 0, 1))
    sizes = np.bincount(claims.tasks, claims.citations)
    if np.count_nonzero(sizes) < 2:
        return value, None, None

    # Each label stands for `scale` claims. Summing by task covers the choice of tasks and of labels at once.
    scale = claims.judged.sum() / judged.sum()
    errors = correct - predicted[:labelled]
    fitted = math.sqrt(labelled / max(labelled - 2, 1)) if scale > 1 else 1.0
    influence = predicted - value * claims.citations
    influence[:labelled] += scale * fitted * errors
    effective_tasks = float(total**2 / (sizes @ sizes))
    degrees = degrees_of_freedom(effective_tasks)
    variance = float((np.bincount(claims.tasks, influence) ** 2).sum()) * (degrees + 1) / degrees
    # Labels that happen to agree with the judge do not prove it right: imagine one error each way.
    variance += 2 * max(0.0, 1 - errors @ errors / _ENOUGH_ERROR) * scale * (scale - 1)
    variance /= total**2
    edge = min(math.sqrt(variance), 0.5)
    inner = min(max(value, edge), 1 - edge)
    trials = inner * (1 - inner) / variance if variance > 1e-15 else effective_tasks
    return value, *wilson(value, trials, t_quantile(min(degrees, max(labelled - 1, 1)), 0.975))
