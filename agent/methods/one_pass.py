"""A whole report from one call, for the agents that do not write section by section."""

import re
from collections.abc import Sequence

from leadline.agent.contract import Question, Report
from leadline.agent.evidence.bank import Evidence, MemoryBank, fit_evidence
from leadline.agent.evidence.relevance import top_k
from leadline.agent.evidence.report import Part, assemble, sanitize_markdown, strip_reference_list
from leadline.agent.evidence.writing import Brief, draft_cited, prompt_messages, render_evidence, write_part
from leadline.agent.model.settings import ModelSettings
from leadline.agent.prompts import PROMPTS
from leadline.agent.runtime.session import Session

_HEADING_OR_CODE = re.compile(r"```.*?```|^#{1,2} +([^\n]*)$", re.MULTILINE | re.DOTALL)


def report_words(model: ModelSettings) -> int:
    """As many as a report written in sections may have, as far as one reply can hold them."""
    return min(model.limits.sections * model.limits.section_words, model.max_tokens // 2)


async def write_report(
    session: Session,
    question: Question,
    bank: MemoryBank,
    evidence: Sequence[Evidence],
    background: str = "",
    stop: str = "finished",
) -> Report:
    """`evidence` is best first. A small model writes only the answer, and is not shown `background`."""
    model, brief = session.model("writer"), Brief()
    session.trace.note("stage", stage="reporting")
    most = model.limits.sources * (model.limits.sections if model.limits.cites else 1)
    evidence = top_k(evidence, most)
    with session.step(
        "write", "writer", section=brief.section_id, urls=[e.source_url for e in evidence]
    ) as span:
        if model.limits.cites:
            room = min(model.limits.section_tokens * model.limits.sections, model.prompt_tokens * 2 // 3)
            task = PROMPTS.render(
                "one_pass/task",
                question=question,
                background=background,
                material=render_evidence(fit_evidence(evidence, question.text, room)),
                words=report_words(model),
            )
            prose = await draft_cited(session, prompt_messages(session, task), brief, evidence)
        else:
            prose = await write_part(session, question, brief, evidence)
        span.detail["text"] = prose.text
    parts = parts_of(prose.text, [item.evidence_id for item in evidence])
    return assemble(parts, bank, question.language, "truncated" if prose.truncated else stop)


def parts_of(text: str, allowed: Sequence[str]) -> list[Part]:
    """Split at the writer's own headings. A title above the opening answer is dropped."""
    text = strip_reference_list(text)
    headings = [match for match in _HEADING_OR_CODE.finditer(text) if match[1] is not None]
    starts = [0, *(match.end() for match in headings)]
    ends = [*(match.start() for match in headings), len(text)]
    parts: list[Part] = []
    for title, start, end in zip(["", *(match[1] for match in headings)], starts, ends, strict=True):
        if body := sanitize_markdown(text[start:end], title, allowed):
            parts.append(Part(title if parts else "", body))
    return parts
