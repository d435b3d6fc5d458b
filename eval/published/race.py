"""RACE, DeepResearch Bench's quality score against a reference report, in both orders."""

import json
import logging
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter

from leadline.agent.common.records import digest
from leadline.agent.common.text.terms import estimate_tokens
from leadline.agent.common.wording import pluralize
from leadline.agent.dialogue.actions import Arguments, FormatError
from leadline.agent.dialogue.formats import user
from leadline.agent.dialogue.parsing import visible_text
from leadline.agent.dialogue.turns import UnusableReply, parse
from leadline.agent.errors import InputError, TaskFailed, TaskLost
from leadline.agent.model.settings import ModelSettings
from leadline.agent.model.wire import OVERFLOW
from leadline.eval.data.task import TaskSet
from leadline.eval.judges.base import Judge
from leadline.eval.judges.prompting import fence
from leadline.eval.published.arithmetic import RACE_PARTS, Scored, criterion_weight, race_scores
from leadline.eval.published.leaderboards import LeaderboardScorer
from leadline.eval.published.prompts import (
    PUBLISHED_PROMPTS,
    BenchmarkPrompt,
    benchmark_prompts,
    json_reply,
)
from leadline.eval.published.race_data import Criterion, RaceReference, read_references
from leadline.eval.scoring.case import Case
from leadline.eval.store.records import UNSCORED, Method, Tally

_log = logging.getLogger(__name__)

_CLEANED_AT_ONCE_TOKENS = 50_000
_MOST_SPLITS = 3


class _Grade(Arguments):
    criterion: str
    article_1_score: object = None
    article_2_score: object = None


class _Grades(Arguments):
    comprehensiveness: list[_Grade]
    insight: list[_Grade]
    instruction_following: list[_Grade]
    readability: list[_Grade]


class Race(LeaderboardScorer):
    path: Path  # a clone of the benchmark
    swap: bool = True  # judge again with the reference first
    cleaning_effort: str | None = (
        None  # the reasoning effort at which `model` removes citations; unset: its own
    )

    def list_models(self) -> dict[str, ModelSettings]:
        if self.model is None:
            return {}
        effort = self.cleaning_effort or self.model.reasoning_effort
        return {
            "judge/race": self.model,
            "judge/clean": self.model.model_copy(update={"reasoning_effort": effort}),
        }

    @cached_property
    def _standards(self) -> dict[str, RaceReference]:
        return read_references(self.path)

    @cached_property
    def _benchmark(self) -> dict[str, BenchmarkPrompt]:
        return benchmark_prompts(self.path, "clean", "race") if self.prompts == "benchmark" else {}

    @cached_property
    def fingerprint(self) -> str:
        data = {prompt: (s.criteria.model_dump(), s.reference) for prompt, s in self._standards.items()}
        return digest(
            self.extraction,
            self.swap,
            self._benchmark or PUBLISHED_PROMPTS.fingerprint,
            data,
            *self.model_fingerprints(),
        )

    def prepare(self, tasks: TaskSet, judge: Judge) -> Method:
        if self.cleaning_effort and not self.model:
            raise InputError("scorers.race.cleaning_effort needs scorers.race.model. Or use scorers=[drb].")
        method = self.describe_method(judge, "race", *["clean"] * (self.extraction == "model"))
        lacking = sum(task.question not in self._standards for task in tasks.tasks)
        if lacking and lacking == len(tasks.tasks):
            raise InputError(
                f"{self.path} has criteria and a reference for none of these tasks' prompts. "
                "RACE scores DeepResearch Bench's own tasks: use dataset=drb."
            )
        if lacking:
            _log.warning(
                f"RACE leaves {pluralize(lacking, 'task')} unscored, for want of a reference "
                f"or criteria in {self.path}."
            )
        return method

    async def score(self, case: Case) -> dict[str, Tally]:
        families = ("race", "race_swapped") if self.swap else ("race",)
        metrics = {f"{family}/{part}": UNSCORED for family in families for part in RACE_PARTS}
        standard = self._standards.get(case.task.question)
        if standard is None or case.result.status != "ok":
            return metrics
        try:
            article = (
                case.report.cleaned
                if self.extraction == "parser"
                else await self._clean(case, case.result.report)
            )
            for family in families:
                metrics |= await self._judge(case, article, standard, family)
        except (TaskLost, TaskFailed) as error:
            _log.warning(f"RACE left task {case.task.id} unscored. {error}")
        return metrics

    def _prompt(self, step: str, case: Case, **values: str) -> str:
        if self._benchmark:
            return self._benchmark[step].filled(case.task.language, **values)
        return PUBLISHED_PROMPTS.render(step, **{name: fence(name, text) for name, text in values.items()})

    async def _clean(self, case: Case, text: str, splits: int = _MOST_SPLITS) -> str:
        """The reply is as long as the text, so a text that is too long, or is cut off, is cleaned in halves."""
        role = self.role("clean")
        model = case.session.model(role)
        if estimate_tokens(text) <= min(model.max_tokens, model.prompt_tokens, _CLEANED_AT_ONCE_TOKENS):
            request = {"messages": [user(self._prompt("clean", case, article=text))]}
            reply, _ = await case.session.complete(role, "clean", request)
            if reply.finish_reason in ("content_filter", "refusal") or reply.message.get("refusal"):
                raise TaskFailed("refusal", "The judge refused to remove the report's citations.")
            if reply.finish_reason not in ("length", OVERFLOW):
                return visible_text(reply.message.get("content"))  # empty for a list of references
            if not splits:
                raise UnusableReply("context", "The report without its citations was cut off, even in parts.")
            splits -= 1
        middle = len(text) // 2
        cut = next(
            (at for gap in ("\n\n", "\n", " ") if (at := text.rfind(gap, middle // 2, middle)) > 0), middle
        )
        return "\n".join([await self._clean(case, half, splits) for half in (text[:cut], text[cut:])])

    async def _judge(
        self, case: Case, article: str, standard: RaceReference, family: str
    ) -> dict[str, Tally]:
        if not article.strip():
            raise UnusableReply("invalid_reply", "Nothing was left of the report without its citations.")
        swapped, criteria = family != "race", standard.criteria
        first, second = (standard.reference, article) if swapped else (article, standard.reference)
        shown = {
            name: [criterion.model_dump(exclude={"weight"}) for criterion in listed]
            for name, listed in criteria.criterions.items()
        }
        prompt = self._prompt(
            "race",
            case,
            task_prompt=case.task.question,
            article_1=first,
            article_2=second,
            criteria_list=json.dumps(shown, ensure_ascii=False, indent=2),
        )

        def convert(reply: str) -> dict[str, list[Scored]]:
            grades = json_reply(TypeAdapter(_Grades))(reply)
            scored = {
                name: _weigh_grades(given, criteria.criterions[name], swapped) for name, given in grades
            }
            if empty := [name for name, items in scored.items() if not items]:
                raise FormatError(
                    "parameter", f"Give both articles scores from 0 to 10 under {', '.join(empty)}."
                )
            return scored

        scored = await parse(case.session, self.role("race"), family, prompt, convert)
        asked = {name: len(criteria.criterions[name]) for name in scored}
        omitted = sum(max(asked[name] - len(items), 0) for name, items in scored.items())
        scores = race_scores(criteria.dimension_weight, scored)
        metrics = {f"{family}/{part}": Tally(value) for part, value in scores.items()}
        return metrics | {f"{family}/omitted_criteria": Tally(omitted, sum(asked.values()))}


def _weigh_grades(grades: list[_Grade], criteria: list[Criterion], swapped: bool) -> list[Scored]:
    weights = {criterion.criterion: criterion.weight for criterion in criteria}
    scored = []
    for grade in grades:
        try:
            first, second = float(str(grade.article_1_score)), float(str(grade.article_2_score))
        except ValueError:
            continue
        if 0 <= first <= 10 and 0 <= second <= 10:
            candidate, reference = (second, first) if swapped else (first, second)
            scored.append((criterion_weight(grade.criterion, weights), candidate, reference))
    return scored
