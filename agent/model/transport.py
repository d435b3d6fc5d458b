"""How a chat request travels: which API, streamed or not. None of this is part of a call's key."""

import re
from dataclasses import dataclass

import orjson

from leadline.agent.common.records import Json
from leadline.agent.common.secrets import redact
from leadline.agent.errors import TaskFailed
from leadline.agent.model.responses import ITEMS, from_response, to_responses_request
from leadline.agent.model.settings import ModelSettings
from leadline.agent.model.streams import is_stream, join_chunks, join_response_events, read_events
from leadline.agent.model.wire import parse_body

LARGEST_REPLY_BYTES = 8_000_000

_NO_STREAMING = re.compile(r"\bstream(ing|_options)?\b|include_usage", re.IGNORECASE)
_NO_ENCRYPTED_REASONING = re.compile(
    r"""encrypted.content.{0,40}not supported|"param":\s*"include""", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class WireRequest:
    content: bytes
    extras: frozenset[str]  # what it asks for that a call can do without


class Transport:
    """Learns from a server's first replies what it cannot do."""

    def __init__(self, model: ModelSettings) -> None:
        self._uses_responses = model.api == "responses"
        self.path = "/responses" if self._uses_responses else "/chat/completions"
        wanted = {"stream": model.stream, "include": self._uses_responses}
        self._extras = frozenset(name for name, is_wanted in wanted.items() if is_wanted)
        self._has_streamed = False

    def encode(self, request: Json) -> WireRequest:
        body = {name: value for name, value in request.items() if name not in ("stream", "stream_options")}
        if self._uses_responses:
            body = to_responses_request(body)
        elif any(ITEMS in message for message in body["messages"]):
            body["messages"] = [{k: v for k, v in each.items() if k != ITEMS} for each in body["messages"]]
        if "include" in self._extras:
            body.setdefault("include", ["reasoning.encrypted_content"])
        if "stream" in self._extras:
            body["stream"] = True
            if not self._uses_responses:
                body["stream_options"] = {"include_usage": True}
        return WireRequest(orjson.dumps(body), self._extras)

    def drop_refused(self, sent: WireRequest, status: int, content: bytes) -> bool:
        """Return whether the server refused an extra. Without `stream_options` a stream has no usage, so both go."""
        if status not in (400, 422, 501):
            return False
        said = content[:4000].decode(errors="replace")
        if "include" in sent.extras and _NO_ENCRYPTED_REASONING.search(said):
            self._extras -= {"include"}
        elif "stream" in sent.extras and not self._has_streamed and _NO_STREAMING.search(said):
            self._extras -= {"stream"}
        else:
            return False
        return True

    def decode(self, request: Json, status: int, content: bytes) -> tuple[str, Json | None]:
        """Return the reply as text and as a chat completion. Secrets are removed last: chunks may split one."""
        text = content.decode(errors="replace")
        if is_stream(content):
            text = orjson.dumps(self._join(text)).decode()
        if len(text) > LARGEST_REPLY_BYTES:
            raise make_size_error()
        text = redact(text)
        body = parse_body(text)
        if self._uses_responses and status == 200 and body is not None:
            body = from_response(body, request)
        return text, body

    def _join(self, text: str) -> Json:
        events = list(read_events(text))
        body = join_response_events(events) if self._uses_responses else join_chunks(events)
        if body.get("usage"):
            self._has_streamed = True
        elif not self._has_streamed and "error" not in body and "data: [DONE]" in text[-40:]:
            self._extras -= {"stream"}  # it ignores `stream_options`, and plain replies may have usage
        return body


def make_size_error() -> TaskFailed:
    return TaskFailed("reply_too_large", f"A reply passed the limit of {LARGEST_REPLY_BYTES:,} bytes.")
