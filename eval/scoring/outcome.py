"""The result layer: how well a report is cited, and whether it does its task."""

import re
from collections.abc import Iterable, Sequence

from leadline.agent.common.text.terms import terms
from leadline.eval.claims.urls import url_key
from leadline.eval.data.task import Task
from leadline.eval.judges.base import Verdict
from leadline.eval.scoring.answers import states_answer
from leadline.eval.scoring.case import Case
from leadline.eval.store.records import UNSCORED, Tally

_ASKING = re.compile(r"(?i)\b(?:what|which|how|whether|why)\b|什么|哪|如何|是否")


def has_criteria(task: Task) -> bool:
    return bool(task.answers or task.key_points or not task.answerable)


def citation_metrics(case: Case) -> dict[str, Tally]:
    if case.result.status == "failed":
        return {
            "citation_accuracy": Tally(0, 0),
            "citation_recall": Tally(0),
            "effective_citations": Tally(0),
        }
    citations = [citation for claim in case.claims for citation in claim.citations]
    dangling = sum(len(claim.dangling) for claim in case.claims)
    correct = [
        None if citation.verdict == "unscored" else citation.verdict == "correct" for citation in citations
    ]
    accuracy = _pool([*correct, *[False] * dangling])
    recall = [None if claim.verdict == "unscored" else claim.verdict == "supported" for claim in case.claims]
    return {
        "citation_accuracy": accuracy,
        "citation_recall": share_of(recall),
        "effective_citations": Tally(
            accuracy.total, int(accuracy.n > 0 or not accuracy.unscored), accuracy.unscored
        ),
        "quoted_share": _pool([claim.quoted for claim in case.claims if claim.quoted is not None]),
        "dangling_markers": Tally(dangling),
        "uncited_references": Tally(len(case.report.uncited_references)),
    } | (
        {"unretrieved_urls": Tally(len({c.url for c in citations if c.verdict == "unretrieved"}))}
        if case.result.sources_known
        else {}
    )


def source_metrics(case: Case) -> dict[str, Tally]:
    gold = set(map(url_key, case.task.sources))
    if not gold or not case.task.answerable:
        return {}

    def recall(urls: Iterable[str]) -> Tally:
        return Tally(
            len(gold.intersection(map(url_key, urls))) / len(gold) if case.result.status == "ok" else 0
        )

    # Guessing the address of a gold page is not finding it.
    cited = [c.url for claim in case.claims for c in claim.citations if c.verdict != "unretrieved"]
    metrics = {"source_recall": recall(cited)}
    if case.result.sources_known:
        metrics["retrieval_recall"] = recall(case.result.sources)
    return metrics


async def completion_metrics(case: Case) -> dict[str, Tally]:
    task, report = case.task, case.report
    if not task.answerable:
        return {"task_completion": Tally(case.result.status == "ok" and report.abstains)}

    metrics = {}
    ways: list[bool | None] = []  # each way to complete the task; None where the judge could not tell
    if task.answers:
        matched = not report.abstains and states_answer(report.prose, task.question, task.answers)
        metrics["answer_match"] = Tally(matched)
        ways.append(matched)
    if task.key_points:
        made = await _key_points_made(case)
        metrics["key_point_recall"] = share_of(made)
        ways.append(_at_least(made, len(made) / 2))
    if not ways:
        ways = [
            None if claim.verdict == "unscored" else claim.verdict == "supported" for claim in case.claims
        ]
    completed = _at_least(ways, 1)
    return metrics | {"task_completion": UNSCORED if completed is None else Tally(completed)}


async def _key_points_made(case: Case) -> list[bool | None]:
    prose, asked = case.report.prose, terms(case.task.question)
    idle = [claim.text for claim in case.report.claims if claim.abstention or _only_asks(claim.text, asked)]
    if len(idle) == len(case.report.claims):
        return [False] * len(case.task.key_points)
    for text in (*idle, case.task.question):
        prose = prose.replace(text, " ")
    rulings = await case.judge.check(case.task.key_points, [prose], case.session)
    return [ruling.supported if isinstance(ruling, Verdict) else None for ruling in rulings]


def _only_asks(sentence: str, asked: list[str]) -> bool:
    """A question shares most of its words with a key point, so a judge may take its echo for the point."""
    if sentence.endswith(("?", "？")):
        return True
    said = terms(sentence)
    is_announced = len(asked) > 4 and said[-len(asked) :] == asked and _ASKING.search(sentence)
    return bool(is_announced) or set(said) == set(asked)


def _at_least(marks: Sequence[bool | None], needed: float) -> bool | None:
    if marks.count(True) >= needed:
        return True
    return None if marks.count(True) + marks.count(None) >= needed else False


def _pool(marks: Sequence[bool | None]) -> Tally:
    unscored = marks.count(None)
    return Tally(marks.count(True), len(marks) - unscored, unscored)


def share_of(marks: Sequence[bool | None]) -> Tally:
    """Every task weighs the same, so that a failed one can score 0."""
    hits, judged, unscored = _pool(marks)
    return Tally(hits / judged, 1, unscored) if judged else Tally(0, 0, unscored)
