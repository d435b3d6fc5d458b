"""The run's search as a stateless MCP server, over Streamable HTTP with JSON replies."""

from typing import Any

import orjson
from fastapi import Response
from pydantic import ValidationError

from leadline.agent.common.records import Json, Record
from leadline.agent.errors import ToolError
from leadline.agent.methods.outside.exchange import explain_invalid
from leadline.agent.methods.outside.gateway.chat import send_json
from leadline.agent.methods.outside.gateway.relay import Relay
from leadline.agent.methods.outside.gateway.search import Line, SearchRequest

_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_METHOD_NOT_FOUND, _INVALID_PARAMS = -32601, -32602


class _ReadRequest(Record):
    """Read the page at a URL."""

    url: Line


class _Call(Record):
    id: int | str | None = None
    method: str
    params: Json | None = None


_TOOLS: dict[str, type[Record]] = {"search": SearchRequest, "read": _ReadRequest}


async def answer_mcp(relay: Relay, body: Any) -> Response:
    call = _Call.model_validate(body)
    if call.id is None:  # a notification
        return Response(status_code=202)
    return send_json(
        {"jsonrpc": "2.0", "id": call.id} | await _dispatch(relay, call.method, call.params or {})
    )


async def _dispatch(relay: Relay, method: str, params: Json) -> Json:
    match method:
        case "initialize":
            version = asked if (asked := params.get("protocolVersion")) in _VERSIONS else _VERSIONS[-1]
            server = {"name": "leadline", "version": "1"}
            return {
                "result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": server}
            }
        case "ping":
            return {"result": {}}
        case "tools/list":
            tools = [
                {"name": name, "description": shape.__doc__, "inputSchema": shape.model_json_schema()}
                for name, shape in _TOOLS.items()
            ]
            return {"result": {"tools": tools}}
        case "tools/call" if str(params.get("name")) in _TOOLS:
            return {"result": await _call_tool(relay, params["name"], params.get("arguments") or {})}
        case "tools/call":
            message = f"There is no such tool. The tools are {' and '.join(_TOOLS)}."
            relay.note_error(message, "selection")
            return {"error": {"code": _INVALID_PARAMS, "message": message}}
    return {"error": {"code": _METHOD_NOT_FOUND, "message": f"The gateway has no method {method[:100]!r}."}}


async def _call_tool(relay: Relay, name: str, arguments: Any) -> Json:
    """A tool's error is a result, so that the model sees it."""
    outcome: str | ToolError
    try:
        if name == "read":
            [outcome] = await relay.read([_ReadRequest.model_validate(arguments).url], "")
        else:
            request = SearchRequest.model_validate(arguments)
            found = await relay.search(request.query, request.max_results, read=False)
            outcome = orjson.dumps([hit.model_dump(exclude_none=True) for hit, _ in found]).decode()
    except ValidationError as error:
        outcome = ToolError(f"The arguments of {name} are invalid: {explain_invalid(error)}.")
        relay.note_error(str(outcome), "parameter")
    except ToolError as error:
        outcome = error
    return {"content": [{"type": "text", "text": str(outcome)}], "isError": isinstance(outcome, ToolError)}
