"""The writer: one section at a time, with only that section's evidence in view."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from leadline.agent.dialogue.turns import UnusableReply
from leadline.agent.evidence.bank import (
    Evidence,
    MemoryBank,
    are_ranked,
    interleave_by_rank,
    merge_by_page,
    top_k,
)
from leadline.agent.evidence.report import Part
from leadline.agent.evidence.selfcheck import self_check_text
from leadline.agent.evidence.writer import Brief, Writer
from leadline.agent.methods.webweaver.planner import Section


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


class SectionWriter:
    def __init__(self, writer: Writer, bank: MemoryBank, outline: Sequence[Section]) -> None:
        self._writer = writer
        self._session = writer.session
        self._titles = [section.title for section in outline]
        cited, most = [bank.retrieve(section.citations) for section in outline], writer.limits.sources
        # The answer sees the best of what is cited. If the reader ranked the bank, it sees the best of all.
        for_answer = list(bank) if are_ranked(list(bank)) else interleave_by_rank(cited)
        briefs = [Brief(section.section_id, section.title, section.goal) for section in outline]
        self._jobs = [WrittenSection(Brief(), top_k(for_answer, most))] + [
            WrittenSection(briefs[index], evidence)
            for index, evidence in writer.assign_sections([evidence[:most] for evidence in cited])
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

    async def check(self, section: WrittenSection) -> Part:
        text = await self_check_text(self._writer, section.text, section.evidence, section.brief.is_answer)
        return Part(section.brief.title, text)

    async def _write(self, job: WrittenSection, earlier: Sequence[Part] = ()) -> WrittenSection:
        """Retrieve, then write. Each section starts a new history, which clears the last one's evidence."""
        background = self._session.render("webweaver/background", titles=self._titles, earlier=earlier)
        brief = replace(job.brief, background=background)
        try:
            evidence, history = await self._writer.retrieve(brief, job.evidence)
            with self._session.step("retrieve", "writer", section=brief.section_id) as span:
                span.detail["urls"] = [item.source_url for item in evidence]
            prose = await self._writer.write(brief, evidence, history)
        except UnusableReply as error:
            return replace(job, error=error)
        with self._session.step(
            "write", "writer", section=brief.section_id, title=brief.title, text=prose.text
        ):
            return replace(job, text=prose.text, truncated=prose.truncated)
