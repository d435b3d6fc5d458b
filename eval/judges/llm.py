"""A judge on any chat model. One call rules on all the claims that cite a source."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from leadline.agent.common.records import Json, Options, digest
from leadline.agent.common.text.passages import best_sentences
from leadline.agent.common.text.terms import estimate_tokens
from leadline.agent.dialogue.actions import Action, Arguments, FormatError
from leadline.agent.dialogue.formats import system, user
from leadline.agent.dialogue.turns import ask
from leadline.agent.errors import TaskFailed, TaskLost
from leadline.agent.model.settings import ModelSettings
from leadline.agent.prompts import Prompts
from leadline.agent.runtime.session import Session
from leadline.eval.judges.base import Agreement, JudgeFailure, Ruling, Verdict
from leadline.eval.judges.excerpts import QuoteFinder, excerpts
from leadline.eval.judges.prompting import fence, model_fingerprint, number_lines

VERSION = 1  # raise it whenever a change to the code could change a verdict
JUDGE_PROMPTS = Prompts(Path(__file__).with_name("templates"))

_MOST_CLAIMS = 40
_VERDICT_TOKENS = 130
_SOURCE_TOKENS = 12_000  # shown to a capable model, however few the claims
_CLAIM_SOURCE_TOKENS = 600  # of a long source, for each claim
_FRAME_TOKENS = 1_200  # instructions, the schema, and an error in estimating tokens
_LONGEST_NOTICE = 3_000  # characters; a longer page has content, whatever it says of itself
_QUOTES_OFFERED = 3
_REPAIRS = 2


class ClaimFinding(Arguments):
    claim: int = Field(description="The claim's number.")
    quote: str = Field("", description="The deciding words, copied exactly from the source.")
    reason: str = Field("", description="One short sentence.")
    verdict: Literal["supported", "partial", "unsupported", "unreadable"]

    @field_validator("verdict", mode="before")
    @classmethod
    def _in_any_case(cls, verdict: object) -> object:
        return verdict.strip().lower() if isinstance(verdict, str) else verdict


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
        longest = max(map(estimate_tokens, claims))
        fitting = (self.model.prompt_tokens - _FRAME_TOKENS) // (longest + _CLAIM_SOURCE_TOKENS)
        most = (
            1 if self.model.is_small else min(_MOST_CLAIMS, self.model.max_tokens // _VERDICT_TOKENS, fitting)
        )
        size = ceil(len(claims) / ceil(len(claims) / max(most, 1)))
        batches = [list(claims[start : start + size]) for start in range(0, len(claims), size)]

        async def judge(batch: list[str]) -> list[Ruling]:
            return await self._judge(batch, sources, self._room(batch, len(sources)), session)

        judged = await session.each(judge, batches, session.services.parallel.calls)
        return [outcome for outcomes in judged for outcome in outcomes]

    def _room(self, claims: list[str], sources: int) -> int:
        wanted = _CLAIM_SOURCE_TOKENS * max(len(claims), sources)
        if not self.model.is_small:
            wanted = max(wanted, _SOURCE_TOKENS)
        return min(wanted, self.model.prompt_tokens - _FRAME_TOKENS - estimate_tokens(number_lines(claims)))

    async def _judge(
        self, claims: list[str], sources: Sequence[str], room: int, session: Session
    ) -> list[Ruling]:
        if room < _CLAIM_SOURCE_TOKENS // 4:
            return [JudgeFailure(reason="The claim and its source do not fit the judge's context.")] * len(
                claims
            )
        try:
            return await self._ask(claims, excerpts(sources, claims, room), session)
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
        settled: dict[int, Ruling] = {}
        faults: dict[int, str] = {}

        def check(reply: GiveVerdicts) -> None:
            faults.clear()
            for number in range(1, len(claims) + 1):
                outcome = _outcome([f for f in reply.verdicts if f.claim == number], quotes, may_be_notice)
                if not isinstance(outcome, str):
                    settled[number] = outcome
                elif number not in settled:
                    faults[number] = outcome
            if faults:
                feedback = " ".join(f"Claim {number}: {fault}" for number, fault in faults.items())
                raise FormatError("parameter", feedback, tolerated_after=_REPAIRS)

        case = JUDGE_PROMPTS.render(
            "case",
            sources=[fence("source", text) for text in texts],
            claims=fence("claims", number_lines(claims)),
        )
        messages = [system(JUDGE_PROMPTS.render("brief" if self.model.is_small else "system")), user(case)]
        await ask(
            session,
            "judge",
            messages,
            GiveVerdicts,
            narrow=self._schema(claims, texts),
            check=check,
            whole=True,
        )
        return [
            settled.get(number) or JudgeFailure(reason=f"The judge gave no usable verdict: {faults[number]}")
            for number in range(1, len(claims) + 1)
        ]

    def _schema(self, claims: list[str], texts: list[str]) -> Json:
        fields: Json = {"claim": {"minimum": 1, "maximum": len(claims)}}
        required = ["claim", "quote", "reason", "verdict"]
        if self.model.is_small:
            offered = [found for text in texts for found in best_sentences(text, claims[0], _QUOTES_OFFERED)]
            labels = ["supported", "partial", "unsupported"]
            fields |= {"quote": {"enum": offered}, "reason": None, "verdict": {"enum": labels}}
            required.remove("reason")
        item: Json = {"properties": fields, "required": required}
        if self.model.tool_calls == "schema":
            item["additionalProperties"] = False
        return {"properties": {"verdicts": {"minItems": len(claims), "maxItems": len(claims), "items": item}}}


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
