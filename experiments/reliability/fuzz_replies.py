"""Feeds damaged replies to all that reads a model's output, and checks that hostile ones take linear time.

python experiments/reliability/fuzz_replies.py SECONDS
"""

import json
import random
import sys
import time
from contextlib import suppress
from typing import Any

import orjson

from leadline.agent.dialogue.actions import FormatError, RawCall, Tool, find_calls_in_text, validate_call
from leadline.agent.dialogue.formats import history_messages, native_calls
from leadline.agent.dialogue.parsing import visible_text
from leadline.agent.errors import LeadlineError
from leadline.agent.evidence.reader import SearchAction
from leadline.agent.evidence.sanitize import sanitize_markdown
from leadline.agent.evidence.writer import Write
from leadline.agent.methods.webweaver.outline import WriteOutline
from leadline.agent.model.wire import parse_body, read_reply, read_usage

OFFERS = [Tool(SearchAction), Tool(WriteOutline), Tool(Write)]
CALLS = [
    {"name": "search", "arguments": {"query": "tides 潮汐", "top_k": 3}},
    {"name": "write_outline", "arguments": {"outline": [{"title": "Cost", "citations": ["ev_1"]}]}},
    {
        "name": "write",
        "arguments": {"content": "# A\n\nIt has \\(ten\\) [ev_1, ev_2]. See [x](https://a.example)."},
    },
]
PIECES = [
    *"{}[]()\"':,\\\n `#*<>.0a潮",
    *(
        "<think>",
        "</think>",
        "<tool_call>",
        "```",
        "\\u",
        "\\ud800",
        "null",
        "1e999",
        "9" * 30,
        '"name":',
        "ev_",
        "[ev_1",
    ),
    *("](", "https://", "[1,", "## ", "References", '{"a":', "model ", "allocated quota", "\x00"),
]
JUNK: list[Any] = [None, True, -1, 1e300, "", "x", [], [None], [[]], {}, {"function": 1}, {"type": "text"}]


def read_text(text: str) -> None:
    calls = [RawCall("write", text), *find_calls_in_text(visible_text(text), OFFERS[1:2])]
    for call in calls:
        with suppress(FormatError):
            orjson.dumps(validate_call(call, OFFERS, ()).model_dump())
    sanitize_markdown(text, "A", ["ev_1"])


def read_exchange(status: int, text: str) -> None:
    body = parse_body(text)
    read_usage(body, b"{}", 0.1)
    with suppress(LeadlineError):
        message = read_reply(status, text, body, None, "model").message
        read_text(visible_text(message.get("content")))
        for call in native_calls(message):
            with suppress(FormatError):
                validate_call(call, OFFERS, ())
        orjson.dumps(history_messages(message, [], "again"))


def damaged_text(text: str, chance: random.Random) -> str:
    for _ in range(chance.randrange(6)):
        at = chance.randrange(len(text) + 1)
        text = (
            text[:at] + chance.choice(PIECES) * chance.choice((0, 1, 1, 3)) + text[at + chance.randrange(4) :]
        )
    return text


def damaged_value(value: Any, chance: random.Random) -> Any:
    if chance.random() < 0.04:
        return chance.choice(JUNK)
    if isinstance(value, dict):
        return {key: damaged_value(item, chance) for key, item in value.items()}
    if isinstance(value, list):
        return [damaged_value(item, chance) for item in value]
    return damaged_text(value, chance) if isinstance(value, str) and len(value) > 20 else value


def exchange(chance: random.Random) -> str:
    call = chance.choice(CALLS)
    function = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
    message = {"content": json.dumps(call), "tool_calls": [{"id": "1", "function": function}]}
    usage = {"prompt_tokens": 4, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 1}}
    return json.dumps(
        damaged_value({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}, chance)
    )


def seconds_for(text: str) -> float:
    started = time.process_time()
    read_text(text)
    read_exchange(400, text)
    return time.process_time() - started


def main(seconds: float) -> int:
    chance, deadline = random.Random(0), time.monotonic() + seconds
    replies = patterns = faults = 0
    while time.monotonic() < deadline:
        text = exchange(chance)
        try:
            read_exchange(chance.choice((200, 200, 200, 400, 429)), text)
        except Exception as error:
            faults += 1
            print(f"{error!r}: {text!r}")
        replies += 1
        if replies % 200 == 0:
            start, unit = ("".join(chance.choices(PIECES, k=chance.randint(low, 3))) for low in (0, 1))
            small, large = (start + unit * (size // len(unit)) for size in (10_000, 80_000))
            patterns += 1
            if all(seconds_for(large) > max(24 * seconds_for(small), 0.1) for _ in range(2)):
                faults += 1
                print(f"Not linear: {start!r} + {unit!r} * n")
    print(f"{replies:,} replies and {patterns:,} growth patterns: {faults} faults.")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1])))
