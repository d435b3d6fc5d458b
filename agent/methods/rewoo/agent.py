"""ReWOO's settings, and the order of its work."""

from collections.abc import Sequence

from pydantic import NonNegativeInt, PositiveInt

from leadline.agent.contract import Question, Report
from leadline.agent.evidence.bank import MemoryBank
from leadline.agent.evidence.reader import Reader, SearchAction
from leadline.agent.evidence.report import no_evidence
from leadline.agent.methods.one_pass import write_report
from leadline.agent.methods.rewoo.plan import REFERENCE, Step, make_plan
from leadline.agent.methods.rewoo.weighing import Weighed, age_days, confidence, pooled
from leadline.agent.methods.rewoo.workers import Workers, WorkerSettings
from leadline.agent.prompting import PROMPTS
from leadline.agent.session import Session
from leadline.agent.text.terms import words
from leadline.agent.tools.toolbox import Observation, tool_offers

_ENOUGH_OF_EXPECTED = 0.7


class ReWOO(WorkerSettings):
    max_plan_steps: PositiveInt | None = None  # unset: one more than the planner model's limits.queries
    max_age_days: NonNegativeInt | None = None  # at `as_of`; undated evidence is always kept
    expected_words: NonNegativeInt = 5  # evidence with under 70% of them is rejected

    async def research(self, question: Question, session: Session) -> Report:
        question, limits = question.in_context(), session.model("planner").limits
        tools = [offer.action.name for offer in tool_offers(session, self)]
        if limits.cites:
            tools += ["extract", "research"] if self.researcher_steps else ["extract"]
        session.trace.note("stage", stage="planning")
        steps = await make_plan(session, question.text, tools, self.max_plan_steps or limits.queries + 1)
        shown = [{"id": n, "title": step.input, "tool": step.tool} for n, step in enumerate(steps, 1)]
        session.trace.note("plan", data=shown)
        added = [SearchAction(query=question.text[:1000])] if limits.searches_question else []
        findings = await Reader(session, question.text, MemoryBank()).search(added, "planner", unasked=1)
        unasked = [Observation(found.evidence) for found in findings]
        results = await Workers(session, self, steps).run()

        bank = MemoryBank()
        queries = [question.text, *(REFERENCE.sub("", step.input) for step in steps)]
        weighed = self._weigh(session, [*unasked, *results], queries, bank)
        if not weighed and not _calculated(steps, results):
            return no_evidence(question.language)
        account = PROMPTS.render("rewoo/solve", done=list(zip(steps, results, strict=True)), weighed=weighed)
        stop = "partial" if any(result.error for result in results) else "finished"
        return await write_report(session, question, bank, list(bank), account, stop)

    def _weigh(
        self, session: Session, results: Sequence[Observation], queries: Sequence[str], bank: MemoryBank
    ) -> dict[str, Weighed]:
        weighed = {}
        for item in pooled(results):
            age = age_days(item, session.services.as_of)
            if self.max_age_days is not None and age is not None and age > self.max_age_days:
                session.trace.note("rejected", url=item.source_url, reason=f"It is {age:,} days old.")
            elif len(words(item.raw_snippet)) < _ENOUGH_OF_EXPECTED * self.expected_words:
                session.trace.note("rejected", url=item.source_url, reason="It is too short.")
            else:
                weighed[item.source_url] = Weighed(bank.add(item), confidence(item, queries), age)
        return weighed


def _calculated(steps: Sequence[Step], results: Sequence[Observation]) -> bool:
    """Whether there is a result that rests on no evidence, and so stands without any."""
    return any(
        step.tool == "calculator" and not step.needs and result.value
        for step, result in zip(steps, results, strict=True)
    )
