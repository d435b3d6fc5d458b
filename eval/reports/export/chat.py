"""A task's recorded model calls as chats with tools, whichever way the model was asked for its calls."""

import re
from collections.abc import Iterator, Sequence

import orjson

from leadline.agent.common.records import Json
from leadline.agent.dialogue.actions import RawCall, find_calls_in_text
from leadline.agent.dialogue.formats import assistant, native_calls, share_result
from leadline.agent.dialogue.parsing import json_values, visible_text
from leadline.agent.model.wire import Message
from leadline.agent.runtime.journal import Journal
from leadline.agent.runtime.trace import Span

_SCHEMA_GUIDE = re.compile(
    r"(?:\A|\n\n)Reply with (?:one JSON object with the keys: [^.]*\. (.*)|JSON: .*)\Z", re.S
)


def chats_of(spans: Sequence[Span], journal: Journal) -> list[Json]:
    """A call whose prompt goes on from an earlier call extends its chat. Any other starts a new one."""
    chats: list[Json] = []
    said: dict[str, list[RawCall]] = {}
    for request, reply in _accepted_replies(spans, journal):
        tools, messages = _tools(request)
        text = visible_text(reply.get("content"))
        if tools and not native_calls(reply) and (calls := _written_calls(text, tools)):
            said[text] = calls
        messages = _as_chat([*messages, reply], said, has_examples="response_format" in request)
        chat = next((c for c in chats if c["messages"] == messages[: len(c["messages"])]), None)
        if chat is None:
            chats.append(chat := {})
        chat["messages"] = messages
        if offered := {tool["function"]["name"]: tool for tool in (*chat.get("tools", ()), *tools)}:
            chat["tools"] = list(offered.values())
    return chats


def _accepted_replies(spans: Sequence[Span], journal: Journal) -> Iterator[tuple[Json, Message]]:
    """A repaired reply is paired with the request as it was before the first rejection."""
    before: dict[tuple[str, str, str], Json] = {}
    for span in spans:
        if span.kind != "model" or (answer := journal.answer(span.call)) is None:
            continue
        request, turn = journal.request(span.call) or {}, (span.lane, span.role, span.name)
        first = before.pop(turn, request)
        if request["messages"][: len(first["messages"])] == first["messages"]:
            request = first
        if span.detail.get("rejected"):
            before[turn] = request
        elif not span.fault:
            yield request, answer["message"]


def _tools(request: Json) -> tuple[list[Json], list[Message]]:
    """Return the tools on offer, and the messages without the words that stood in for them."""
    messages: list[Message] = request["messages"]
    if not (shape := request.get("response_format", {}).get("json_schema")):
        return request.get("tools", []), messages
    opening = messages[0]["content"]
    guide = _SCHEMA_GUIDE.search(opening)
    if shape["name"] != "calls":
        functions = [(shape["name"], guide[1] if guide else "", shape["schema"])]
    else:
        item = shape["schema"]["properties"]["calls"]["items"]
        described = dict(re.findall(r"^- (\w+)\(.*?\): (.*)$", guide[0] if guide else "", re.MULTILINE))
        calls = [call["properties"] for call in item.get("anyOf", [item])]
        functions = [(name := c["name"]["enum"][0], described.get(name, ""), c["arguments"]) for c in calls]
    tools = [
        {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}
        for name, description, schema in functions
    ]
    opening = opening[: guide.start()] if guide else opening
    return tools, [messages[0] | {"content": opening}] * bool(opening) + messages[1:]


def _written_calls(text: str, tools: Sequence[Json]) -> list[RawCall]:
    if calls := find_calls_in_text(text, ()):
        return calls
    function = tools[0]["function"]
    fields = function["parameters"].get("properties", {}).keys()
    bare = [
        value
        for value in json_values(text)
        if isinstance(value, dict) and (value.keys() & fields or not fields)
    ]
    return [RawCall(function["name"], bare[-1])] if bare and len(tools) == 1 else []


def _as_chat(
    messages: Sequence[Message], said: dict[str, list[RawCall]], has_examples: bool
) -> list[Message]:
    chat: list[Message] = []
    waiting: list[str] = []  # ids of calls that have no result yet
    count = 0
    for message in messages:
        text = message.get("content") or ""
        if message.get("role", "assistant") == "assistant":
            text, native = visible_text(text), native_calls(message)
            calls = native or said.get(text, [])
            waiting = [f"call_{count + n:04}" for n in range(len(calls))]
            count += len(calls)
            if calls:
                made = [_tool_call(call_id, call) for call_id, call in zip(waiting, calls, strict=True)]
                chat.append(
                    {"role": "assistant", "content": text if native and text else None, "tool_calls": made}
                )
            elif has_examples and message is not messages[-1] and text.startswith("{"):
                chat.pop()  # a worked example, which the model never said
            else:
                chat.append(assistant(text))
        elif waiting:
            # Without native calls, one message holds the results of them all.
            answered = waiting[:1] if message["role"] == "tool" else waiting
            results = share_result(text, len(answered))
            chat += [
                {"role": "tool", "tool_call_id": i, "content": r}
                for i, r in zip(answered, results, strict=True)
            ]
            waiting = waiting[len(answered) :]
        else:
            chat.append({"role": message["role"], "content": text})
    return chat


def _tool_call(call_id: str, call: RawCall) -> Json:
    arguments = call.arguments
    if isinstance(arguments, str):
        arguments = next(json_values(arguments), {})
    function = {"name": call.name, "arguments": orjson.dumps(arguments).decode()}
    return {"id": call_id, "type": "function", "function": function}
