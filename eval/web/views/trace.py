"""One task's trace: a timeline, its steps and calls, and how the outline changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from leadline.agent.runtime.journal import Journal
from leadline.agent.runtime.trace import Span
from leadline.eval.web.rendering import View
from leadline.eval.web.run_index import IndexedRun, NotFound
from leadline.eval.web.views.audit import Attempt

_SUBJECTS = ("query", "expression", "instruction", "title", "url", "section", "stage", "reason", "text")
_LONGEST_SAVED_TEXT = 1_500


@dataclass(frozen=True)
class CallView:
    number: int
    span: Span
    subject: str
    details: dict[str, str]
    exchange: list[tuple[str, str]] | None  # None: the page fetches it when it is opened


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


def trace(attempt: Attempt, *, with_prompts: bool = False) -> View:
    with attempt.run.folder.journal() as journal:
        spans = journal.trace(*attempt.key)
        calls = [
            CallView(
                number,
                span,
                subject_of(span),
                {name: _as_text(value) for name, value in span.detail.items() if value not in ("", [], None)},
                _exchange(journal, span.call, _LONGEST_SAVED_TEXT) if with_prompts and span.call else None,
            )
            for number, span in enumerate(spans, 1)
            if span.name != "stage"
        ]
    by_step: defaultdict[int, list[CallView]] = defaultdict(list)
    lanes: defaultdict[str, list[CallView]] = defaultdict(list)
    for call in calls:
        by_step[call.span.step].append(call)
        if call.span.kind in ("model", "tool"):
            lanes[call.span.lane].append(call)
    steps = []
    for number, own in sorted(by_step.items()):
        action = next((call for call in own if call.span.kind == "step"), None)
        steps.append(StepView(number, action, own))
    values = {
        "steps": steps,
        "lanes": sorted(lanes.items(), key=lambda lane: [(len(part), part) for part in lane[0].split(".")]),
        "duration": max((span.end_s for span in spans), default=0) or 0.001,
        "outlines": list(_outline_changes([span for span in spans if span.detail.get("outline")])),
    }
    return View("trace", f"Trace of {attempt.task.id}", attempt.heading() | values)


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
    return "\n".join(filter(None, [_as_text(message.get("content") or ""), *calls]))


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
