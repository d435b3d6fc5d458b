"""The baseline with no search: what the model knows by itself."""

from typing import ClassVar

from leadline.agent.contract import Question, Report
from leadline.agent.evidence.bank import MemoryBank
from leadline.agent.evidence.report import assemble, split_parts
from leadline.agent.evidence.strategy import choose_writer
from leadline.agent.prompts import Guidance
from leadline.agent.runtime.session import Session


class ClosedBook(Guidance):
    roles: ClassVar = ("writer",)
    searches: ClassVar = False

    async def research(self, question: Question, session: Session) -> Report:
        session.guidance = self
        writer = choose_writer(session, question.in_context(session))
        session.trace.note("stage", stage="reporting")
        with session.step("write", "writer", section="answer") as span:
            prose = await writer.write_closed_book()
            span.detail["text"] = prose.text
        stop = "truncated" if prose.truncated else "finished"
        return assemble(split_parts(prose.text, ()), MemoryBank(), question.language, stop)
