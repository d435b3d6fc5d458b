"""A judge on any chat model. One call rules on all the claims that cite a source."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from leadline.agent.common.records import Json, Options, digest
from leadline.agent.common.text.passages import best_sentences
from leadline.agent.common.text.terms import estimate_tokens
from leadline.agent.common.wording import shorten
from leadline.agent.dialogue.actions import Action, Arguments
from leadline.agent.dialogue.formats import system, user
from leadline.agent.errors import TaskFailed, TaskLost
from leadline.agent.model.settings import ModelSettings
from leadline.agent.runtime.session import Session
from leadline.eval.judges.base import (
    Agreement,
    Criterion,
    JudgeFailure,
    Ruling,
    Submission,
    Verdict,
    context_of,
)
from leadline.eval.judges.excerpts import QuoteFinder, excerpts
from leadline.eval.judges.findings import (
    FRAME_TOKENS,
    QUOTES_OFFERED,
    InAnyCase,
    collect_rulings,
    list_schema,
    split_evenly,
)
from leadline.eval.judges.grading.by_llm import grade_by_llm
from leadline.eval.judges.prompting import JUDGE_PROMPTS, fence, model_fingerprint, number_lines

VERSION = 2  # raise it whenever a change to the code could change a verdict

_SOURCE_TOKENS = 12_000  # shown to a capable model, however few the claims
_CLAIM_SOURCE_TOKENS = 600  # of a long source, for each claim
_LONGEST_CONTEXT = 500  # characters of a question, a heading or the sentence before
_LONGEST_NOTICE = 3_000  # characters; a longer page has content, whatever it says of itself


class ClaimFinding(Arguments):
    claim: int = Field(description="The claim's number.")
    quote: str = Field("", description="The deciding words, copied exactly from the source.")
    reason: str = Field("", description="One short sentence.")
    verdict: InAnyCase[Literal["supported", "partial", "unsupported", "unreadable"]]


class GiveVerdicts(Action):
    """Give one verdict for every claim."""

    name = "give_verdicts"
    verdicts: list[ClaimFinding]


class LlmJudge(Options):
    model: ModelSettings

    @property
    def name(self) -> str:
        return f"llm {self.model.name}"

    @property
    def fingerprint(self) -> str:
        return digest("llm", VERSION, JUDGE_PROMPTS.fingerprint, model_fingerprint(self.model))

    @property
    def agreement(self) -> Sequence[Agreement]:
        return ()

    async def check(self, claims: Sequence[str], sources: Sequence[str], session: Session) -> list[Ruling]:
        """A small model gets one claim, a short source, and sentences to choose its quote from."""
        if not claims:
            return []
        longest = max(estimate_tokens(claim + _surroundings(claim)) for claim in claims)
        spare = self.model.prompt_tokens - FRAME_TOKENS - estimate_tokens(_question(claims))
        batches = split_evenly(claims, self.model, spare // (longest + _CLAIM_SOURCE_TOKENS))

        async def judge(batch: list[str]) -> list[Ruling]:
            return await self._judge(batch, sources, self._room(batch, len(sources)), session)

        judged = await session.each(judge, batches, session.services.parallel.calls)
        return [outcome for outcomes in judged for outcome in outcomes]

    async def grade(
        self, submission: Submission, criteria: Sequence[Criterion], session: Session
    ) -> list[Ruling]:
        return await grade_by_llm(self.model, submission, criteria, session)

    def _room(self, claims: list[str], sources: int) -> int:
        wanted = _CLAIM_SOURCE_TOKENS * max(len(claims), sources)
        if not self.model.is_small:
            wanted = max(wanted, _SOURCE_TOKENS)
        return min(
            wanted,
            self.model.prompt_tokens
            - FRAME_TOKENS
            - estimate_tokens(number_lines(claims) + _context(claims)),
        )

    async def _judge(
        self, claims: list[str], sources: Sequence[str], room: int, session: Session
    ) -> list[Ruling]:
        if room < _CLAIM_SOURCE_TOKENS // 4:
            return [JudgeFailure(reason="The claim and its source do not fit the judge's context.")] * len(
                claims
            )
        try:
            return await self._ask(claims, excerpts(sources, list(map(_query, claims)), room), session)
        except (TaskLost, TaskFailed) as error:
            if not (isinstance(error, TaskFailed) and error.stop == "context"):
                return [JudgeFailure(reason=str(error))] * len(claims)
            if len(claims) == 1 and room <= _CLAIM_SOURCE_TOKENS:
                return [JudgeFailure(reason=str(error))]
        # Half the claims need half the room, so each keeps its passages.
        room = min(room, max(sum(map(estimate_tokens, sources)), _CLAIM_SOURCE_TOKENS * len(claims))) // 2
        halves = filter(None, (claims[: len(claims) // 2], claims[len(claims) // 2 :]))
        return [outcome for half in halves for outcome in await self._judge(half, sources, room, session)]

    async def _ask(self, claims: list[str], texts: list[str], session: Session) -> list[Ruling]:
        if not any(texts):
            return [JudgeFailure(reason="The source has no prose to judge against.")] * len(claims)
        quotes = QuoteFinder(texts)
        may_be_notice = sum(map(len, texts)) <= _LONGEST_NOTICE
        context = _context(claims)
        case = JUDGE_PROMPTS.render(
            "case",
            sources=[fence("source", text) for text in texts],
            context=context and fence("context", context),
            claims=fence("claims", number_lines(claims)),
        )
        messages = [system(JUDGE_PROMPTS.render("brief" if self.model.is_small else "system")), user(case)]

        def read(reply: GiveVerdicts, number: int) -> Ruling | str:
            return _outcome([each for each in reply.verdicts if each.claim == number], quotes, may_be_notice)

        schema = self._schema(claims, texts)
        return await collect_rulings(session, messages, GiveVerdicts, schema, "Claim", len(claims), read)

    def _schema(self, claims: list[str], texts: list[str]) -> Json:
        fields: Json = {"claim": {}, "quote": {}, "reason": {}, "verdict": {}}
        if self.model.is_small:
            offered = [found for text in texts for found in best_sentences(text, claims[0], QUOTES_OFFERED)]
            labels = ["supported", "partial", "unsupported"]
            fields |= {"quote": {"enum": offered}, "reason": None, "verdict": {"enum": labels}}
        return list_schema(self.model, "verdicts", len(claims), fields)


def _question(claims: Sequence[str]) -> str:
    """Claims that are checked together answer one question."""
    question = shorten(context_of(claims[0]).question, _LONGEST_CONTEXT)
    return question and f"The report answers: {question}"


def _surroundings(claim: str) -> str:
    """A table row already names its columns."""
    context = context_of(claim)
    parts = {"stands under": context.heading, "follows": context.before}
    return " and ".join(f'{verb} "{shorten(text, _LONGEST_CONTEXT)}"' for verb, text in parts.items() if text)


def _context(claims: Sequence[str]) -> str:
    lines = [f"Claim {number} {text}" for number, text in enumerate(map(_surroundings, claims), 1) if text]
    return "\n".join(filter(None, [_question(claims), *lines]))


def _query(claim: str) -> str:
    """A claim that opens with "It" names its subject elsewhere."""
    return f"{claim} {context_of(claim).heading}"


def _outcome(findings: Sequence[ClaimFinding], quotes: QuoteFinder, may_be_notice: bool) -> Ruling | str:
    """Return what the findings for one claim come to, or what is wrong with them."""
    if len({finding.verdict for finding in findings}) != 1:
        return "it needs exactly one verdict."
    finding = findings[0]
    if finding.verdict == "unreadable":
        if may_be_notice:
            return JudgeFailure(reason="The page is a notice, such as a login wall, with no content.")
        return Verdict(label="unsupported", reason=finding.reason)
    is_real = quotes.holds(finding.quote)
    if not is_real and finding.verdict != "unsupported":
        return "its quote is not in the source. Copy the words exactly, or change the verdict."
    return Verdict(label=finding.verdict, passage=finding.quote if is_real else "", reason=finding.reason)
