"""A chat-completions and Responses server on 127.0.0.1, for tests and benchmarks. It says nothing about quality.

python experiments/loopback/server.py --port 8099 --delay 0.2
"""

import argparse
import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Self

import orjson
from aiohttp import web

from leadline.experiments.loopback import formats
from leadline.experiments.loopback.script import Script

Json = dict[str, Any]


@dataclass(frozen=True)
class Raw:
    """A reply to send. Text goes as it is; a chat completion with status 200 goes in the form that was asked for."""

    body: Any
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    stream_s: float = 0.0  # spread a stream over this long
    breaks: bool = False  # drop the connection halfway through a stream


HANG = Raw("hang")
DROP = Raw("drop")

# Gets the request. Returns a Raw, an assistant message, or None to leave the request to the script.
Intercept = Callable[[Json], Raw | Json | Awaitable[Raw | Json | None] | None]


def completion(request: Json, message: Json, finish_reason: str | None = None) -> Json:
    prompt, made = len(orjson.dumps(request["messages"])) // 4, len(orjson.dumps(message)) // 4
    finish_reason = finish_reason or ("tool_calls" if message.get("tool_calls") else "stop")
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": f"{request['model']}-served",
        "choices": [
            {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish_reason}
        ],
        "usage": {"prompt_tokens": prompt, "completion_tokens": made, "total_tokens": prompt + made},
    }


class LoopbackServer:
    """Serves from a thread while it is open as a context manager."""

    def __init__(
        self, script: Script | None = None, delay_s: float = 0.0, port: int = 0, keep: bool = True
    ) -> None:
        self.script = script or Script()
        self.delay_s = delay_s
        self.intercept: Intercept | None = None
        self.streams = True  # false: ignore `stream`
        self.requests: list[Json] = []  # as chat completions, without streaming
        self.received: list[Json] = []  # as they came
        self.headers: list[dict[str, str]] = []
        self.calls = 0
        self.request_bytes = 0
        self.delivered_tokens = 0
        self.most_at_once = 0
        self._at_once = 0
        self._port = port
        self._keep = keep
        self._loop = asyncio.new_event_loop()

    def __enter__(self) -> Self:
        app = web.Application(client_max_size=100_000_000)
        app.router.add_post("/v1/chat/completions", self._handle)
        app.router.add_post("/v1/responses", self._handle)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01, handler_cancellation=True)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(
            self._listen(), self._loop
        ).result()  # the caller may have a loop too
        return self

    async def _listen(self) -> None:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _handle(self, http: web.Request) -> web.StreamResponse:
        data = await http.read()
        received = orjson.loads(data)
        request = {name: value for name, value in received.items() if not name.startswith("stream")}
        if is_responses := http.path.endswith("/responses"):
            if refusal := formats.find_refusal(received):
                return web.json_response({"error": {"message": refusal}}, status=400)
            request = formats.as_chat_request(received)
        self.calls += 1
        self.request_bytes += len(data)
        if self._keep:
            self.requests.append(request)
            self.received.append(received)
            self.headers.append(dict(http.headers))
        self._at_once += 1
        self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            await asyncio.sleep(self.delay_s)
            reply = self.intercept(request) if self.intercept else None
            reply = await reply if inspect.isawaitable(reply) else reply
            if reply is HANG:
                await asyncio.Event().wait()
        finally:
            self._at_once -= 1
        if reply is DROP and http.transport:
            http.transport.abort()
        if not isinstance(reply, Raw):
            reply = Raw(completion(request, reply or self.script.reply(request)))
        if isinstance(reply.body, str):
            return web.Response(body=reply.body.encode(), status=reply.status, headers=reply.headers)
        body = reply.body
        if isinstance(body, dict) and not reply.breaks:
            self.delivered_tokens += (body.get("usage") or {}).get("total_tokens", 0)
        if isinstance(body, dict) and reply.status == 200:
            body = formats.as_response(body, received) if is_responses else body
            if self.streams and received.get("stream"):
                with_usage = received.get("stream_options", {}).get("include_usage", False)
                events = (
                    formats.stream_response(body)
                    if is_responses
                    else formats.stream_completion(body, with_usage)
                )
                return await _stream(http, events, reply)
        headers = {"content-type": "application/json"} | reply.headers
        return web.Response(body=orjson.dumps(body), status=reply.status, headers=headers)


async def _stream(http: web.Request, events: list[bytes], reply: Raw) -> web.StreamResponse:
    headers = reply.headers | {"content-type": "text/event-stream"}
    if not (reply.stream_s or reply.breaks):
        return web.Response(body=b"".join(events), headers=headers)
    response = web.StreamResponse(headers=headers)
    await response.prepare(http)
    for event in events[: len(events) // 2] if reply.breaks else events:
        await response.write(event)
        await asyncio.sleep(reply.stream_s / len(events))
    if reply.breaks and http.transport:
        http.transport.close()
    return response


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8099)
    parser.add_argument("--delay", type=float, default=0.2, help="seconds before each reply")
    parser.add_argument("--queries", type=int, default=2)
    parser.add_argument("--sections", type=int, default=2)
    arguments = parser.parse_args()
    script = Script(queries=arguments.queries, sections=arguments.sections)
    with LoopbackServer(script, arguments.delay, arguments.port, keep=False) as server:
        print(server.url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
