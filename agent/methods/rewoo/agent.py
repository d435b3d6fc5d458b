"""ReWOO's settings, and the order of its work."""

from pydantic import PositiveInt

from leadline.agent.contract import Question, Report
from leadline.agent.evidence.bank import MemoryBank, interleave_by_rank, merge_by_page
from leadline.agent.evidence.reader import Reader
from leadline.agent.evidence.report import no_evidence
from leadline.agent.evidence.small.reader import rescore_evidence
from leadline.agent.evidence.strategy import choose_prompter, choose_writer
from leadline.agent.methods.planning import opening_searches
from leadline.agent.methods.rewoo.plan import REFERENCE, make_plan
from leadline.agent.methods.rewoo.validation import RatedEvidence, age_days, confidence
from leadline.agent.methods.rewoo.workers import Workers, WorkerSettings
from leadline.agent.prompts import Guidance
from leadline.agent.runtime.session import Session
from leadline.agent.tools.toolbox import Observation, available_tools


class ReWOO(WorkerSettings, Guidance):
    max_plan_steps: PositiveInt | None = None  # unset: one more than the planner model's limits.queries

    async def research(self, question: Question, session: Session) -> Report:
        session.guidance = self
        question, limits = question.in_context(session), session.model("planner").limits
        tools = [tool.action.name for tool in available_tools(session, self)]
        own = ["extract", "research"] if self.researcher_steps else ["extract"]
        tools += filter(choose_prompter(session).offers, own)
        session.trace.note("stage", stage="planning")
        steps = await make_plan(session, question.text, tools, self.max_plan_steps or limits.queries + 1)
        shown = [{"id": n, "title": step.input, "tool": step.tool} for n, step in enumerate(steps, 1)]
        session.trace.note("plan", data=shown)
        added = opening_searches(session, question.text)
        findings = await Reader(session, question.text, MemoryBank()).search(added, "planner", unasked=1)
        unasked = [Observation(self.filter_evidence(session, finding.evidence)) for finding in findings]
        results = await Workers(session, self, steps).run()

        found = merge_by_page(interleave_by_rank([result.evidence for result in (*unasked, *results)]))
        evidence = [await rescore_evidence(session, question.text, item) for item in found]
        bank = MemoryBank()
        queries = [question.text, *(REFERENCE.sub("", step.input) for step in steps)]
        weighed = {
            item.source_url: RatedEvidence(
                bank.add(item), confidence(item, queries), age_days(item, session.services.as_of)
            )
            for item in evidence
        }
        if not weighed and not any(result.value for result in results):
            return no_evidence(question.language)
        account = session.render("rewoo/solve", done=list(zip(steps, results, strict=True)), weighed=weighed)
        stop = "partial" if any(result.error for result in results) else "finished"
        return await choose_writer(session, question).write_report(bank, list(bank), account, stop)
