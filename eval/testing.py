"""The gate as an assertion, for pytest or any other test runner."""

from pathlib import Path

from leadline.eval.compare.document import as_text
from leadline.eval.gate.actions import Run, gate
from leadline.eval.gate.policy import Policy
from leadline.eval.gate.report import verdict_blocks
from leadline.eval.gate.verdict import Verdict


def assert_no_regression(baseline: Run, candidate: Run, policy: Policy | Path | str | None = None) -> Verdict:
    """Fail with the gate's whole report unless it passes. "Cannot tell" fails too."""
    __tracebackhide__ = True
    verdict = gate(baseline, candidate, policy)
    if verdict.status != "pass":
        raise AssertionError(as_text(verdict_blocks(verdict)))
    return verdict
