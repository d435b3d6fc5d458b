"""The workers. Each sees only its step and the results that the step names, and starts once they are in."""

import asyncio
from collections.abc import Mapping, Sequence

from pydantic import Field, NonNegativeInt, PositiveInt

from leadline.agent.dialogue.actions import Action
from leadline.agent.dialogue.formats import system, user
from leadline.agent.dialogue.turns import UnusableReply, ask
from leadline.agent.evidence.bank import MemoryBank, interleave_by_rank
from leadline.agent.evidence.reader import SearchAction
from leadline.agent.methods.react.loop import Loop
from leadline.agent.methods.rewoo.plan import REFERENCE, Step
from leadline.agent.methods.rewoo.validation import Validator
from leadline.agent.runtime.circuit_breaker import Outcomes
from leadline.agent.runtime.session import Session
from leadline.agent.tools.calculator import strip_separators
from leadline.agent.tools.toolbox import Calculate, LookUp, Observation, Toolbox, WithTools

_CPU_BOUND = (Calculate.name, LookUp.name)
_LONGEST_VALUE = 1000
_LONGEST_STAND_IN = 200


class WorkerSettings(WithTools, Validator):
    network_steps: PositiveInt = 4  # at once; parallel.calls caps the calls of all tasks together
    cpu_steps: PositiveInt = 2
    researcher_steps: NonNegativeInt = 4  # that a sub-researcher may take; 0 offers none


class Finding(Action):
    """Hand in the result."""

    name = "finding"
    value: str = Field(description="The value alone, with no sentence around it. Empty if it is not given.")


class Workers:
    def __init__(self, session: Session, settings: WorkerSettings, steps: Sequence[Step]) -> None:
        self._session = session
        self._settings = settings
        self._steps = steps
        self._network = asyncio.Semaphore(settings.network_steps)
        self._cpu = asyncio.Semaphore(settings.cpu_steps)
        self._finished = [asyncio.Event() for _ in steps]
        self._results: dict[int, Observation] = {}
        self._calls: dict[int, Outcomes] = {}

    async def run(self) -> list[Observation]:
        self._note_progress()
        return await self._session.each(self._run_step, range(len(self._steps)), len(self._steps))

    async def _run_step(self, place: int) -> Observation:
        step, breakers = self._steps[place], self._session.breakers
        self._session.worker.set(f"#E{place + 1}")
        try:
            for need in step.needs:
                await self._finished[need].wait()
            breakers.join(self._calls.get(need, {}) for need in step.needs)
            inputs = {f"#E{need + 1}": self._results.get(need, Observation()) for need in step.needs}
            if missing := [name for name, given in inputs.items() if not (given.value or given.evidence)]:
                result = Observation(error=f"It needs {', '.join(missing)}, which gave nothing.")
                self._session.trace.note("skipped", step=f"#E{place + 1}", reason=result.error)
            else:
                async with self._cpu if step.tool in _CPU_BOUND else self._network:
                    result = await self._work(step, inputs)
            self._results[place], self._calls[place] = result, breakers.outcomes
        finally:
            self._finished[place].set()
        self._session.trace.note(
            "task_summary", task_id=place + 1, summary=result.error or _placeholder_value(result)
        )
        self._note_progress()
        return result

    async def _work(self, step: Step, inputs: Mapping[str, Observation]) -> Observation:
        try:
            if step.tool == "extract":
                with self._session.step("extract", "reader", instruction=step.input):
                    return await self._extract(step, inputs)
            if step.tool == "research":
                with self._session.step("research", "planner", instruction=step.input):
                    return await self._research(step, inputs)
        except UnusableReply as error:
            return Observation(error=str(error))

        # A bank of its own keeps a worker's requests the same whichever of the others finishes first.
        text = fill_inputs(step, inputs)
        toolbox = Toolbox(self._session, self._settings, text, MemoryBank())
        if step.tool == Calculate.name:
            return await toolbox.use(Calculate(expression=text))
        search = SearchAction(query=text[:1000], gap=step.expects)
        found = await toolbox.use(LookUp(query=text) if step.tool == LookUp.name else search)
        return Observation(self._settings.filter_evidence(self._session, found.evidence), error=found.error)

    async def _research(self, step: Step, inputs: Mapping[str, Observation]) -> Observation:
        loop = Loop(
            self._session, self._settings, step.input, self._session.render("rewoo/inputs", inputs=inputs)
        )
        found = await loop.run(self._settings.researcher_steps)
        if not (evidence := self._settings.filter_evidence(self._session, found.evidence)):
            return Observation(error="The researcher found nothing.")
        own = {"the searches": Observation(evidence)}
        own |= {f"note {number}": Observation(value=note) for number, note in enumerate(found.notes, 1)}
        return await self._extract(step, {**inputs, **own})

    async def _extract(self, step: Step, inputs: Mapping[str, Observation]) -> Observation:
        material = self._session.render("rewoo/inputs", inputs=inputs)
        task = self._session.render(
            "rewoo/extract", material=material, instruction=step.input, expects=step.expects
        )
        messages = [system(self._session.render("reader/system")), user(task)]
        finding = await ask(self._session, "reader", messages, Finding)
        evidence = interleave_by_rank([given.evidence for given in inputs.values()])
        if not finding.value:
            return Observation(evidence if step.tool == "research" else (), error="No value was found.")
        return Observation(evidence, finding.value[:_LONGEST_VALUE])

    def _note_progress(self) -> None:
        self._session.trace.note("stage", stage="executing", done=len(self._results), total=len(self._steps))


def fill_inputs(step: Step, inputs: Mapping[str, Observation]) -> str:
    """Replace whole names in one pass: #E1 leaves #E10 alone, and a result's own text is never read."""

    def value(name: str) -> str:
        text = _placeholder_value(inputs[name])
        return f"({strip_separators(text)})" if step.tool == Calculate.name else text

    return REFERENCE.sub(lambda match: value(f"#E{int(match[1])}"), step.input)


def _placeholder_value(result: Observation) -> str:
    best = next((f"{item.title} {item.summary}" for item in result.evidence), "Nothing was found.")
    return result.value or best[:_LONGEST_STAND_IN]
