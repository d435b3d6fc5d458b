"""Puts a streamed reply together into the body that would have come without streaming."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import orjson

from leadline.agent.common.records import Json
from leadline.agent.model.wire import as_object, list_objects

_OPENING = re.compile(rb"(\xef\xbb\xbf)?\s*(data|event|id|retry|error)?:")
_SENT_WHOLE = {"role", "id", "type", "name", "format", "signature", "thought_signature", "channel"}


class _Pieces(list[str]):
    """A text that is still arriving. Adding to a string would take quadratic time."""


def is_stream(content: bytes | bytearray) -> bool:
    """Go by the bytes: a server may ignore `stream`, and a proxy may change the content type."""
    return bool(_OPENING.match(content))


def read_events(text: str) -> Iterator[Json]:
    """Yield each event's data. Stop at one that is damaged, so that no reply with a hole passes as whole."""
    data = ""
    for line in text.removeprefix("\ufeff").split("\n"):
        if not (line or data):
            continue
        field, _, value = line.partition(":")
        if field in ("data", "error"):  # llama.cpp has used the second
            data += value
            try:
                event = orjson.loads(data)
            except orjson.JSONDecodeError:
                if not data.lstrip().startswith("{"):  # [DONE], or a keep-alive
                    data = ""
                continue
            data = ""
            if isinstance(event, dict):
                yield {"error": event} if field == "error" else event
        elif data and not line.strip():
            return


def join_chunks(chunks: Sequence[Json]) -> Json:
    """Return a chat completion. It has no choice if the stream broke off before the reply's end."""
    body: Json = {}
    message: Json = {}
    calls: list[Json] = []
    reason = None
    for chunk in chunks:
        if _add_token(chunk, message, calls):
            continue
        for name in ("model", "usage", "error"):  # some servers repeat a running usage in every chunk
            if value := chunk.get(name):
                body[name] = value
        for choice in list_objects(chunk.get("choices")):
            if choice.get("index"):
                continue
            reason = choice.get("finish_reason") or reason
            if error := choice.get("error"):
                body["error"] = error
            delta = as_object(choice.get("delta") or choice.get("message"))
            if fragments := delta.pop("tool_calls", None):
                _add_calls(calls, list_objects(fragments))
            if fragments := delta.pop("reasoning_details", None):
                _add_reasoning(message.setdefault("reasoning_details", []), list_objects(fragments))
            _merge(message, delta)
    if calls:
        message["tool_calls"] = [{k: v for k, v in call.items() if k != "index"} for call in calls]
    message = _join_pieces(message)
    has_output = any(value for name, value in message.items() if name != "role")
    # A server may name no reason; its usage then shows that it came to the end.
    is_whole = reason or (chunks and chunks[-1].get("usage") and not chunks[0].get("usage"))
    if is_whole or ("error" in body and has_output):
        body["choices"] = [{"message": message, "finish_reason": reason}]
    return body


def _add_token(chunk: Json, message: Json, calls: list[Json]) -> bool:
    """Take the chunk if it only continues a text. Nearly all do, and merging them costs three times as much."""
    try:
        (choice,) = chunk["choices"]
        ((name, piece),) = choice["delta"].items()
        text = message.get(name)
        if name == "tool_calls" and len(piece) == 1 and len(piece[0]) == 2:
            ((name, token),) = piece[0]["function"].items()
            text, piece = piece[0]["index"] == calls[-1]["index"] and calls[-1]["function"][name], token
    except (LookupError, TypeError, ValueError, AttributeError):
        return False
    says_more = choice.get("index") or choice.get("finish_reason") or chunk.get("usage")
    if (
        says_more
        or "error" in choice
        or "error" in chunk
        or type(text) is not _Pieces
        or type(piece) is not str
    ):
        return False
    text.append(piece)
    return True


def _add_calls(calls: list[Json], fragments: list[Json]) -> None:
    """Gemini sends no index and Ollama has sent 0 for all, so a new call is also known by its name and id."""
    for fragment in fragments:
        index = fragment.get("index")
        earlier = [call for call in calls if index in (None, call.get("index"))]
        if not earlier or _starts_call(fragment, call := earlier[-1]):
            calls.append(call := {})
        _merge(call, fragment)


def _starts_call(fragment: Json, call: Json) -> bool:
    new, old = as_object(fragment.get("function")), as_object(call.get("function"))
    if not (new.get("name") and old.get("name")):
        return False
    if fragment.get("id") and fragment["id"] != call.get("id"):
        return True
    if not str(new.get("arguments")).lstrip().startswith("{"):
        return False
    try:
        orjson.loads("".join(old.get("arguments") or ""))
    except orjson.JSONDecodeError:
        return False
    return True


def _add_reasoning(blocks: list[Json], fragments: list[Json]) -> None:
    """OpenRouter splits a block into fragments, and its signature holds only for the whole."""
    for fragment in fragments:
        last = blocks[-1] if blocks else {}
        is_same = all(last.get(name) == fragment.get(name) for name in ("type", "index"))
        if blocks and is_same and "data" not in fragment and not last.get("signature"):
            _merge(last, fragment)
        else:
            blocks.append({})
            _merge(blocks[-1], fragment)


def _merge(whole: Json, fragment: Json) -> None:
    for name, value in fragment.items():
        before = whole.get(name)
        if type(value) is str and name not in _SENT_WHOLE:
            if type(before) is _Pieces:
                before.append(value)
            elif type(before) is list:  # Mistral sends its thinking as parts, and then text
                before.append({"type": "text", "text": value})
            else:
                whole[name] = _Pieces([value])
        elif type(value) is dict:
            if type(before) is not dict:
                before = whole[name] = {}
            _merge(before, value)
        elif type(value) is list and type(before) is list:
            before.extend(value)
        elif not (any(before) if type(before) is _Pieces and value else before):
            whole[name] = value if value is not None else before


def _join_pieces(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _join_pieces(each) for name, each in value.items()}
    if isinstance(value, list):
        return "".join(value) if isinstance(value, _Pieces) else list(map(_join_pieces, value))
    return value


def join_response_events(events: Sequence[Json]) -> Json:
    """Return the response in the last event of a Responses stream, or nothing if the stream broke off."""
    response: Json = {}
    items, error = [], None
    for event in events:
        match event.get("type"):
            case "response.output_item.done":
                items.append(event.get("item"))
            case "response.completed" | "response.incomplete" | "response.failed":
                response = as_object(event.get("response"))
            case "error" | None:  # Azure nests the fields, and may send this after an empty failure
                error = event.get("error") or (event if "message" in event else error)
    if response and not response.get("output"):
        response["output"] = items
    return response | {"error": error} if error else response
