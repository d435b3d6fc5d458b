"""Two ways to ask for actions: native tool calls, or a reply constrained by a JSON schema."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import orjson

from leadline.agent.common.records import Json
from leadline.agent.dialogue.actions import Action, RawCall, Tool
from leadline.agent.dialogue.parsing import visible_text
from leadline.agent.model.settings import ModelSettings
from leadline.agent.model.wire import Message, list_objects

_NOT_SENT_BACK = ("refusal", "annotations", "audio", "function_call")


@dataclass(frozen=True)
class Example:
    """A worked turn. Only models without native tool calls are shown it."""

    prompt: str
    actions: Sequence[Action]


def system(text: str) -> Message:
    return {"role": "system", "content": text}


def user(text: str) -> Message:
    return {"role": "user", "content": text}


def assistant(text: str) -> Message:
    return {"role": "assistant", "content": text}


def one_of(values: Sequence[str], model: ModelSettings) -> Json:
    """Narrow a schema to this turn's values. Not for native tools: they start the prompt, which is cached."""
    return {} if model.tool_calls == "native" else {"enum": list(values)}


def native_request(messages: Sequence[Message], tools: Sequence[Tool]) -> Json:
    functions = [{"name": o.action.name, "description": o.description, "parameters": o.schema} for o in tools]
    return {
        "messages": messages,
        "tools": [{"type": "function", "function": function} for function in functions],
    }


def schema_request(
    messages: Sequence[Message],
    tools: Sequence[Tool],
    most: int,
    examples: Sequence[Example],
    render: Callable[..., str],
) -> Json:
    bare = len(tools) == 1 and most == 1
    if bare:
        schema = _close_schema(tools[0].schema)
    else:
        calls = [
            _object(name={"type": "string", "enum": [tool.action.name]}, arguments=_close_schema(tool.schema))
            for tool in tools
        ]
        call = calls[0] if len(calls) == 1 else {"anyOf": calls}
        schema = _object(calls={"type": "array", "items": call, "minItems": 1, "maxItems": most})
    # A server enforces the schema without showing it to the model, so the prompt describes it.
    guide = render("dialogue/schema", offered=tools, bare=bare)
    has_system = messages[0]["role"] == "system"
    opening = [system(f"{messages[0]['content']}\n\n{guide}" if has_system else guide)]
    for example in examples:
        opening += [user(example.prompt), assistant(_as_reply(example.actions, bare))]
    name = tools[0].action.name if bare else "calls"
    return {
        "messages": [*opening, *map(drop_signed_thinking, messages[has_system:])],
        "response_format": {"type": "json_schema", "json_schema": {"name": name, "schema": schema}},
    }


def _as_reply(actions: Sequence[Action], bare: bool) -> str:
    calls = [{"name": action.name, "arguments": action.model_dump(exclude_unset=True)} for action in actions]
    return orjson.dumps(calls[0]["arguments"] if bare else {"calls": calls}).decode()


def _object(**properties: Json) -> Json:
    return _close_schema({"type": "object", "properties": properties, "required": list(properties)})


def _close_schema(schema: Json) -> Json:
    return schema | {"additionalProperties": False}


def _tool_calls(message: Message) -> list[Json]:
    calls = message.get("tool_calls")
    listed = calls if isinstance(calls, list) else []
    return [call for call in listed if isinstance(call, dict) and isinstance(call.get("function"), dict)]


def native_calls(message: Message) -> list[RawCall]:
    functions = [call["function"] for call in _tool_calls(message)]
    return [RawCall(str(function.get("name")), function.get("arguments") or {}) for function in functions]


def share_result(result: str, calls: int) -> list[str]:
    """Return a result for each of several calls that one text answers."""
    return [result, *["Given above."] * (calls - 1)]


def history_messages(message: Message, results: Sequence[str], otherwise: str) -> list[Message]:
    """Return a reply and its results as history. Every call needs a result, so the rest get `otherwise`."""
    kept = {key: value for key, value in message.items() if value is not None and key not in _NOT_SENT_BACK}
    kept["role"] = "assistant"
    calls = [_sanitize_call(call, index) for index, call in enumerate(_tool_calls(message))]
    if not calls:
        kept.pop("tool_calls", None)
        kept["content"] = visible_text(message.get("content")) or "(no reply)"
        return [kept, user("\n\n".join(results) or otherwise)]
    answers = [*results, *[otherwise] * len(calls)]
    replies = [
        {"role": "tool", "tool_call_id": call["id"], "content": answer}
        for call, answer in zip(calls, answers, strict=False)
    ]
    return [{"content": None} | kept | {"tool_calls": calls}, *replies]


def drop_signed_thinking(message: Message) -> Message:
    """Claude refuses its own thinking once anything before it has changed. Other models need theirs back."""
    kept = {key: value for key, value in message.items() if key != "thinking_blocks"}  # LiteLLM's name
    blocks = list_objects(message.get("reasoning_details"))  # OpenRouter's
    if any(str(block.get("format")).startswith("anthropic") for block in blocks):
        del kept["reasoning_details"]
    return kept


def _sanitize_call(call: Json, index: int) -> Json:
    """Servers refuse a history whose calls lack ids, plain names, or arguments that are a JSON object."""
    arguments = call["function"].get("arguments") or "{}"
    if not isinstance(arguments, str):
        arguments = orjson.dumps(arguments).decode()
    try:
        is_object = isinstance(orjson.loads(arguments), dict)
    except orjson.JSONDecodeError:
        is_object = False
    if not is_object:
        arguments = orjson.dumps({"unreadable": arguments}).decode()
    name = re.sub(r"[^A-Za-z0-9_-]", "_", str(call["function"].get("name") or "unnamed"))[:64]
    function = call["function"] | {"name": name, "arguments": arguments}
    return call | {"id": call.get("id") or f"call_{index}", "type": "function", "function": function}
