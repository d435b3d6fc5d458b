"""The baseline with no search: what the model knows by itself."""

from typing import ClassVar

from leadline.agent.common.records import Options
from leadline.agent.contract import Question, Report
from leadline.agent.dialogue.formats import assistant, system, user
from leadline.agent.dialogue.turns import say
from leadline.agent.evidence.bank import MemoryBank
from leadline.agent.evidence.report import assemble
from leadline.agent.methods.one_pass import parts_of, report_words
from leadline.agent.prompts import PROMPTS
from leadline.agent.runtime.session import Session


class ClosedBook(Options):
    roles: ClassVar = ("writer",)
    searches: ClassVar = False

    async def research(self, question: Question, session: Session) -> Report:
        model = session.model("writer")
        brief = not model.limits.cites
        role = PROMPTS.render(
            "closed_book/system", brief=brief, as_of=session.services.as_of, words=report_words(model)
        )
        example = [
            user(PROMPTS.render("closed_book/example")),
            assistant(PROMPTS.render("closed_book/reply")),
        ]
        task = user(PROMPTS.render("closed_book/task", question=question.in_context().text, brief=brief))
        messages = [system(role), *(example if brief else []), task]
        room = {"max_tokens": report_words(model)} if brief else {}
        session.trace.note("stage", stage="reporting")
        with session.step("write", "writer", section="answer") as span:
            prose = await say(session, "writer", "write", messages, **room)
            span.detail["text"] = prose.text
        stop = "truncated" if prose.truncated else "finished"
        return assemble(parts_of(prose.text, ()), MemoryBank(), question.language, stop)
