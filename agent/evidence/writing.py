"""Writes one cited part of a report from the evidence given, for every agent."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from leadline.agent.common.text.abstention import is_abstention
from leadline.agent.common.text.exact import names
from leadline.agent.common.text.sentences import split_sentences
from leadline.agent.common.text.terms import terms
from leadline.agent.contract import Question
from leadline.agent.dialogue.actions import Action, FormatError, Tool
from leadline.agent.dialogue.formats import assistant, system, user
from leadline.agent.dialogue.turns import REPAIRS, Prose, act, say
from leadline.agent.evidence.bank import Evidence, check_ids, fit_evidence
from leadline.agent.evidence.relevance import are_ranked, keep_best_passages
from leadline.agent.evidence.report import cited_ids, sanitize_markdown
from leadline.agent.model.wire import Message
from leadline.agent.prompts import PROMPTS
from leadline.agent.runtime.session import Session

ANSWER = "answer"
_ANSWER_WORDS = 60
_TOKENS_PER_WORD = 2
_MOST_PIECES = 12  # a model with native calls may hand in a section a paragraph at a time


class Write(Action):
    """Hand in the finished text of the section."""

    name = "write"
    section_id: str = ""
    content: str = Field(min_length=1, description="Markdown, with an id such as [ev_3] after each claim.")


@dataclass(frozen=True)
class Brief:
    """What one part of a report is to say. The part with the id ANSWER opens the report."""

    section_id: str = ANSWER
    title: str = ""
    goal: str = ""
    background: str = ""  # what else the writer should know, such as the outline or earlier sections

    @property
    def is_answer(self) -> bool:
        return not self.title


def prompt_messages(session: Session, task: str) -> list[Message]:
    return [system(PROMPTS.render("writer/system", as_of=session.services.as_of)), user(task)]


def writer_messages(session: Session, question: Question, brief: Brief, material: str) -> list[Message]:
    words = session.model("writer").limits.section_words
    task = PROMPTS.render(
        "writer/task",
        question=question,
        brief=brief,
        material=material,
        words=min(words, _ANSWER_WORDS * 2) if brief.is_answer else words,
    )
    return prompt_messages(session, task)


def fit_to_prompt(
    session: Session, question: Question, brief: Brief, evidence: Sequence[Evidence]
) -> list[Evidence]:
    model = session.model("writer")
    room = min(model.limits.section_tokens, model.prompt_tokens * 2 // 3)
    if are_ranked(evidence) and not model.limits.cites:
        return keep_best_passages(evidence, room)
    return fit_evidence(evidence, f"{brief.title} {brief.goal} {question.text}", room)


def render_evidence(evidence: Sequence[Evidence]) -> str:
    return PROMPTS.render("evidence", evidence=evidence)


async def write_part(
    session: Session, question: Question, brief: Brief, evidence: Sequence[Evidence]
) -> Prose:
    """Return text whose only markers are ids of `evidence`."""
    evidence = fit_to_prompt(session, question, brief, evidence)
    if not session.model("writer").limits.cites:
        return await _write_plainly(session, question, brief, evidence)
    return await write_cited(
        session, writer_messages(session, question, brief, render_evidence(evidence)), brief, evidence
    )


async def write_cited(
    session: Session,
    messages: Sequence[Message],
    brief: Brief,
    evidence: Sequence[Evidence],
    withheld: Sequence[type[Action]] = (),
) -> Prose:
    draft = await draft_cited(session, messages, brief, evidence, withheld)
    return Prose(
        sanitize_markdown(draft.text, brief.title, [item.evidence_id for item in evidence]), draft.truncated
    )


async def draft_cited(
    session: Session,
    messages: Sequence[Message],
    brief: Brief,
    evidence: Sequence[Evidence],
    withheld: Sequence[type[Action]] = (),
) -> Prose:
    """Return the writer's text as it came, which must be tidied before it joins a report."""
    ids = [item.evidence_id for item in evidence]

    def check(write: Write) -> None:
        check_ids(cited_ids(write.content), ids, tolerated_after=REPAIRS)
        # An answer may rightly say that the sources hold none.
        if ids and not cited_ids(write.content) and not (brief.is_answer and "[" not in write.content):
            feedback = f"Cite the evidence after each claim, by its id: [{ids[0]}]."
            raise FormatError("parameter", feedback, tolerated_after=1)

    narrow = {
        "properties": {"section_id": {"enum": [brief.section_id]}},
        "required": ["section_id", "content"],
    }
    tool = Tool(Write, narrow, check, from_prose=lambda text: Write(content=text))
    most = _MOST_PIECES if session.model("writer").tool_calls == "native" else 1
    turn = await act(session, "writer", messages, [tool], most=most, withheld=withheld)
    writes = [action for action in turn.actions if isinstance(action, Write)]
    own = [write for write in writes if write.section_id == brief.section_id] or writes[:1]
    if turn.thought:
        session.trace.note("thought", section=brief.section_id, text=turn.thought)
    return Prose("\n\n".join(dict.fromkeys(write.content for write in own)), turn.truncated)


async def _write_plainly(
    session: Session, question: Question, brief: Brief, evidence: Sequence[Evidence]
) -> Prose:
    """A small model cites sources in the order shown, whatever it writes. So it writes, and code cites."""
    words = session.model("writer").limits.section_words
    messages = [
        system(PROMPTS.render("writer/plain_system", brief=brief)),
        user(PROMPTS.render("writer/plain_example", brief=brief)),
        assistant(PROMPTS.render("writer/plain_example_reply", brief=brief)),
        user(PROMPTS.render("writer/plain", question=question, brief=brief, evidence=evidence)),
    ]
    prose = await say(
        session,
        "writer",
        "write",
        messages,
        sentences=1 if brief.is_answer else 2,
        max_tokens=words * _TOKENS_PER_WORD,
    )
    written = split_sentences(sanitize_markdown(prose.text, brief.title, ()))
    if prose.truncated and len(written) == 1:
        written = [_whole_clauses(written[0])]
    sentences = dict.fromkeys([sentence for sentence in written if not sentence.endswith("?")] or written)
    return Prose(" ".join(_with_citation(sentence, evidence) for sentence in sentences), prose.truncated)


def _whole_clauses(sentence: str) -> str:
    """A sentence that ran on until it was cut off is kept up to its last comma, if half of it is left."""
    last = sentence.rfind(", ", len(sentence) // 2)
    return sentence if last < 0 or sentence.endswith(".") else sentence[:last]


def _with_citation(sentence: str, evidence: Sequence[Evidence]) -> str:
    """Every sentence gets its closest source, however far: leaving weak ones uncited would flatter the model."""
    sentence = re.sub(r"^(?:[-*•]|\d{1,2}[.)]) +", "", sentence)
    if not evidence or is_abstention(sentence):
        return sentence
    held = {item.evidence_id: set(terms(f"{item.title} {item.raw_snippet}")) for item in evidence}
    wanted = set(terms(sentence))
    closest = max(held, key=lambda key: len(wanted & held[key]))
    # A sentence may join two sources. A name or a figure that only the second has shows that it does.
    facts = {*names(sentence), *(term for term in wanted if term[0].isdigit())} - held[closest]
    second = max(held, key=lambda key: len(facts & held[key]))
    return cite(sentence, [closest, second] if facts & held[second] else [closest])


def cite(sentence: str, ids: Sequence[str]) -> str:
    return insert_before_stop(sentence, " " + "".join(f"[{evidence_id}]" for evidence_id in ids))


def insert_before_stop(sentence: str, mark: str) -> str:
    """Put `mark` before the full stop."""
    body = sentence.rstrip(".!?。！？:;, ")
    ending = sentence[len(body) :].strip(":;, ")[:1] or ("" if body.endswith(('."', ".”")) else ".")
    return f"{body}{mark}{ending}"
