"""One task's trace: a timeline, the agent's and the judge's calls, and how the outline changed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import orjson
from markupsafe import Markup

from leadline.agent.common.text.terms import words
from leadline.agent.runtime.journal import Journal
from leadline.agent.runtime.trace import Span
from leadline.eval.judges.spans import SourceText
from leadline.eval.web.rendering import View
from leadline.eval.web.run_index import IndexedRun, NotFound
from leadline.eval.web.views.audit import Attempt

_SUBJECTS = ("query", "expression", "instruction", "title", "url", "section", "stage", "reason", "text")
_ESCAPED_LETTER = re.compile(r"\\u((?!00[0-7]|[dD][89a-fA-F])[0-9a-fA-F]{4})")  # as JSON may write Chinese
_UNSHOWN = ("stage", "reused")  # notes that say nothing to a reader
_LONGEST_SAVED_TEXT = 1_500
_AUTHOR_SHARE = 0.7  # of a claim's words; markers, clean-up and a table's headers change the rest


@dataclass(frozen=True)
class CallView:
    span: Span
    subject: str
    details: dict[str, str]
    exchange: list[tuple[str, str]] | None  # None: the page fetches it when it is opened
    wrote_claim: bool


@dataclass(frozen=True)
class StepView:
    number: int
    action: CallView | None  # none for calls that led to no step
    calls: list[CallView]


@dataclass(frozen=True)
class OutlineLine:
    change: str  # added, removed, changed or kept
    title: str
    citations: list[tuple[str, str]]  # each id, with added, removed or kept


@dataclass(frozen=True)
class Total:
    model_calls: int
    tool_calls: int
    tokens: int
    cost_usd: float | None  # None if any price is unknown


def trace(attempt: Attempt, claim_number: int = 0, *, with_prompts: bool = False) -> View:
    """With a claim's number, the call that wrote it is open."""
    spans, judged = attempt.spans, attempt.judge_spans
    claim = attempt.claim(claim_number) if claim_number else None
    with attempt.run.folder.journal() as journal:
        author = _find_author(journal, spans, claim.text) if claim else None

        def view(span: Span) -> CallView:
            messages = _exchange(journal, span.call, _LONGEST_SAVED_TEXT) if with_prompts else None
            if claim and span is author:
                *prompt, (role, reply) = _exchange(journal, span.call, None)
                messages = [*prompt, (role, _mark(reply, claim.text))]
            details = {
                name: _as_text(value) for name, value in span.detail.items() if value not in ("", [], None)
            }
            return CallView(span, subject_of(span), details, messages, span is author)

        calls, judge_calls = (
            [view(span) for span in each if span.name not in _UNSHOWN] for each in (spans, judged)
        )
    lanes: defaultdict[str, list[CallView]] = defaultdict(list)
    for call in calls:
        if call.span.kind in ("model", "tool"):
            lanes[call.span.lane].append(call)
    values = {
        "steps": _group_steps(calls),
        "judge_steps": _group_steps(judge_calls),
        "totals": {"Agent": _add_up(spans), "Judge": _add_up(judged), "Both": _add_up([*spans, *judged])},
        "lanes": sorted(lanes.items(), key=lambda lane: [(len(part), part) for part in lane[0].split(".")]),
        "duration": _measure_duration(spans),
        "judge_duration": _measure_duration(judged),
        "outlines": list(_outline_changes([span for span in spans if span.detail.get("outline")])),
        "claim": claim,
        "claim_number": claim_number,
        "author": author,
    }
    return View("trace", f"Trace of {attempt.task.id}", attempt.heading() | values)


def _group_steps(calls: Sequence[CallView]) -> list[StepView]:
    by_step: defaultdict[int, list[CallView]] = defaultdict(list)
    for call in calls:
        by_step[call.span.step].append(call)
    return [
        StepView(number, next((call for call in own if call.span.kind == "step"), None), own)
        for number, own in sorted(by_step.items())
    ]


def _add_up(spans: Sequence[Span]) -> Total:
    kinds, costs = Counter(span.kind for span in spans), [span.cost_usd for span in spans]
    cost = None if None in costs else sum(filter(None, costs))
    return Total(kinds["model"], kinds["tool"], sum(span.tokens for span in spans), cost)


def _measure_duration(spans: Sequence[Span]) -> float:
    return max((span.end_s for span in spans), default=0) or 0.001


def _find_author(journal: Journal, spans: Sequence[Span], claim: str) -> Span | None:
    """Return the first call whose reply comes closest to the claim. A writer may repeat a reader or a planner."""
    wanted = words(claim)
    ranks: dict[int, tuple[bool, bool, int, bool]] = {}
    for place, span in enumerate(spans):
        if span.kind == "model" and (answer := journal.answer(span.call)):
            reply = words(_message_text(answer["message"]).replace("\\n", " "))
            if len(set(wanted).intersection(reply)) >= _AUTHOR_SHARE * len(set(wanted)):
                pairs = len(set(pairwise(wanted)).intersection(pairwise(reply)))
                ranks[place] = (span.role == "writer", span.role != "reader", pairs, not span.fault)
    return spans[max(ranks, key=ranks.__getitem__)] if ranks else None


def _mark(reply: str, claim: str) -> Markup:
    edges = [0, *(edge for span in SourceText(reply).locate(claim) for edge in span), len(reply)]
    parts = (reply[start:end] for start, end in pairwise(edges))
    return Markup().join(
        Markup("<mark>{}</mark>").format(part) if n % 2 else part for n, part in enumerate(parts)
    )


def exchange(run: IndexedRun, key: str) -> View:
    with run.folder.journal() as journal:
        if not (messages := _exchange(journal, key, None)):
            raise NotFound("This call got no answer, so the journal does not hold it.")
    return View("exchange", values={"messages": messages})


def subject_of(span: Span) -> str:
    return str(next(filter(None, map(span.detail.get, _SUBJECTS)), ""))[:300]


def _exchange(journal: Journal, key: str, longest: int | None) -> list[tuple[str, str]]:
    request, answer = journal.request(key), journal.answer(key)
    if request is None or answer is None:
        return []
    if "messages" in request and "message" in answer:
        messages = [(str(message.get("role")), _message_text(message)) for message in request["messages"]]
        messages.append(("reply", _message_text(answer["message"])))
    else:
        messages = [("request", _as_text(request)), ("reply", _as_text(answer.get("result", answer)))]
    return [
        (
            role,
            f"{text[:longest]}… ({len(text):,} characters in all)"
            if longest and len(text) > longest
            else text,
        )
        for role, text in messages
    ]


def _message_text(message: dict[str, Any]) -> str:
    functions = [call.get("function") or {} for call in message.get("tool_calls") or ()]
    calls = [f"{function.get('name')}({_as_text(function.get('arguments'))})" for function in functions]
    text = "\n".join(filter(None, [_as_text(message.get("content") or ""), *calls]))
    return _ESCAPED_LETTER.sub(lambda letter: chr(int(letter[1], 16)), text)


def _as_text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(value)
    return value if isinstance(value, str) else orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()


def _outline_changes(spans: Sequence[Span]) -> Iterator[tuple[int, list[OutlineLine]]]:
    before: dict[str, list[str]] | None = None
    for span in spans:
        now = {section["title"]: section["citations"] for section in span.detail["outline"]}
        earlier = now if before is None else before
        lines = []
        for title in now | earlier:
            old, new = earlier.get(title), now.get(title)
            citations = [
                (name, _change(name in (old or ()), name in (new or ())))
                for name in dict.fromkeys([*(new or ()), *(old or ())])
            ]
            change = _change(old is not None, new is not None)
            is_recited = change == "kept" and set(old or ()) != set(new or ())
            lines.append(OutlineLine("changed" if is_recited else change, title, citations))
        yield span.step, lines
        before = now


def _change(was_there: bool, is_there: bool) -> str:
    return "kept" if was_there and is_there else "added" if is_there else "removed"
