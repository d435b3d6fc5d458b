"""WebWeaver's settings, and the order of its work."""

from typing import Literal

from pydantic import PositiveInt

from leadline.agent.contract import Question, Report
from leadline.agent.evidence.bank import MemoryBank
from leadline.agent.evidence.report import assemble, no_evidence
from leadline.agent.evidence.strategy import choose_writer
from leadline.agent.methods.webweaver.planner import Planner
from leadline.agent.methods.webweaver.writer import SectionWriter
from leadline.agent.prompts import Guidance
from leadline.agent.runtime.session import Session


class WebWeaver(Guidance):
    max_rounds: PositiveInt | None = None  # unset: the planner model's limits.rounds
    stop_early: bool = True
    min_citations: PositiveInt = 2  # that every section needs before the planner may terminate
    writer: Literal["parallel", "sequential"] = "parallel"
    clear_context: bool = True  # false keeps earlier evidence in view, and so writes in sequence
    self_check: bool = False  # check each cited sentence against its evidence, and repair or drop it

    async def research(self, question: Question, session: Session) -> Report:
        session.guidance = self
        question, bank = question.in_context(session), MemoryBank()
        session.trace.note("stage", stage="planning", outlines=True)  # so that making none counts as 0
        rounds = self.max_rounds or session.model("planner").limits.rounds
        planner = Planner(session, question.text, bank, self.min_citations)
        outline = [section for section in await planner.plan(rounds, self.stop_early) if section.citations]
        if not outline:
            return no_evidence(question.language)

        # Cut here and not while planning, so that another writer model reuses the same plan.
        if len(outline) > (most := session.model("writer").limits.sections):
            session.trace.note("cut", what="sections", asked=len(outline), kept=most)
            outline = outline[:most]
        session.trace.note("stage", stage="reporting")
        writer = choose_writer(session, question)
        sections = SectionWriter(writer, bank, outline)
        if self.writer == "parallel" and self.clear_context:
            written = await sections.write_in_parallel()
        else:
            written = await sections.write_in_sequence(self.clear_context)
        errors = [section.error for section in written if section.error]
        if len(errors) == len(written):
            raise errors[0]
        parts = [section.part for section in written]
        if self.self_check:
            with session.trace.under_last_step():
                parts = await session.each(sections.check, written, session.services.parallel.sections)
        if not any(part.text for part in parts):
            return no_evidence(question.language)
        with session.step("terminate", "writer"):
            parts = writer.tidy(parts)
        truncated = any(section.truncated for section in written)
        stop = errors[0].stop if errors else "truncated" if truncated else "finished"
        return assemble(parts, bank, question.language, stop)
