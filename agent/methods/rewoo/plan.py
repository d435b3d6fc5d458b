"""The plan: steps that name each other as #E1, #E2..., checked to be a graph with no cycle."""

import re
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from pydantic import Field

from leadline.agent.common.records import Json
from leadline.agent.dialogue.actions import Action, Arguments, FormatError
from leadline.agent.dialogue.turns import ask
from leadline.agent.evidence.strategy import choose_prompter
from leadline.agent.methods.planning import EXAMPLE_QUERIES, plan_example, planning_messages
from leadline.agent.runtime.session import Session

REFERENCE = re.compile(r"#E(\d{1,9})")


class Step(Arguments):
    tool: str = "search"
    input: str = Field(min_length=1)
    expects: str = Field("", description="The form of the result, such as a name or a number.")

    @property
    def needs(self) -> list[int]:
        """The indexes, from 0, of the steps that it depends on."""
        return sorted({int(number) - 1 for number in REFERENCE.findall(self.input)})


class Plan(Action):
    """Hand in the whole plan."""

    name = "plan"
    steps: list[Step] = Field(min_length=1)


async def make_plan(session: Session, question: str, tools: Sequence[str], most: int) -> list[Step]:
    prompter = choose_prompter(session)
    step: Json = {"properties": {"tool": {"enum": list(tools)}}, "required": ["tool", "input"]}
    role = prompter.instruct("rewoo/system", tools=tools, most=most)
    example = Plan(steps=[Step(tool="search", input=query) for query in EXAMPLE_QUERIES.values()])
    plan = await ask(
        session,
        "planner",
        planning_messages(session, role, question),
        Plan,
        narrow=prompter.narrow(Plan, {"properties": {"steps": {"maxItems": most, "items": step}}}),
        check=lambda plan: check_plan(plan.steps[:most], tools),
        examples=[plan_example(session, example)],
    )
    steps = plan.steps[:most]
    if not any(step.needs for step in steps):  # or dropping one would renumber what others refer to
        whole = Step(input=question.replace("#E", "E"))
        steps = prompter.prune_plan(steps, [step.input for step in steps], question) or [whole]
    with session.step("plan", "planner", steps=[step.model_dump() for step in steps]):
        if len(plan.steps) > len(steps):
            session.trace.note("cut", what="steps", asked=len(plan.steps), kept=len(steps))
    return steps


def check_plan(steps: Sequence[Step], tools: Sequence[str]) -> None:
    for number, step in enumerate(steps, 1):
        if step.tool not in tools:
            feedback = f"#E{number} uses {step.tool[:80]!r}, which is no tool. Use: {', '.join(tools)}."
            raise FormatError("selection", feedback)
        if any(not 0 <= need < len(steps) for need in step.needs):
            raise FormatError("parameter", f"#E{number} may name only the steps #E1 to #E{len(steps)}.")
        if step.tool == "extract" and not step.needs:
            raise FormatError("parameter", f"#E{number} must name the steps to extract from, such as #E1.")
    try:
        TopologicalSorter({place: step.needs for place, step in enumerate(steps)}).prepare()
    except CycleError as error:
        cycle = " -> ".join(f"#E{place + 1}" for place in error.args[1])
        raise FormatError("parameter", f"The plan has a cycle: {cycle}. Plan again without it.") from None
