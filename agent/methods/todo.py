"""The to-do list researcher: a few subtasks, a cited summary of each, and a report that merges them."""

from collections.abc import Sequence
from itertools import count
from typing import Self

from pydantic import Field, PositiveInt, model_validator

from leadline.agent.contract import Question, Report
from leadline.agent.dialogue.actions import Action, Arguments
from leadline.agent.dialogue.turns import UnusableReply, ask
from leadline.agent.evidence.bank import Evidence, MemoryBank, interleave_by_rank
from leadline.agent.evidence.reader import Reader, SearchAction
from leadline.agent.evidence.report import Part, assemble, no_evidence
from leadline.agent.evidence.strategy import choose_prompter, choose_writer
from leadline.agent.evidence.writer import Brief, Writer
from leadline.agent.methods.planning import EXAMPLE_QUERIES, opening_searches, plan_example, planning_messages
from leadline.agent.prompts import Guidance
from leadline.agent.runtime.session import Session
from leadline.agent.tools.notes import save_note


class Subtask(Arguments):
    title: str = Field(min_length=1)
    intent: str = Field("", description="What it must find out, in one line.")
    query: str = Field(min_length=1)


class PlanTasks(Action):
    """Hand in the subtasks."""

    name = "plan_tasks"
    tasks: list[Subtask] = Field(min_length=1)


class Todo(Guidance):
    min_subtasks: PositiveInt = 3
    max_subtasks: PositiveInt = 5  # and at most the planner model's limits.sections

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if "min_subtasks" in self.model_fields_set and self.min_subtasks > self.max_subtasks:
            raise ValueError("min_subtasks must not be above max_subtasks")
        return self

    async def research(self, question: Question, session: Session) -> Report:
        session.guidance = self
        question, bank = question.in_context(session), MemoryBank()
        session.trace.note("stage", stage="planning")
        subtasks = await self._plan(question, session)
        session.trace.note("stage", stage="executing", done=0, total=len(subtasks))
        opening = opening_searches(session, question.text)
        searches = [SearchAction(query=task.query[:1000], gap=task.intent) for task in subtasks]
        reader = Reader(session, question.text, bank)
        findings = await reader.search([*opening, *searches], "planner", unasked=len(opening))
        if not bank:
            return no_evidence(question.language)

        writer = choose_writer(session, question)
        groups = writer.assign_subtasks([found.evidence for found in findings[len(opening) :]])
        summaries, stops = await _summarise(writer, bank, subtasks, groups)
        stop = next(filter(None, stops), "partial" if any(found.error for found in findings) else "finished")
        evidence = interleave_by_rank([found.evidence for found in findings])
        return await writer.merge_summaries(bank, evidence, summaries, stop)

    async def _plan(self, question: Question, session: Session) -> list[Subtask]:
        prompter = choose_prompter(session)
        most = min(self.max_subtasks, session.model("planner").limits.sections)
        fewest = min(self.min_subtasks, most)
        tasks = {"minItems": fewest, "maxItems": most, "items": {"required": ["title", "intent", "query"]}}
        role = prompter.instruct("todo/system", fewest=fewest, most=most)
        example = [Subtask(title=title, query=query) for title, query in EXAMPLE_QUERIES.items()]
        plan = await ask(
            session,
            "planner",
            planning_messages(session, role, question.text),
            PlanTasks,
            narrow=prompter.narrow(PlanTasks, {"properties": {"tasks": tasks}}),
            examples=[plan_example(session, PlanTasks(tasks=example))],
        )
        subtasks = plan.tasks[:most]
        queries = [f"{task.title} {task.query}" for task in subtasks]
        whole = Subtask(title=question.text[:70], query=question.text)
        subtasks = prompter.prune_plan(subtasks, queries, question.text) or [whole]
        data = [{"id": number, **task.model_dump()} for number, task in enumerate(subtasks, 1)]
        with session.step("plan", "planner", tasks=data):
            if len(plan.tasks) > len(subtasks):
                session.trace.note("cut", what="subtasks", asked=len(plan.tasks), kept=len(subtasks))
            session.trace.note("plan", data=data)
        save_note(session, "plan", session.render("todo/plan_note", question=question.text, tasks=subtasks))
        return subtasks


async def _summarise(
    writer: Writer, bank: MemoryBank, subtasks: Sequence[Subtask], groups: list[list[Evidence]]
) -> tuple[list[Part], list[str]]:
    """Return each subtask's summary, and why it is missing or cut short, if it is."""
    session, language = writer.session, writer.question.language
    stops, finished = [""] * len(subtasks), count(1)

    async def write(index: int) -> Part:
        task, text = subtasks[index], ""
        if evidence := groups[index][: writer.limits.sources]:
            brief = Brief(f"s{index + 1}", task.title, task.intent)
            with session.step("summarise", "writer", section=brief.section_id, title=task.title) as span:
                try:
                    prose = await writer.write(brief, evidence)
                    text, stops[index] = prose.text, "truncated" if prose.truncated else ""
                except UnusableReply as error:
                    stops[index] = error.stop
                span.detail["text"] = text
        note = (assemble([Part("", text)], bank, language) if text else no_evidence(language)).markdown
        save_note(session, f"task-{index + 1}", f"# {' '.join(task.title.split())}\n\n{note}")
        session.trace.note("task_summary", task_id=index + 1, summary=note)
        session.trace.note("stage", stage="executing", done=next(finished), total=len(subtasks))
        return Part(task.title, text)

    return await session.each(write, range(len(subtasks)), session.services.parallel.sections), stops
