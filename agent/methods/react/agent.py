"""ReAct's settings, and the order of its work."""

from pydantic import PositiveInt

from leadline.agent.contract import Question, Report
from leadline.agent.evidence.report import no_evidence
from leadline.agent.methods.one_pass import write_report
from leadline.agent.methods.react.loop import PATIENCE, Loop
from leadline.agent.prompting import PROMPTS
from leadline.agent.session import Session
from leadline.agent.tools.toolbox import WithTools


class ReAct(WithTools):
    max_steps: PositiveInt | None = None  # unset: as many searches as WebWeaver may make, and two more steps
    patience: PositiveInt = PATIENCE  # steps in a row that may bring nothing new

    async def research(self, question: Question, session: Session) -> Report:
        return await self._answer(question.in_context(), session)

    async def _answer(self, question: Question, session: Session, background: str = "") -> Report:
        limits = session.model("planner").limits
        session.trace.note("stage", stage="executing")
        loop = Loop(session, self, question.text, background)
        found = await loop.run(self.max_steps or limits.rounds * limits.queries + 2, self.patience)
        if found.is_empty:
            return no_evidence(question.language)
        notes = PROMPTS.render("react/notes", background=background, notes=found.notes)
        return await write_report(session, question, found.bank, found.evidence, notes, found.stop)
