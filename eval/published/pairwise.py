"""DeepConsult's pairwise preference: each report against a baseline's for the same task, in both orders."""

import logging
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Literal

from pydantic import Field, PositiveInt

from leadline.agent.common.records import Options, digest
from leadline.agent.dialogue.actions import Action, Arguments
from leadline.agent.dialogue.formats import user
from leadline.agent.dialogue.turns import ask
from leadline.agent.errors import InputError, TaskFailed, TaskLost
from leadline.eval.claims.parser import parse_report
from leadline.eval.data.task import Task, TaskSet
from leadline.eval.judges.base import Judge
from leadline.eval.judges.prompting import fence
from leadline.eval.published.arithmetic import preference
from leadline.eval.published.prompts import PUBLISHED_PROMPTS, llm_judge
from leadline.eval.reports.reader import read_reports
from leadline.eval.scoring.case import Case
from leadline.eval.store.folder import RunFolder, holds_a_run
from leadline.eval.store.records import UNSCORED, Method, Tally

_log = logging.getLogger(__name__)

_OVERALL = ("win_rate", "tie_rate", "lose_rate", "score")


class Vote(Arguments):
    reason: str = ""
    better: Literal["a", "b"]
    gap: int = Field(ge=0, le=5)


class CompareReports(Action):
    """Say which report is better in each respect."""

    name = "compare_reports"
    instruction_following: Vote
    comprehensiveness: Vote
    completeness: Vote
    writing_quality: Vote


class Pairwise(Options):
    path: Path  # the baseline: a run folder, or a file or folder of reports
    trials: PositiveInt = 3  # in each order

    @cached_property
    def _baseline(self) -> dict[str, list[str]]:
        """Each task's reports, by its question, or by its id where it has none."""
        path = self.path.expanduser()
        found: dict[str, list[str]] = {}
        if holds_a_run(path):
            run = RunFolder.open(path)
            questions = {task.id: task.question for task in run.tasks()}
            rows = ((questions[row.task_id] or row.task_id, row.report) for row in run.results)
        else:
            rows = ((report.prompt or report.id, report.article) for report in read_reports(path))
        for key, report in rows:
            if report:
                found.setdefault(key, []).append(report)
        return found

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.trials, PUBLISHED_PROMPTS.fingerprint, self._baseline)

    def _rivals(self, task: Task) -> list[str]:
        return self._baseline.get(task.question) or self._baseline.get(task.id, [])

    def prepare(self, tasks: TaskSet, judge: Judge) -> Method:
        llm_judge(judge, "pairwise")
        if tasks.tasks and not any(map(self._rivals, tasks.tasks)):
            raise InputError(
                f"{self.path} has no report for any of these tasks. "
                "Set scorers.pairwise.path to a run of the same ones."
            )
        return Method()

    async def score(self, case: Case) -> dict[str, Tally]:
        respects = list(CompareReports.model_fields)
        rivals = self._rivals(case.task)
        verdicts = await self._verdicts(case, rivals) if rivals and case.result.status == "ok" else []
        if len({side for side, _ in verdicts}) < 2:
            names = [*_OVERALL, *(f"{r}/{name}" for r in respects for name in (*_OVERALL, "net_win_rate"))]
            return {f"pairwise/{name}": UNSCORED for name in names}
        metrics: dict[str, Tally] = {}
        for respect in respects:
            votes: list[tuple[str, Vote]] = [(side, getattr(verdict, respect)) for side, verdict in verdicts]
            tallies = preference([(vote.better == side, vote.gap) for side, vote in votes])
            metrics |= {f"pairwise/{respect}/{name}": tally for name, tally in tallies.items()}
        for name in _OVERALL:
            mean = fmean(metrics[f"pairwise/{respect}/{name}"].total for respect in respects)
            metrics[f"pairwise/{name}"] = Tally(mean)
        return metrics | {"pairwise/failed_calls": Tally(2 * self.trials - len(verdicts), 2 * self.trials)}

    async def _verdicts(self, case: Case, rivals: list[str]) -> list[tuple[str, CompareReports]]:
        """Return each usable verdict, with the side on which this run's report stood."""
        own, rival = case.report.cleaned, parse_report(rivals[case.result.repeat % len(rivals)]).cleaned

        async def compare(turn: tuple[str, int]) -> CompareReports | None:
            side, trial = turn
            first, second = (own, rival) if side == "a" else (rival, own)
            # The trial is named, since a task's calls share one seed and would otherwise be copies.
            prompt = PUBLISHED_PROMPTS.render(
                "pairwise",
                question=fence("question", case.task.question),
                first=fence("report", first),
                second=fence("report", second),
                trial=trial,
            )
            try:
                return await ask(case.session, "judge", [user(prompt)], CompareReports, whole=True)
            except (TaskLost, TaskFailed) as error:
                _log.warning(f"A comparison of task {case.task.id} is unscored. {error}")
                return None

        turns = [(side, trial) for side in "ab" for trial in range(1, self.trials + 1)]
        replies = await case.session.each(compare, turns, case.session.services.parallel.calls)
        return [(side, reply) for (side, _), reply in zip(turns, replies, strict=True) if reply]
