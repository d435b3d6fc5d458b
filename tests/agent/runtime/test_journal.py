from contextlib import closing
from dataclasses import asdict

import pytest

from leadline.agent.runtime.journal import Journal
from leadline.agent.runtime.trace import Span

CALLS = {
    ".": {},
    "r": {"fault": "parameter", "detail": {"rejected": True}},
    "c": {"fault": "context"},
    "w": {"role": "writer"},
}


def marks(spans):
    with closing(Journal(None)) as journal:
        journal.store_trace("task", 0, spans)
        return "".join("x" if span.gave_up else "-" for span in journal.trace("task", 0))


def spans_of(calls):
    return [Span("model", "search", **{"role": "planner"} | CALLS[call]) for call in calls]


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ("rr.", "---"),
        ("rrrr.", "---x-"),
        ("rcrrr", "----x"),
        ("rrrrrrrr", "---x---x"),
        ("c.", "--"),
        ("ccw", "-x-"),
    ],
)
def test_a_released_trace_is_marked_where_the_agent_gave_up(calls, expected):
    stored = [
        {key: value for key, value in asdict(span).items() if key != "gave_up"} for span in spans_of(calls)
    ]
    assert marks(stored) == expected


def test_a_trace_that_has_the_mark_is_read_as_stored():
    assert marks(spans_of("rrrr")) == "----"
