"""Gives a failed or wrong task its failure type and failing step, with no model call."""

from collections.abc import Mapping

from leadline.eval.scoring.case import Case
from leadline.eval.store.records import Failure, Tally


def diagnose(case: Case, metrics: Mapping[str, Tally]) -> Failure | None:
    completion = metrics["task_completion"]
    if completion.total or not completion.n:
        return None
    if "retrieval_recall" in metrics and metrics["retrieval_recall"].total < 1:
        return Failure(type="retrieval", reason="A gold source was never found.")
    if any(claim.verdict == "unsupported" for claim in case.claims):
        return Failure(type="hallucination", reason="A claim is not in its source.")
    return Failure(type="omission", reason="The report leaves out what was asked.")
