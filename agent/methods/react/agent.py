"""ReAct's settings, and the order of its work."""

from contextlib import suppress
from dataclasses import asdict
from typing import Self

from pydantic import PositiveInt

from leadline.agent.contract import Question, Report
from leadline.agent.dialogue.turns import UnusableReply
from leadline.agent.evidence.report import no_evidence
from leadline.agent.evidence.strategy import choose_prompter, choose_writer
from leadline.agent.memory.layers import Memory, MemorySettings
from leadline.agent.memory.lookup import Recalled, look_up
from leadline.agent.memory.update import update_memory
from leadline.agent.methods.react.loop import PATIENCE, Loop
from leadline.agent.prompts import Guidance
from leadline.agent.runtime.session import Session
from leadline.agent.tools.toolbox import WithTools

_NAMED = 0.75  # the relevance at which a question is taken to name a fact's entity


class ReAct(WithTools, MemorySettings, Guidance):
    max_steps: PositiveInt | None = None  # unset: as many searches as WebWeaver may make, and two more steps
    patience: PositiveInt = PATIENCE  # steps in a row that may bring nothing new

    _earlier: Memory | None = None

    def with_memory(self, memory: Memory) -> Self:
        """Return an agent that starts from `memory`, and does not research a question's `turns` again."""
        agent = self.model_copy()
        agent._earlier = memory
        return agent

    async def research(self, question: Question, session: Session) -> Report:
        session.guidance = self
        if self.memory == "none":
            return await self._answer(question, session, [])
        memory = self._earlier or await self._research_turns(question, session)
        memory, recalled = await self._recall(memory, question.text, session)
        if self._earlier:
            session.trace.note("memory", state=memory.model_dump(mode="json"))
        return await self._answer(question, session, recalled)

    async def _research_turns(self, question: Question, session: Session) -> Memory:
        memory = Memory()
        for text in question.turns:
            session.trace.note("turn", question=text)
            memory, recalled = await self._recall(memory, text, session)
            report = ""
            with suppress(UnusableReply):  # what the user said is still worth keeping
                report = (await self._answer(Question(text, question.language), session, recalled)).markdown
            memory = memory.after(text, report, session.services.as_of)
        session.pages.clear()  # a page read for an earlier turn must not count as found for this one
        return memory

    async def _recall(self, memory: Memory, question: str, session: Session) -> tuple[Memory, list[Recalled]]:
        if not memory.exchanges:
            return memory, []
        if self.memory == "layered":
            memory = await update_memory(session, memory, self)
        room = 2 * session.model("planner").limits.evidence_tokens
        recalled = await look_up(memory, question, self, session.services.as_of, room)
        session.trace.note("recalled", items=[asdict(item) for item in recalled])
        return memory, recalled

    async def _answer(self, question: Question, session: Session, recalled: list[Recalled]) -> Report:
        limits = session.model("planner").limits
        background = session.render("memory/recalled", recalled=recalled)
        named = [item.text for item in recalled if item.layer == "semantic" and item.relevance >= _NAMED]
        question = choose_prompter(session).add_facts(question, named)
        session.trace.note("stage", stage="executing")
        loop = Loop(session, self, question.text, background)
        found = await loop.run(self.max_steps or limits.rounds * limits.queries + 2, self.patience)
        if found.is_empty:
            return no_evidence(question.language)
        notes = session.render("react/notes", background=background, notes=found.notes)
        return await choose_writer(session, question).write_report(
            found.bank, found.evidence, notes, found.stop
        )
