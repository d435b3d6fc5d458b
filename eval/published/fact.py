"""FACT, DeepResearch Bench's citation accuracy. Partial support counts, and an unreadable page does not."""

import logging
import re
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from leadline.agent.common.records import digest
from leadline.agent.common.text.terms import estimate_tokens
from leadline.agent.dialogue.actions import Arguments, FormatError
from leadline.agent.dialogue.turns import UnusableReply, parse
from leadline.agent.errors import InputError, TaskFailed, TaskLost
from leadline.agent.model.settings import ModelSettings
from leadline.eval.data.task import TaskSet
from leadline.eval.judges.base import Judge, Verdict
from leadline.eval.judges.excerpts import excerpts
from leadline.eval.judges.prompting import fence, number_lines
from leadline.eval.published.arithmetic import fact_metrics, unscored_fact
from leadline.eval.published.leaderboards import LeaderboardScorer
from leadline.eval.published.prompts import (
    PUBLISHED_PROMPTS,
    BenchmarkPrompt,
    benchmark_prompts,
    json_reply,
)
from leadline.eval.reports.report import with_references
from leadline.eval.scoring.case import Case
from leadline.eval.store.records import UNSCORED, Method, Tally

_log = logging.getLogger(__name__)

_LINK = re.compile(r"\[([^\[\]]{1,1000})\]\([^()]{1,4000}\)")
_FRAME_TOKENS = 1_200

Marks = list[bool | None]


class _Cited(Arguments):
    fact: str
    url: str | None = None


class _Validation(Arguments):
    idx: int
    result: Literal["supported", "unsupported", "unknown"]


class Fact(LeaderboardScorer):
    path: Path | None = None  # a clone of the benchmark, for its prompts

    def list_models(self) -> dict[str, ModelSettings]:
        return {"judge/fact": self.model} if self.model else {}

    @cached_property
    def _benchmark(self) -> dict[str, BenchmarkPrompt]:
        if self.prompts == "own":
            return {}
        if self.path is None:
            raise InputError("The benchmark's prompts need scorers.fact.path, a clone of DeepResearch Bench.")
        return benchmark_prompts(self.path, "extract", "deduplicate", "validate")

    @property
    def fingerprint(self) -> str:
        return digest(
            self.extraction, self._benchmark or PUBLISHED_PROMPTS.fingerprint, *self.model_fingerprints()
        )

    def prepare(self, tasks: TaskSet, judge: Judge) -> Method:
        if self.prompts == "own" and (self.path or self.model):
            raise InputError(
                f"scorers.fact.{'path' if self.path else 'model'} is used only with the benchmark's prompts. "
                "Add scorers.fact.prompts=benchmark."
            )
        return self.describe_method(judge, "fact")

    async def score(self, case: Case) -> dict[str, Tally]:
        dangling: Marks = [None for claim in case.claims for _ in claim.dangling]
        if self.extraction == "parser" and not self._benchmark:
            # The judge has already ruled on each source alone, so this costs no call.
            labels = [citation.alone for claim in case.claims for citation in claim.citations]
            return fact_metrics(
                [None if label is None else label != "unsupported" for label in labels] + dangling
            )
        if case.result.status != "ok":
            return unscored_fact()
        if self.extraction == "parser":
            pairs = [(url, claim.text) for claim in case.claims for url in claim.urls]
        else:
            try:
                pairs, dangling = await self._extract(case), []
            except (TaskLost, TaskFailed) as error:
                _log.warning(f"FACT left task {case.task.id} unscored. {error}")
                return unscored_fact() | {"fact/valid_rate": UNSCORED}
        by_url: dict[str, list[str]] = {}
        for url, statement in pairs:
            by_url.setdefault(url, []).append(statement)
        session = case.session
        marks = await session.each(
            lambda url: self._check_page(case, url, by_url[url]),
            list(by_url),
            session.services.parallel.calls,
        )
        return fact_metrics([mark for page in marks for mark in page] + dangling)

    async def _extract(self, case: Case) -> list[tuple[str, str]]:
        report = with_references(case.result)
        if self._benchmark:
            prompt = self._benchmark["extract"].filled(case.task.language, report_text=report)
        else:
            prompt = PUBLISHED_PROMPTS.render("extract", report_text=fence("report", report))
        cited = await parse(
            case.session, self.role("fact"), "extract", prompt, json_reply(TypeAdapter(list[_Cited]))
        )
        return [((item.url or "").partition("#:~:text=")[0], _LINK.sub(r"[\1]", item.fact)) for item in cited]

    async def _check_page(self, case: Case, url: str, statements: list[str]) -> Marks:
        try:
            statements = await self._distinct(case, statements)
            text = await case.sources.text(url) if url else None
            if isinstance(text, str) and self._benchmark:
                return await self._validate(case, text, statements)
            if isinstance(text, str):
                rulings = await case.judge.check(statements, [text], case.session)
                return [r.label != "unsupported" if isinstance(r, Verdict) else None for r in rulings]
        except (TaskLost, TaskFailed) as error:
            _log.warning(f"FACT left a page of task {case.task.id} unscored. {error}")
        return [None] * len(statements)

    async def _distinct(self, case: Case, statements: list[str]) -> list[str]:
        if not self._benchmark or self.extraction == "parser" or len(statements) == 1:
            return list(dict.fromkeys(statements))
        prompt = self._benchmark["deduplicate"].filled(
            case.task.language, statements=number_lines(statements)
        )
        try:
            kept = await parse(
                case.session, self.role("fact"), "deduplicate", prompt, json_reply(TypeAdapter(list[int]))
            )
        except UnusableReply:
            return statements
        is_usable = kept and all(1 <= number <= len(statements) for number in kept)
        return [statements[number - 1] for number in dict.fromkeys(kept)] if is_usable else statements

    async def _validate(self, case: Case, text: str, statements: list[str]) -> Marks:
        listing = number_lines(statements)
        room = case.session.model(self.role("fact")).prompt_tokens - estimate_tokens(listing) - _FRAME_TOKENS
        if estimate_tokens(text) > room > 0:
            text = excerpts([text], statements, room)[0]

        def convert(reply: str) -> Marks:
            found = json_reply(TypeAdapter(list[_Validation]))(reply)
            if sorted(item.idx for item in found) != list(range(1, len(statements) + 1)):
                raise FormatError("parameter", f"Give one result for each idx from 1 to {len(statements)}.")
            return [None if item.result == "unknown" else item.result == "supported" for item in found]

        prompt = self._benchmark["validate"].filled(case.task.language, reference=text, statements=listing)
        return await parse(case.session, self.role("fact"), "validate", prompt, convert)
