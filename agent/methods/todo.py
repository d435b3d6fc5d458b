"""The to-do list researcher: a few subtasks, a cited summary of each, and a report that merges them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from pydantic import Field, PositiveInt, model_validator

from leadline.agent.common.records import Json, Options
from leadline.agent.contract import Question, Report
from leadline.agent.dialogue.actions import Action, Arguments
from leadline.agent.dialogue.turns import UnusableReply, ask
from leadline.agent.evidence.bank import Evidence, MemoryBank
from leadline.agent.evidence.reader import Reader, SearchAction
from leadline.agent.evidence.relevance import assign_one_passage_each, top_k
from leadline.agent.evidence.report import Part, assemble, cited_ids, drop_repeats, no_evidence
from leadline.agent.evidence.writing import Brief, write_part
from leadline.agent.methods.one_pass import write_report
from leadline.agent.methods.planning import (
    EXAMPLE_QUERIES,
    planning_messages,
    worked_example,
    worth_searching,
)
from leadline.agent.prompts import PROMPTS
from leadline.agent.runtime.session import Session
from leadline.agent.tools.notes import keep_note
from leadline.agent.tools.toolbox import interleave_by_rank


class Subtask(Arguments):
    title: str = Field(min_length=1)
    intent: str = Field("", description="What it must find out, in one line.")
    query: str = Field(min_length=1)


class PlanTasks(Action):
    """Hand in the subtasks."""

    name = "plan_tasks"
    tasks: list[Subtask] = Field(min_length=1)


class Todo(Options):
    min_subtasks: PositiveInt = 3
    max_subtasks: PositiveInt = 5  # and at most the planner model's limits.sections

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if "min_subtasks" in self.model_fields_set and self.min_subtasks > self.max_subtasks:
            raise ValueError("min_subtasks must not be above max_subtasks")
        return self

    async def research(self, question: Question, session: Session) -> Report:
        question, bank = question.in_context(), MemoryBank()
        session.trace.note("stage", stage="planning")
        subtasks = await self._plan(question, session)
        session.trace.note("stage", stage="executing", done=0, total=len(subtasks))
        unasked = int(session.model("planner").limits.searches_question)
        searches = [SearchAction(query=question.text[:1000])] * unasked
        searches += [SearchAction(query=task.query[:1000], gap=task.intent) for task in subtasks]
        findings = await Reader(session, question.text, bank).search(searches, "planner", unasked=unasked)
        if not bank:
            return no_evidence(question.language)

        limits = session.model("writer").limits
        groups = [found.evidence for found in findings[unasked:]]
        if not limits.cites:
            groups = assign_one_passage_each(groups)
        work = _Summaries(session, question, bank, subtasks, groups)
        parts = await session.each(work.write, range(len(subtasks)), session.services.parallel.sections)
        partial = any(found.error for found in findings) or any(work.stops)
        stop = next(filter(None, work.stops), "partial") if partial else "finished"
        evidence = interleave_by_rank([found.evidence for found in findings])
        if limits.cites:
            # The report writer works from the summaries, and sees of each source only what it is about.
            cited = bank.retrieve(key for part in parts for key in cited_ids(part.text))
            sources = [replace(item, raw_snippet=item.summary) for item in cited] or evidence
            summaries = PROMPTS.render("todo/summaries", summaries=parts)
            return await write_report(session, question, bank, sources, summaries, stop)

        # A small model cannot carry citations over, so it writes the answer and the summaries follow it.
        session.trace.note("stage", stage="reporting")
        with session.step("write", "writer", section="answer"):
            answer = await write_part(session, question, Brief(), top_k(evidence, limits.sources))
        parts = drop_repeats([Part("", answer.text), *parts])
        return assemble(parts, bank, question.language, "truncated" if answer.truncated else stop)

    async def _plan(self, question: Question, session: Session) -> list[Subtask]:
        limits = session.model("planner").limits
        most = min(self.max_subtasks, limits.sections)
        fewest = min(self.min_subtasks, most)
        subtask: Json = {"required": ["title", "intent", "query"]}
        if not limits.cites:
            properties = {"title": {"maxLength": 70}, "intent": None, "query": {"maxLength": 100}}
            subtask = {"properties": properties, "additionalProperties": False}
        role = PROMPTS.render(
            "todo/system", brief=not limits.cites, fewest=fewest, most=most, as_of=session.services.as_of
        )
        example = [Subtask(title=title, query=query) for title, query in EXAMPLE_QUERIES.items()]
        plan = await ask(
            session,
            "planner",
            planning_messages(role, question.text),
            PlanTasks,
            narrow={"properties": {"tasks": {"minItems": fewest, "maxItems": most, "items": subtask}}},
            examples=[worked_example(PlanTasks(tasks=example))],
        )
        subtasks = plan.tasks[:most]
        if not limits.cites:
            kept = worth_searching([f"{task.title} {task.query}" for task in subtasks], question.text)
            whole = Subtask(title=question.text[:70], query=question.text)
            subtasks = [subtasks[place] for place in kept] or [whole]
        data = [{"id": number, **task.model_dump()} for number, task in enumerate(subtasks, 1)]
        with session.step("plan", "planner", tasks=data):
            if len(plan.tasks) > len(subtasks):
                session.trace.note("cut", what="subtasks", asked=len(plan.tasks), kept=len(subtasks))
            session.trace.note("plan", data=data)
        keep_note(session, "plan", PROMPTS.render("todo/plan_note", question=question.text, tasks=subtasks))
        return subtasks


class _Summaries:
    def __init__(
        self,
        session: Session,
        question: Question,
        bank: MemoryBank,
        subtasks: Sequence[Subtask],
        evidence: Sequence[Sequence[Evidence]],
    ) -> None:
        self._session = session
        self._question = question
        self._bank = bank
        self._subtasks = subtasks
        self._evidence = evidence
        self._done = 0
        self.stops = [""] * len(subtasks)  # why a summary is less than it could be

    async def write(self, place: int) -> Part:
        session, task, language = self._session, self._subtasks[place], self._question.language
        text = ""
        if evidence := self._evidence[place][: session.model("writer").limits.sources]:
            brief = Brief(f"s{place + 1}", task.title, task.intent)
            with session.step("summarise", "writer", section=brief.section_id, title=task.title) as span:
                try:
                    prose = await write_part(session, self._question, brief, evidence)
                    text, self.stops[place] = prose.text, "truncated" if prose.truncated else ""
                except UnusableReply as error:
                    self.stops[place] = error.stop
                span.detail["text"] = text
        note = (assemble([Part("", text)], self._bank, language) if text else no_evidence(language)).markdown
        keep_note(session, f"task-{place + 1}", f"# {' '.join(task.title.split())}\n\n{note}")
        self._done += 1
        session.trace.note("task_summary", task_id=place + 1, summary=note)
        session.trace.note("stage", stage="executing", done=self._done, total=len(self._subtasks))
        return Part(task.title, text)
