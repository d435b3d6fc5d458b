"""Leadline's own merge gate: the present code, replayed on a real model's recorded calls.

After a change to a prompt, run `python experiments/record_regressions.py`.
"""

import pytest

from leadline.eval.testing import assert_no_regression
from leadline.experiments.gate.planted import FAULTS
from leadline.experiments.record_regressions import BASELINE, RECORDING


@pytest.fixture
def replay(leadline):
    return lambda: leadline("run", f"replay={RECORDING}", "tracking.enabled=false", "out=run", "--json")


def test_the_recording_replays_and_passes_the_gate(replay):
    outcome = replay()
    assert outcome.code == 0, outcome.err
    assert outcome.json["usage"]["paid_calls"] == 0
    assert_no_regression(BASELINE, "run")


def test_shifted_citations_fail_the_gate(replay, leadline):
    with FAULTS["shifted-citations"]:
        assert replay().code == 0
    verdict = leadline("gate", BASELINE, "run")
    assert verdict.code == 1 and "citation_accuracy" in verdict.out


@pytest.mark.parametrize("fault", ["less-search", "wasted-round"])
def test_a_fault_that_changes_a_request_fails_the_replay(replay, fault):
    with FAULTS[fault]:
        outcome = replay()
    assert outcome.code == 1 and "recording does not hold" in outcome.err
