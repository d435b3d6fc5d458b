"""The gateway's routes, with the checks that every request passes: its token, its size and its JSON."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from typing import Any, Protocol

import orjson
from fastapi import FastAPI, Request, Response
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from leadline.agent.errors import ToolError
from leadline.agent.methods.outside.exchange import explain_invalid
from leadline.agent.methods.outside.gateway.chat import answer_chat, send_json
from leadline.agent.methods.outside.gateway.mcp import answer_mcp
from leadline.agent.methods.outside.gateway.relay import Refusal, Relay
from leadline.agent.methods.outside.gateway.responses import answer_responses
from leadline.agent.methods.outside.gateway.search import (
    answer_plain_search,
    answer_tavily_extract,
    answer_tavily_search,
)

Handler = Callable[[Relay, Any], Awaitable[Response]]

LARGEST_REQUEST_BYTES = 10_000_000
_DRAIN_S = 2
_ROUTES: dict[tuple[str, str], Handler] = {
    ("POST", "/v1/chat/completions"): answer_chat,
    ("POST", "/v1/responses"): answer_responses,
    ("POST", "/{token}/tavily/search"): answer_tavily_search,
    ("POST", "/{token}/tavily/extract"): answer_tavily_extract,
    ("GET", "/{token}/search"): answer_plain_search,
    ("POST", "/{token}/mcp"): answer_mcp,
}
_SERVED = (
    "It serves POST /chat/completions and /responses under OPENAI_BASE_URL, and POST /tavily/search, "
    "/tavily/extract, /mcp and GET /search under LEADLINE_GATEWAY_URL."
)


class TaskGateway(Protocol):
    """What the routes need of the task that a request has reached, as `request.state.gateway`."""

    token: str
    relay: Relay

    async def run(self, handler: Handler, body: Any, request: Request) -> Response: ...


@cache
def create_app() -> FastAPI:
    # With telemetry on, an OpenTelemetry exporter of the user's would get paths that hold the token.
    app = FastAPI(openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False})
    for (method, path), handler in _ROUTES.items():
        app.add_route(path, _make_endpoint(handler), [method])
    # The MCP server has no sessions to stream or to end.
    app.add_route("/{token}/mcp", lambda _: Response(status_code=405), ["GET", "DELETE"])
    app.add_route("/{path:path}", _refuse_route, ["GET", "POST", "PUT", "PATCH", "DELETE"])
    return app


def _make_endpoint(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        gateway: TaskGateway = request.state.gateway
        try:
            _check_token(request, gateway.token)
            body = dict(request.query_params) if request.method == "GET" else await _read_json(request)
            return await gateway.run(handler, body, request)
        except Refusal as refusal:
            return _refuse(request, refusal)
        except ValidationError as error:
            message = f"The request is invalid: {explain_invalid(error)}."
            return _refuse(request, Refusal(400, "invalid_request", message))
        except ToolError as error:
            return _refuse(request, Refusal(400, "tool_error", str(error)))
        except ClientDisconnect:
            return Response(status_code=400)

    return endpoint


async def _refuse_route(request: Request) -> Response:
    path = request.scope["path"].replace(request.state.gateway.token, "TOKEN")[:200]
    message = f"The gateway has no route {request.method} {path}. {_SERVED}"
    return _refuse(request, Refusal(404, "unknown_route", message))


def _refuse(request: Request, refusal: Refusal) -> Response:
    """Many programs swallow an error and write a report all the same, so the trace keeps it."""
    request.state.gateway.relay.note_error(str(refusal), "error")
    error = {"message": str(refusal), "type": "invalid_request_error", "code": refusal.code, "param": None}
    # OpenAI's clients read `error`, and Tavily's read `detail`.
    return send_json({"error": error, "detail": {"error": str(refusal)}}, refusal.status)


def _check_token(request: Request, token: str) -> None:
    given = request.path_params.get("token") or request.headers.get("authorization", "").rpartition(" ")[2]
    if not secrets.compare_digest(given.encode(), token.encode()):
        message = (
            "That is not this task's token. Use OPENAI_API_KEY and LEADLINE_GATEWAY_URL as they were given."
        )
        raise Refusal(401, "invalid_api_key", message)


async def _read_json(request: Request) -> Any:
    content, chunks = bytearray(), request.stream()
    size = int(request.headers.get("content-length", 0))
    while size <= LARGEST_REQUEST_BYTES and (chunk := await anext(chunks, b"")):
        content += chunk
        size = max(size, len(content))
    if size > LARGEST_REQUEST_BYTES:
        with suppress(TimeoutError):  # most clients read no answer until they have sent everything
            async with asyncio.timeout(_DRAIN_S):
                async for _ in chunks:
                    pass
        raise Refusal(
            413, "request_too_large", f"The request passes the limit of {LARGEST_REQUEST_BYTES:,} bytes."
        )
    try:
        body = orjson.loads(content)
        orjson.dumps([[[body]]])  # the journal can store less deep a nesting than can be read
    except (orjson.JSONDecodeError, orjson.JSONEncodeError) as error:
        raise Refusal(400, "invalid_json", f"The request's body is not usable JSON: {error}.") from None
    return body
