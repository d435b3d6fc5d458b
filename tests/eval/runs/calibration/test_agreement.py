import random

import pytest

from leadline.eval.runs.calibration.agreement import LABELS, measure_agreement


def test_figures_match_scikit_learn():
    from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score

    rng = random.Random(0)
    pairs = [(rng.choice(LABELS), rng.choice(LABELS)) for _ in range(200)]
    truth, said = ([label == "supported" for label in side] for side in zip(*pairs, strict=True))
    found = measure_agreement(pairs)
    assert found.balanced_accuracy == pytest.approx(balanced_accuracy_score(truth, said))
    assert found.kappa == pytest.approx(cohen_kappa_score(truth, said))


def test_a_judge_failure_is_counted_and_not_graded():
    found = measure_agreement([("supported", "supported"), ("partial", "unsupported"), ("supported", None)])
    assert (found.n, found.unscored, found.balanced_accuracy) == (2, 1, 1)
    assert found.confusion["supported"] == {"supported": 1, "partial": 0, "unsupported": 0, "unscored": 1}
    assert found.intervals["balanced_accuracy"][0] < 0.5  # two rows prove little


def test_one_kind_of_label_leaves_balanced_accuracy_undefined():
    found = measure_agreement([("supported", "supported")] * 5)
    assert (found.sensitivity, found.specificity, found.balanced_accuracy, found.kappa) == (
        1,
        None,
        None,
        None,
    )
    assert found.intervals["specificity"] is None


def test_intervals_cover_the_truth_about_95_times_in_100():
    rng = random.Random(1)
    covered = 0
    for _ in range(150):
        pairs = [("supported", "supported" if rng.random() < 0.8 else "partial") for _ in range(30)]
        pairs += [("unsupported", "unsupported" if rng.random() < 0.7 else "supported") for _ in range(60)]
        low, high = measure_agreement(pairs).intervals["balanced_accuracy"]
        covered += low <= 0.75 <= high
    assert 135 <= covered < 150
