"""The page reader. A URL comes from a report or a search engine, so it is trusted with nothing."""

import asyncio
import re
import socket
from contextlib import aclosing
from typing import Self

import httpx2
from pydantic import PositiveFloat, PositiveInt, model_validator

from leadline.agent.common.records import Options
from leadline.agent.errors import RunStopped, ToolError
from leadline.agent.search import addresses
from leadline.agent.search.base import Page
from leadline.agent.search.extract import DocumentType, Unreadable, check_size, extract_page

USER_AGENT = "Mozilla/5.0 (compatible; Leadline)"
# A machine that is offline is told "no such host" for every name. One that always exists tells the two apart.
CONTROL_HOST = "example.com"
_STEP_SHARE = 0.3  # of the time limit for one look-up or connection, leaving time to find the cause
_HEADERS = {"User-Agent": USER_AGENT, "Accept": "*/*", "Accept-Encoding": "gzip"}
_REDIRECTS = 10
_ADDRESSES_TRIED = 3
_AT_ONCE = 16
_HOST = re.compile(r"[\w.:-]+")
_NO_SUCH_HOST = (socket.EAI_NONAME, getattr(socket, "EAI_NODATA", socket.EAI_NONAME))


class PageError(ToolError):
    """This page gave no text."""


class PageGone(PageError):
    """The page does not exist: a 404 or 410, or no such host."""


class PageBlocked(PageError):
    """The page may exist, but its server would not give it to us."""


class PageUnavailable(PageBlocked):
    """A block that may pass: a timeout, a dropped connection, a 5xx or a rate limit."""


class PageRefused(PageError):
    """The reader declined: a private address, not a web URL, too large, or no text that it can read."""


class NoNetwork(RunStopped):
    """Nothing can be read, which says nothing about any one page."""


class ReaderOptions(Options):
    timeout_s: PositiveFloat = 20  # for the whole page: look-ups, redirects, download and extraction
    max_bytes: PositiveInt = 25_000_000  # after decompression
    allow_private: bool = False
    allow_hosts: tuple[str, ...] = ()  # private hosts that may be read, such as a company's wiki
    proxy: str | None = None

    @model_validator(mode="after")
    def _proxy_is_trusted(self) -> Self:
        if self.proxy and not self.proxy.startswith(("http://", "https://")):
            raise ValueError("proxy must start with http:// or https://")
        if self.proxy and not self.allow_private:
            raise ValueError("a proxy looks names up itself, which bypasses the guard; set allow_private too")
        return self


class PageReader:
    """Makes one attempt at a page. It keeps no cookies and sends a site no credentials."""

    def __init__(
        self, options: ReaderOptions | None = None, resolver: addresses.Resolver | None = None
    ) -> None:
        self._options = options or ReaderOptions()
        self._resolve = resolver or addresses.resolve_host
        self._turns = asyncio.Semaphore(_AT_ONCE)
        # Connections are made to addresses, so one that was kept could serve a host it was not verified for.
        limits = httpx2.Limits(max_keepalive_connections=0)
        self._transport = httpx2.AsyncHTTPTransport(limits=limits, proxy=self._options.proxy or None)

    async def read(self, url: str) -> Page:
        """Return the page under the URL that was asked for, or raise a `PageError` or `NoNetwork`."""
        try:
            async with self._turns:
                return await self._read(url)
        except PageError as error:
            raise type(error)(f"{url[:300]!r} was not read: {error}.") from None

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def _read(self, url: str) -> Page:
        timeout_s = self._options.timeout_s
        try:
            async with asyncio.timeout(timeout_s):
                data, kind = await self._download(httpx2.URL(url))
                return await asyncio.to_thread(extract_page, url, data, kind, timeout_s)
        except TimeoutError:
            raise PageUnavailable(f"it took over {timeout_s:g} s") from None
        except (httpx2.InvalidURL, UnicodeError):
            raise PageRefused("it is not a valid URL") from None
        except (httpx2.HTTPError, OSError) as error:
            raise PageUnavailable(f"the connection failed ({str(error) or type(error).__name__})") from None
        except Unreadable as error:
            raise PageRefused(str(error)) from None

    async def _download(self, url: httpx2.URL) -> tuple[bytes, DocumentType]:
        for _ in range(_REDIRECTS + 1):
            async with aclosing(await self._get(url)) as response:
                if not response.has_redirect_location:
                    _check_status(response.status_code)
                    return await self._body(response)
                url = url.join(response.headers["location"])
        raise PageBlocked(f"it redirects more than {_REDIRECTS} times")

    async def _get(self, url: httpx2.URL) -> httpx2.Response:
        """Connect to the very addresses that were checked, so that a second look-up cannot lead elsewhere."""
        host = url.raw_host.decode("ascii")
        if (
            url.scheme not in ("http", "https")
            or not _HOST.fullmatch(host)
            or (url.port or 0) not in range(65536)
        ):
            raise PageRefused("it is not a valid http or https URL")
        headers = {"Host": url.netloc.decode("ascii"), **_HEADERS}
        if self._options.proxy:
            return await self._transport.handle_async_request(httpx2.Request("GET", url, headers=headers))
        found = [host] if addresses.is_address(host) else await self._look_up(host)
        public = all(map(addresses.is_public, found))
        if not (public or self._options.allow_private or host in map(str.lower, self._options.allow_hosts)):
            raise PageRefused(
                f"{host} is a private address, which is read only if the reader's allow_hosts names it"
            )
        extensions = {"sni_hostname": host, "timeout": {"connect": self._options.timeout_s * _STEP_SHARE}}
        for address in found[:_ADDRESSES_TRIED]:
            request = httpx2.Request(
                "GET", url.copy_with(host=address), headers=headers, extensions=extensions
            )
            try:
                return await self._transport.handle_async_request(request)
            except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
                cause = str(error) or type(error).__name__
        if public:
            await self._require_network()
        raise PageUnavailable(f"no connection could be made ({cause})")

    async def _look_up(self, host: str) -> list[str]:
        try:
            return await asyncio.wait_for(self._resolve(host), self._options.timeout_s * _STEP_SHARE)
        except OSError as error:
            await self._require_network()
            if error.errno in _NO_SUCH_HOST:
                raise PageGone(f"there is no host named {host}") from None
            raise PageUnavailable(f"the name {host} could not be looked up") from None

    async def _require_network(self) -> None:
        try:
            await asyncio.wait_for(self._resolve(CONTROL_HOST), self._options.timeout_s * _STEP_SHARE)
        except OSError:
            raise NoNetwork(
                f"There is no network: not even {CONTROL_HOST} can be looked up, so no page can be read. "
                "Connect and try again; behind a proxy, set the reader's proxy."
            ) from None

    async def _body(self, response: httpx2.Response) -> tuple[bytes, DocumentType]:
        media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        if media_type.startswith(("image/", "audio/", "video/", "font/")):
            raise PageRefused(f"it is {media_type[:50]!r}, not HTML, PDF or text")
        limit = self._options.max_bytes
        if (declared := response.headers.get("content-length", "")).isdecimal():
            check_size(int(declared), limit)
        data = bytearray()
        async with aclosing(response.aiter_bytes()) as chunks:
            async for chunk in chunks:
                data += chunk
                check_size(len(data), limit)
        # Servers often give a PDF, and sometimes a web page, the wrong type or none.
        if data[:1000].lstrip().startswith(b"%PDF-"):
            return bytes(data), "pdf"
        return bytes(data), "html" if "html" in media_type or b"<html" in data[:1000].lower() else "text"


def _check_status(status: int) -> None:
    if status in (404, 410):
        raise PageGone(f"it is gone (HTTP {status})")
    if status in (408, 429) or 500 <= status < 600:
        raise PageUnavailable(f"its server is busy or failing (HTTP {status})")
    if status not in (200, 203):
        raise PageBlocked(f"its server would not give it (HTTP {status})")
