"""The ReAct loop, which also serves as ReWOO's sub-researcher."""

from dataclasses import dataclass, field

from leadline.agent.dialogue.actions import Action, Terminate, Tool
from leadline.agent.dialogue.formats import user
from leadline.agent.dialogue.turns import UnusableReply, act
from leadline.agent.evidence.bank import Evidence, MemoryBank, interleave_by_rank
from leadline.agent.evidence.reader import SearchAction
from leadline.agent.evidence.strategy import choose_prompter
from leadline.agent.methods.planning import opening_searches, search_example
from leadline.agent.runtime.session import Session
from leadline.agent.tools.progress import Progress
from leadline.agent.tools.toolbox import Calculate, Observation, Toolbox, WithTools, available_tools

PATIENCE = 3
# A model that starts to answer has finished, and has made no mistake.
_FINISH = Tool(Terminate, from_prose=lambda _: Terminate())


@dataclass
class LoopResult:
    bank: MemoryBank = field(default_factory=MemoryBank)
    observations: list[Observation] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # the model's thoughts and calculations
    stop: str = "finished"

    @property
    def evidence(self) -> list[Evidence]:
        found = interleave_by_rank([observation.evidence for observation in self.observations])
        return self.bank.retrieve(item.evidence_id for item in found)  # with what later readings added

    @property
    def is_empty(self) -> bool:
        return not any(observation.evidence or observation.value for observation in self.observations)


class Loop:
    def __init__(self, session: Session, tools: WithTools, question: str, background: str = "") -> None:
        self._session = session
        self._prompter = choose_prompter(session)
        self._opening = opening_searches(session, question)
        self._gathered = LoopResult()
        self._toolbox = Toolbox(session, tools, question, self._gathered.bank)
        self._offers = available_tools(session, tools)
        self._history = [
            self._prompter.instruct("react/system"),
            user(self._prompter.render("react/task", question=question, background=background)),
        ]

    async def run(self, max_steps: int, patience: int = PATIENCE) -> LoopResult:
        """No prompt mentions `max_steps`, so a longer loop reuses every call of a shorter one."""
        gathered, progress = self._gathered, Progress(patience)
        try:
            for _ in range(max_steps):
                if not await self._take_step(progress):
                    return gathered
                if progress.stalled:
                    break
        except UnusableReply as error:
            if gathered.is_empty:
                raise
            gathered.stop = error.stop
            return gathered
        gathered.stop = "loop" if progress.stalled else "step_limit"
        with self._session.trace.under_last_step():
            self._session.trace.note("no_progress" if progress.stalled else "step_limit", fault="loop")
        return gathered

    async def _take_step(self, progress: Progress) -> bool:
        session, gathered = self._session, self._gathered
        turn = await act(
            session,
            "planner",
            self._history,
            [*self._offers, *([_FINISH] if gathered.observations else [])],
            withheld=[Terminate],
            listed=[*self._offers, _FINISH],
            examples=[search_example(session)],
        )
        action = turn.actions[0]
        if turn.thought:
            session.trace.note("thought", text=turn.thought)
            gathered.notes.append(turn.thought)
        if isinstance(action, Terminate):
            with session.step("terminate", "planner"):
                return False

        seen = list(gathered.bank)
        if repeated := progress.repeats(action):
            with session.step(action.name, "planner", **action.model_dump()) as span:
                span.fault, span.error = "loop", "This action was taken before."
            result = Observation()
        else:
            result = await self._use(action)
            progress.record(action, result)
            gathered.observations.append(result)
        shown = self._prompter.render("react/observation", result=result, repeated=repeated, seen=seen)
        self._history += turn.to_messages([shown])
        return True

    async def _use(self, action: Action) -> Observation:
        if isinstance(action, SearchAction) and not self._gathered.bank:
            return await self._toolbox.search(action, self._opening)
        result = await self._toolbox.use(action)
        if isinstance(action, Calculate) and result.value:
            self._gathered.notes.append(f"{action.expression} = {result.value}")
        return result
