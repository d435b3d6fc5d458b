import numpy as np
import pytest

from leadline.eval.scoring.stats.intervals import Ratio
from leadline.eval.scoring.stats.paired import holm, pair
from leadline.experiments.gate.coverage import CASES, coverage
from leadline.experiments.gate.simulate import outcomes
from leadline.experiments.gate.worlds import World


def tallies(totals, counts=1):
    totals = np.asarray(totals, float).reshape(len(totals), -1)
    return np.stack([totals, np.ones_like(totals) * np.reshape(counts, (-1, 1)), 0 * totals], axis=-1)


@pytest.mark.parametrize(("lost", "won"), [(5, 0), (7, 0), (9, 2), (11, 1)])
def test_few_changed_tasks_are_never_surer_than_the_exact_sign_test(lost, won):
    from scipy import stats

    before, after = [1] * lost + [0] * won + [1] * 20, [0] * lost + [1] * won + [1] * 20
    exact = stats.binomtest(won, lost + won, alternative="less").pvalue
    assert exact - 1e-12 <= pair(tallies(before), tallies(after), is_rate=True).p_value <= 2 * exact


def test_many_tasks_give_the_paired_t_test():
    from scipy import stats

    before, noise = np.random.default_rng(0).normal(5, 1, (2, 500))
    after = before + noise - 4.9
    paired, expected = pair(tallies(before), tallies(after), is_rate=False), stats.ttest_rel(after, before)
    assert 2 * paired.p_value == pytest.approx(expected.pvalue)
    assert paired.interval() == pytest.approx(expected.confidence_interval())


def test_a_metric_is_a_ratio_of_sums():
    paired = pair(tallies([1, 9], [1, 19]), tallies([0, 9], [1, 9]), is_rate=True)
    assert (paired.before, paired.after) == (0.5, 0.9)


def test_copies_of_a_result_add_no_evidence():
    before, after = np.random.default_rng(1).binomial(1, [[0.8], [0.5]], (2, 30))
    once = pair(tallies(before), tallies(after), is_rate=True)
    copied = pair(*(tallies(np.repeat(side[:, None], 10, 1)) for side in (before, after)), is_rate=True)
    assert (copied.p_value, copied.interval()) == (once.p_value, once.interval())


def test_swapping_the_runs_mirrors_the_result():
    random = np.random.default_rng(2)
    for _ in range(30):
        counts = random.integers(1, 30, (2, random.integers(2, 40)))
        one, other = (tallies(random.binomial(n, p), n) for n, p in zip(counts, (0.8, 0.7), strict=True))
        forth, back = pair(one, other, is_rate=True), pair(other, one, is_rate=True)
        assert forth.p_value == pytest.approx(back.p_value)
        assert forth.interval()[0] == pytest.approx(-back.interval()[1])


def test_no_change_on_few_tasks_does_not_claim_certainty():
    low, high = pair(tallies([1] * 10), tallies([1] * 10), is_rate=True).interval()
    assert low < -0.26 and high > 0.26  # ten of ten alike leaves 26% open


def test_the_same_rise_on_every_task_is_certain():
    assert pair(tallies([5] * 20), tallies([7] * 20), is_rate=False).p_value < 1e-5


def test_an_unscored_task_leaves_both_sides():
    after = tallies([1, 1, 0])
    after[2] = (0, 0, 1)
    paired = pair(tallies([1, 1, 0]), after, is_rate=True)
    assert (paired.tasks, paired.before, paired.after) == (2, 1, 1)


def test_more_repeats_meeting_more_rare_failures_is_no_alarm():
    after = np.ones((30, 10))
    after[:12, 0] = 0
    assert pair(tallies([1] * 30), tallies(after), is_rate=True).p_value > 0.05


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_one_task_holding_most_citations_is_not_many_trials():
    ratio = Ratio()
    for total, n in [(800, 1000)] + [(1, 1)] * 9:
        ratio.add(total, n)
    low, high = ratio.interval(is_rate=True)
    assert low < 0.77 and high > 0.83


@pytest.mark.parametrize("case", ["citations, near 80%", "tokens, log-normal with SD 1"])
def test_intervals_hold_the_truth(case):
    assert min(coverage(*CASES[case], tasks=20, trials=400)) > 0.91


def test_the_gate_is_quiet_without_a_drop_and_loud_with_one():
    assert outcomes(World(20, (3, 3), run_sd=0.5), 200)["regression"] <= 0.07
    assert outcomes(World(100, accuracy=(0.8, 0.75)), 80)["accuracy"] >= 0.8
