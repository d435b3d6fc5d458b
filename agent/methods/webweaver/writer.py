"""The writer: one section at a time, with only that section's evidence in view."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

from pydantic import Field

from leadline.agent.contract import Question
from leadline.agent.dialogue.actions import Action, Tool
from leadline.agent.dialogue.formats import shared_result
from leadline.agent.dialogue.turns import REPAIRS, Prose, UnusableReply, act
from leadline.agent.evidence.bank import Evidence, EvidenceId, MemoryBank, check_ids, merge_by_page
from leadline.agent.evidence.relevance import are_ranked, assign_passages, top_k
from leadline.agent.evidence.report import Part
from leadline.agent.evidence.writing import (
    Brief,
    Write,
    fit_to_prompt,
    render_evidence,
    write_cited,
    write_part,
    writer_messages,
)
from leadline.agent.methods.planning import Terminate
from leadline.agent.methods.webweaver.planner import Section
from leadline.agent.prompts import PROMPTS
from leadline.agent.runtime.session import Session


class Retrieve(Action):
    """Fetch the full text of evidence. Use it before writing."""

    name = "retrieve"
    citation_ids: list[EvidenceId] = Field(min_length=1)


@dataclass(frozen=True)
class WrittenSection:
    brief: Brief
    evidence: Sequence[Evidence]
    text: str = ""
    truncated: bool = False
    error: UnusableReply | None = None

    @property
    def part(self) -> Part:
        return Part(self.brief.title, self.text)


class Writer:
    def __init__(
        self, session: Session, question: Question, bank: MemoryBank, outline: Sequence[Section]
    ) -> None:
        self._session = session
        self._question = question
        self._limits = session.model("writer").limits
        self._titles = [section.title for section in outline]
        # The answer sees each section's best evidence, then each one's second best, as far as room allows.
        by_rank = chain.from_iterable(zip_longest(*(section.citations for section in outline)))
        # A planner that needs its evidence ranked for it also overlooks some of the best.
        for_answer = list(bank) if are_ranked(list(bank)) else bank.retrieve(filter(None, by_rank))
        cited = [bank.retrieve(section.citations)[: self._limits.sources] for section in outline]
        hands = (
            list(enumerate(cited)) if self._limits.cites else assign_passages(cited, self._limits.sections)
        )
        briefs = [Brief(section.section_id, section.title, section.goal) for section in outline]
        self._jobs = [WrittenSection(Brief(), top_k(for_answer, self._limits.sources))] + [
            WrittenSection(briefs[place], evidence) for place, evidence in hands
        ]

    async def write_in_parallel(self) -> list[WrittenSection]:
        return await self._session.each(self._write, self._jobs, self._session.services.parallel.sections)

    async def write_in_sequence(self, clear_context: bool) -> list[WrittenSection]:
        """Each section sees the text of those before it, and unless it is cleared, their evidence too."""
        done: list[WrittenSection] = []
        for job in self._jobs:
            if not clear_context:
                leftover = [item for earlier in done for item in earlier.evidence]
                in_view = merge_by_page([*leftover, *job.evidence])
                # Ranked evidence would be narrowed to the question's best passages, the same for every section.
                job = replace(
                    job, evidence=[replace(item, passages=()) for item in in_view] if done else in_view
                )
            done.append(await self._write(job, [earlier.part for earlier in done if earlier.text]))
        return done

    async def _write(self, job: WrittenSection, earlier: Sequence[Part] = ()) -> WrittenSection:
        background = PROMPTS.render("webweaver/background", titles=self._titles, earlier=earlier)
        brief = replace(job.brief, background=background)
        try:
            if self._limits.cites:
                prose = await self._retrieve_and_write(brief, job.evidence)
            else:
                self._note_retrieval(brief, job.evidence)
                prose = await write_part(self._session, self._question, brief, job.evidence)
        except UnusableReply as error:
            return replace(job, error=error)
        with self._session.step(
            "write", "writer", section=brief.section_id, title=brief.title, text=prose.text
        ):
            return replace(job, text=prose.text, truncated=prose.truncated)

    async def _retrieve_and_write(self, brief: Brief, evidence: Sequence[Evidence]) -> Prose:
        session, ids = self._session, [item.evidence_id for item in evidence]
        summaries = PROMPTS.render("webweaver/retrieve", evidence=evidence)
        messages = writer_messages(session, self._question, brief, summaries)
        tool = Tool(
            Retrieve,
            {"properties": {"citation_ids": {"items": {"enum": ids}}}},
            lambda action: check_ids(action.citation_ids, ids, tolerated_after=REPAIRS),
        )
        most = len(ids) if session.model("writer").tool_calls == "native" else 1
        turn = await act(session, "writer", messages, [tool], most=most, withheld=(Write, Terminate))
        asked = [action.citation_ids for action in turn.actions if isinstance(action, Retrieve)]
        chosen = [item for item in evidence if any(item.evidence_id in some for some in asked)] or evidence
        retrieved = fit_to_prompt(session, self._question, brief, chosen)
        self._note_retrieval(brief, retrieved)
        results = shared_result(render_evidence(retrieved), len(asked))
        history = [*messages, *turn.followed_by(results)]
        return await write_cited(session, history, brief, retrieved, withheld=(Retrieve, Terminate))

    def _note_retrieval(self, brief: Brief, evidence: Sequence[Evidence]) -> None:
        urls = [item.source_url for item in evidence]
        with self._session.step("retrieve", "writer", section=brief.section_id, urls=urls):
            pass
