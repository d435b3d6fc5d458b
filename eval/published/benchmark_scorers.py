"""The scorers that come with a benchmark's tasks. They add up the judge's rulings by its makers' arithmetic."""

import re

from leadline.agent.common.records import Options
from leadline.eval.claims.urls import BARE_URL, trim_url, url_key
from leadline.eval.data.task import TaskSet
from leadline.eval.judges.base import Criterion, Judge, Submission, Verdict
from leadline.eval.judges.grading.by_words import grade_report
from leadline.eval.judges.llm import LlmJudge
from leadline.eval.published.arithmetic import drb2_metrics, simpleqa_metrics
from leadline.eval.published.prompts import llm_judge
from leadline.eval.scoring.case import Case, Scorer
from leadline.eval.store.records import UNSCORED, CheckedCriterion, Method, Tally

_OWN_PROMPTS = Method(
    differences=("the arithmetic is the benchmark's, and the judge and its prompts are not",)
)
_READ_CHARACTERS = 150_000  # of a report, by DeepResearch Bench II
_ATTEMPT = Criterion(
    kind="rubric",
    text="Offers an answer to the question, right or wrong, even as a guess or with doubts. "
    "Background that leaves the question open is not an answer.",
)


class Accuracy(Options):
    """The share of tasks answered correctly. A task that failed is wrong."""

    benchmark: str

    def prepare(self, tasks: TaskSet, judge: Judge) -> Method:
        return _OWN_PROMPTS

    async def score(self, case: Case) -> dict[str, Tally]:
        correct = _is_correct(case)
        return {f"{self.benchmark}/accuracy": UNSCORED if correct is None else Tally(correct)}


class SimpleQaGrades(Options):
    """Correct, incorrect or not attempted. A task that failed is not attempted."""

    def prepare(self, tasks: TaskSet, judge: Judge) -> Method:
        return _OWN_PROMPTS

    async def score(self, case: Case) -> dict[str, Tally]:
        correct = _is_correct(case)
        attempted = None if correct is None else correct or await _is_attempted(case)
        metrics = simpleqa_metrics(bool(correct), bool(attempted))
        return dict.fromkeys(metrics, UNSCORED) if attempted is None else metrics


class Drb2Rubrics(Options):
    """As in the benchmark, a task with no report, or with an item that was not judged, is left out."""

    def prepare(self, tasks: TaskSet, judge: Judge) -> Method:
        llm_judge(judge, "drb2")
        return _OWN_PROMPTS

    async def score(self, case: Case) -> dict[str, Tally]:
        assert case.task.benchmark
        items = [each for each in case.criteria if each.kind == "rubric"]
        tainted = _find_blocked_claims(case)
        marks = [_mark(item, tainted) for item in items]
        metrics = drb2_metrics(list(zip(case.task.benchmark.dimensions, marks, strict=True)))
        is_whole = case.result.status == "ok" and all(item.is_met is not None for item in items)
        return metrics if is_whole else dict.fromkeys(metrics, UNSCORED)


def find_benchmark_scorers(tasks: TaskSet) -> dict[str, Scorer]:
    known: dict[str, Scorer] = {
        "drb2": Drb2Rubrics(),
        "simpleqa": SimpleQaGrades(),
        **{name: Accuracy(benchmark=name) for name in ("frames", "browsecomp")},
    }
    names = {task.benchmark and task.benchmark.name for task in tasks.tasks}
    return {name: scorer for name, scorer in known.items() if names == {name}}


def _is_correct(case: Case) -> bool | None:
    return next((each.is_met for each in case.criteria if each.kind == "answer"), None)


async def _is_attempted(case: Case) -> bool | None:
    """A report can leave the question open without saying so, which only a chat model can tell."""
    if case.result.status != "ok" or case.abstains:
        return False
    if not isinstance(case.judge, LlmJudge):
        return True
    submission = Submission(case.task.question, case.result.report, case.report)
    (ruling,) = await grade_report(case.judge, submission, [_ATTEMPT], case.session)
    return ruling.supported if isinstance(ruling, Verdict) else None


def _find_blocked_claims(case: Case) -> list[tuple[int, int]]:
    """Return where the report cites or names the blocked source. A reference's title can give a copy away."""
    if not (blocked := case.task.blocked):
        return []
    lines = (line for line in case.result.report.split("\n") if blocked.is_named_in(line))
    found = (re.findall(BARE_URL, line) for line in lines)
    copies = {url_key(trim_url(urls[0])) for urls in found if len(set(urls)) == 1}
    return [
        (claim.start, claim.end)
        for claim in case.report.claims
        if blocked.is_named_in(claim.text)
        or any(blocked.covers(url) or url_key(url) in copies for url in claim.urls)
    ]


def _mark(item: CheckedCriterion, tainted: list[tuple[int, int]]) -> int:
    if not item.is_met or any(start >= _READ_CHARACTERS for start, _ in item.spans):
        return 0
    return -1 if any(start < to and since < end for start, end in item.spans for since, to in tainted) else 1
