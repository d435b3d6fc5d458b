import numpy as np
import pytest

from leadline.eval.scoring.stats.corrected import JudgedClaims, estimate_corrected
from leadline.eval.scoring.stats.intervals import Ratio
from leadline.experiments.gate.correction import Labelling, measure


@pytest.mark.parametrize("world", [Labelling(), Labelling(accuracy=0.5, tasks=20, judge_sd=1.5)])
def test_the_interval_covers_the_truth_and_is_narrower_than_that_of_the_labels(world):
    found = measure(world, 600)
    assert found["corrected"][0] >= 0.93 and found["corrected"][1] < 0.95 * found["labels"][1]


def test_with_every_claim_labelled_the_judge_does_not_matter():
    claims, labels = Labelling(tasks=30, claims=5, labels=10_000).draw(np.random.default_rng(0))
    ratio = Ratio()
    for total, n in zip(np.bincount(claims.tasks, labels), np.bincount(claims.tasks), strict=True):
        ratio.add(total, n)
    assert estimate_corrected(claims, labels) == pytest.approx((ratio.value, *ratio.interval(is_rate=True)))


def test_labels_that_all_agree_leave_doubt_and_dangling_markers_stay_wrong():
    ones = np.ones(2000)
    value, low, _ = estimate_corrected(JudgedClaims(np.arange(2000) % 500, ones, ones, ones), ones[:100])
    assert value == 1 and low < 0.97
    assert estimate_corrected(JudgedClaims(np.arange(2000) % 500, 2 * ones, ones, ones), ones[:100])[0] == 0.5
