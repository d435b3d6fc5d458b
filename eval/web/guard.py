"""Keeps other sites out, and tells the browser to run nothing but the app's own files."""

import ipaddress
import secrets
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from leadline.agent.errors import InputError

_LARGEST_BODY = 1_000_000
_COOKIE = "leadline_token"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(host)
    return None


@dataclass(frozen=True)
class RequestGuard:
    host: str = "127.0.0.1"
    token: str = ""

    def __post_init__(self) -> None:
        if not self.token and not is_loopback(self.host):
            raise InputError(f"Listening on {self.host} needs a token.")

    async def __call__(self, request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        response = self._refusal(request) or self._ask_for_token(request) or await answer(request)
        response.headers.update(_HEADERS)
        return response

    def _refusal(self, request: Request) -> Response | None:
        headers = request.headers
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._is_ours(host):
            return PlainTextResponse(
                "This server does not answer to that Host. Use the address it printed.", 403
            )
        # A link from elsewhere may open a page, since the site that it came from cannot read it.
        is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
        if is_foreign or origin not in (None, f"http://{host}", f"https://{host}"):
            return PlainTextResponse("Requests from another site are refused.", 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _LARGEST_BODY:
            return PlainTextResponse(f"Send a Content-Length of at most {_LARGEST_BODY:,} bytes.", 413)
        return None

    def _is_ours(self, host: str) -> bool:
        """A stranger can point a name of theirs at this machine, but not an address."""
        try:
            name = "" if set(host) & set("@/\\?#") else urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        if is_loopback(name) or is_loopback(self.host):
            return is_loopback(name)
        return _address(name) is not None or name in (self.host.lower(), socket.gethostname().lower())

    def _ask_for_token(self, request: Request) -> Response | None:
        def is_right(given: str | None) -> bool:
            return secrets.compare_digest((given or "").encode(), self.token.encode())

        if not self.token:
            return None
        if request.method == "GET" and is_right(request.query_params.get("token")):
            response = RedirectResponse(request.url.remove_query_params("token"), 303)
            response.set_cookie(_COOKIE, self.token, httponly=True, samesite="lax")
            return response
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if is_right(bearer) or is_right(request.cookies.get(_COOKIE)):
            return None
        return PlainTextResponse("This server needs its token. Open the address that it printed.", 401)
