"""The gate as an assertion, for pytest or any other test runner."""

from pathlib import Path

from leadline.eval.analysis.compare.document import as_text
from leadline.eval.analysis.gate.actions import RunSource, run_gate
from leadline.eval.analysis.gate.policy import Policy
from leadline.eval.analysis.gate.report import verdict_blocks
from leadline.eval.analysis.gate.verdict import GateResult


def assert_no_regression(
    baseline: RunSource, candidate: RunSource, policy: Policy | Path | str | None = None
) -> GateResult:
    """Fail with the gate's whole report unless it passes. "Cannot tell" fails too."""
    __tracebackhide__ = True
    verdict = run_gate(baseline, candidate, policy)
    if verdict.status != "pass":
        raise AssertionError(as_text(verdict_blocks(verdict)))
    return verdict
