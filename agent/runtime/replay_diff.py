"""Why a replay found no recording of a call."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from leadline.agent.runtime.journal import Call, Journal

_CONTEXT = 60


def first_difference(call: Call, recordings: Sequence[Journal], replayed: Journal) -> str:
    opening = f"Task {call.task_id} made a {call.kind} call that the recording does not hold"
    advice = "Use reuse= to pay for the calls that changed, or record the run again."
    recorded = (other for each in recordings for other in each.calls(call.kind, (call.task_id, call.repeat)))
    unused = [other for other in recorded if replayed.answer(other.key) is None]
    if not unused:
        return f"{opening}; it has no such call left for this task. {advice}"
    present = _fields(call)
    nearest = max(unused, key=lambda other: _likeness(_fields(other), present))
    for then, now in zip_longest(_fields(nearest), present, fillvalue=("", "(nothing)")):
        if then != now:
            start = max(_shared_length(then[1], now[1]) - _CONTEXT, 0)
            before, after = (repr(text[start : start + 3 * _CONTEXT]) for _, text in (then, now))
            return f"{opening}. It differs in {now[0] or then[0]}:\n  recorded: {before}\n  now:      {after}\n{advice}"
    return f"{opening}; the request is the same, but `seed` is not. {advice}"


def _shared_length(one: str, other: str) -> int:
    return next((index for index, (a, b) in enumerate(zip_longest(one, other)) if a != b), 0)


def _fields(call: Call) -> list[tuple[str, str]]:
    return [("who answers", call.identity), *_leaves(call.request, "request")]


def _leaves(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}")
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _leaves(item, f"{path}[{index}]")
    else:
        yield path, str(value)


def _likeness(one: list[tuple[str, str]], other: list[tuple[str, str]]) -> int:
    lines = [{(path, line) for path, text in fields for line in text.split("\n")} for fields in (one, other)]
    return -len(lines[0] ^ lines[1])
