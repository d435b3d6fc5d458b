"""Puts the app together, and serves it."""

import asyncio
import socket

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from leadline.agent.common.secrets import conceal
from leadline.agent.errors import InputError, LeadlineError
from leadline.eval.web.actions import action_routes
from leadline.eval.web.guard import RequestGuard
from leadline.eval.web.live.jobs import Busy
from leadline.eval.web.pages import (
    Site,
    comparison_pages,
    page_response,
    queue_pages,
    research_pages,
    run_pages,
)
from leadline.eval.web.rendering import STATIC, View, compile_templates
from leadline.eval.web.run_index import NotFound


def create_app(site: Site, guard: RequestGuard) -> FastAPI:
    app = FastAPI(openapi_url=None)  # its pages would load scripts from the internet
    for routes in (run_pages, queue_pages, comparison_pages, research_pages, action_routes):
        app.include_router(routes(site))
    app.mount("/static", StaticFiles(directory=STATIC))
    app.middleware("http")(guard)
    for kind in (LeadlineError, OSError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _explain)
    compile_templates()
    return app


def _explain(request: Request, error: Exception) -> Response:
    status, message = 500, conceal(str(error))
    match error:
        case NotFound():
            status = 404
        case InputError():
            status = 400
        case Busy():
            status = 429
        case HTTPException():
            status = error.status_code
            message = "There is nothing at this address." if status == 404 else f"{error.detail}."
        case RequestValidationError():
            first = error.errors()[0]
            name = [part for part in first["loc"] if isinstance(part, str)][-1]
            status, message = 422, f"The request's {ascii(name)[:60]} is wrong. {first['msg']}."
    if request.url.path.startswith("/api/") or request.headers.get("x-leadline-part"):
        return JSONResponse({"type": "error", "message": message}, status)
    title = "Not found" if status == 404 else "This cannot be shown"
    return page_response(View("error", title, {"message": message}), "", status)


class Server(uvicorn.Server):
    def __init__(self, site: Site, guard: RequestGuard, port: int) -> None:
        """The port is taken at once, so that its address can be printed. Port 0 takes any."""
        super().__init__(uvicorn.Config(create_app(site, guard), log_level="warning", ws="none"))
        self._site = site
        family = socket.AF_INET6 if ":" in guard.host else socket.AF_INET
        try:
            self._socket = socket.create_server((guard.host, port), family=family)
        except (OSError, OverflowError) as error:
            raise InputError(
                f"Cannot listen on {guard.host}, port {port}: {error}. Try another --port."
            ) from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else each reply waits 40 ms
        name = socket.gethostname() if guard.host in ("0.0.0.0", "::") else guard.host
        self.url = f"http://{f'[{name}]' if ':' in name else name}:{self._socket.getsockname()[1]}"

    def serve_until_stopped(self) -> None:
        self.run([self._socket])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await asyncio.to_thread(self._site.registry.close)  # first, or its open streams would be waited for
        await super().shutdown(sockets)
