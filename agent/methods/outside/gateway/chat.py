"""OpenAI's Chat Completions API."""

import time
from typing import Any, Literal

import orjson
from fastapi import Response
from pydantic import ConfigDict, Field, PositiveInt, field_validator

from leadline.agent.common.records import Json, Record
from leadline.agent.methods.outside.gateway.relay import TUNING, Completion, Refusal, Relay
from leadline.agent.model.responses import ITEMS
from leadline.agent.model.wire import Message

_PASSED_ON = (*TUNING, "stop", "response_format")
_WITH_TOOLS = ("tools", "tool_choice", "parallel_tool_calls")
_NOT_SERVED = ("functions", "logprobs", "audio", "web_search_options")


class _Message(Record):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Json] | None = None
    name: str | None = None
    tool_calls: list[Json] | None = None
    tool_call_id: str | None = None

    @field_validator("tool_calls")
    @classmethod
    def _calls_functions(cls, calls: list[Json] | None) -> list[Json] | None:
        if not all(isinstance(call.get("function"), dict) for call in calls or ()):
            raise ValueError("each tool call needs a function")
        return calls or None

    def to_message(self) -> Message:
        """Use the forms that every server takes."""
        message = {"content": None} | self.model_dump(exclude_none=True)
        if isinstance(self.content, list) and all(_is_plain_text(part) for part in self.content):
            message["content"] = "\n".join(part["text"] for part in self.content)
        return message | {"role": "system"} if self.role == "developer" else message


class ChatRequest(Record):
    """Fields that decide no answer, such as `user`, are dropped: they may differ in every run."""

    model_config = ConfigDict(extra="allow")

    model: str = ""
    messages: list[_Message] = Field(min_length=1)
    tools: list[Json] | None = None
    tool_choice: str | Json | None = None
    response_format: Json | None = None
    stop: str | list[str] | None = None
    max_tokens: PositiveInt | None = None
    max_completion_tokens: PositiveInt | None = None
    n: Literal[1] | None = None
    stream: bool | None = None
    stream_options: Json | None = None

    async def send(self, relay: Relay) -> Completion:
        given = dict(self)
        if unserved := [name for name in _NOT_SERVED if given.get(name) or given.get(name) == {}]:
            raise Refusal(400, "unsupported_parameter", f"The gateway does not serve {unserved[0]}.")
        request = {name: given.get(name) for name in (*_PASSED_ON, *(_WITH_TOOLS if self.tools else ()))}
        request["messages"] = [message.to_message() for message in self.messages]
        request["max_tokens"] = self.max_completion_tokens or self.max_tokens
        return await relay.complete(self.model, {name: v for name, v in request.items() if v is not None})


async def answer_chat(relay: Relay, body: Any) -> Response:
    request = ChatRequest.model_validate(body)
    completion = await request.send(relay)
    span, usage = completion.span, completion.usage
    message = {name: value for name, value in completion.message.items() if name != ITEMS}
    head = {
        "id": f"chatcmpl-{span.call}",
        "created": int(time.time()),
        "model": span.served_model or request.model,
    }
    choice = {"index": 0, "finish_reason": completion.finish_reason, "logprobs": None}
    if not request.stream:
        choices = [choice | {"message": message}]
        return send_json(head | {"object": "chat.completion", "choices": choices, "usage": usage})

    if calls := message.get("tool_calls"):
        message = message | {"tool_calls": [call | {"index": index} for index, call in enumerate(calls)]}
    chunks: list[Json] = [
        {"choices": [choice | {"delta": message, "finish_reason": None}]},
        {"choices": [choice | {"delta": {}}]},
    ]
    if (request.stream_options or {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    events = [orjson.dumps(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
    return send_events([b"data: " + event for event in (*events, b"[DONE]")])


def send_json(value: object, status: int = 200) -> Response:
    return Response(orjson.dumps(value), status, media_type="application/json")


def send_events(events: list[bytes]) -> Response:
    """The whole reply is at hand, so its stream goes in one piece."""
    return Response(b"".join(event + b"\n\n" for event in events), media_type="text/event-stream")


def _is_plain_text(part: Json) -> bool:
    return isinstance(part.get("text"), str) and "cache_control" not in part
