import pytest

from leadline.eval.published.arithmetic import criterion_weight, nugget_metrics, preference, race_scores


def test_race_overall_is_not_the_weighted_mean_of_its_dimensions():
    scores = race_scores({"a": 0.6, "b": 0.4}, {"a": [(0.1, 4, 8), (0.3, 8, 8)], "b": [(1, 4, 8)]})
    assert scores == pytest.approx({"a": 0.4667, "b": 0.3333, "overall": 0.4203}, abs=5e-5)
    assert race_scores({"a": 1}, {"a": [(1, 0, 0)]}) == {"a": 0, "overall": 0}


def test_a_reworded_criterion_finds_its_weight():
    weights = {"Depth of analysis": 0.7, "Depth": 0.2, "Tone": 0.3}
    named = ["Depth", "depth", "analysis", "The tone used", "Colour"]
    assert [criterion_weight(name, weights) for name in named] == pytest.approx([0.2, 0.2, 0.7, 0.3, 0.4])


def test_a_gap_of_zero_still_votes():
    found = preference([(True, 2), (True, 1), (False, 1), (True, 1), (True, 3), (False, 0)])
    assert (found["win_rate"].total, found["score"].total) == (1, 6)
    tie = preference([(True, 5), (False, 0)])
    assert (tie["tie_rate"].total, tie["net_win_rate"].n) == (1, 0)


def test_nuggets():
    found = nugget_metrics([(True, 1), (True, 0.5), (True, 0), (False, 1)])
    assert [tally.total for tally in found.values()] == pytest.approx([1 / 3, 0.5, 0.5, 0.625])
