"""The page reader. A URL comes from a report or a search engine, so it is trusted with nothing."""

import asyncio
import logging
import re
import socket
from collections import defaultdict
from contextlib import aclosing
from typing import NamedTuple, Self

import httpx2
from protego import Protego
from pydantic import Field, PositiveFloat, PositiveInt, model_validator
from w3lib.encoding import http_content_type_encoding
from w3lib.html import get_meta_refresh

from leadline.agent.common import clock
from leadline.agent.common.records import Options
from leadline.agent.errors import RunStopped, ToolError
from leadline.agent.search import addresses
from leadline.agent.search.base import Page
from leadline.agent.search.extract import extract_download
from leadline.agent.search.formats.limits import Unreadable, check_size
from leadline.agent.search.formats.markdown import DocumentType

_log = logging.getLogger(__name__)

USER_AGENT = "Mozilla/5.0 (compatible; Leadline)"
# A machine that is offline is told "no such host" for every name. One that always exists tells the two apart.
CONTROL_HOST = "example.com"
_STEP_SHARE = 0.3  # of the time limit for one look-up or connection, leaving time to find the cause
_HEADERS = {"Accept": "*/*", "Accept-Encoding": "gzip"}
_REDIRECTS = 10
_LONGEST_REFRESH_S = 15  # a later one ends a session or reloads the news, and is no redirect
_REFRESH_WITHIN_BYTES = 20_000
_ROBOTS_BYTES = 512_000  # what RFC 9309 asks a crawler to read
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
    user_agent: str = Field(USER_AGENT, pattern=r"^[!-~]([ -~]*[!-~])?$")
    robots: bool = True  # leave alone what a site's robots.txt disallows

    @model_validator(mode="after")
    def _proxy_is_trusted(self) -> Self:
        if self.proxy and not self.proxy.startswith(("http://", "https://")):
            raise ValueError("proxy must start with http:// or https://")
        if self.proxy and not self.allow_private:
            raise ValueError("a proxy looks names up itself, which bypasses the guard; set allow_private too")
        return self


class _Download(NamedTuple):
    data: bytes
    kind: DocumentType
    charset: str | None


class PageReader:
    """Makes one attempt at a page. It keeps no cookies and sends a site no credentials."""

    def __init__(
        self, options: ReaderOptions | None = None, resolver: addresses.Resolver | None = None
    ) -> None:
        self._options = options or ReaderOptions()
        self._resolve = resolver or addresses.resolve_host
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._robots: dict[httpx2.URL, Protego] = {}
        self._robots_locks: defaultdict[httpx2.URL, asyncio.Lock] = defaultdict(asyncio.Lock)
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
            async with clock.timeout(timeout_s):
                data, kind, charset = await self._download(httpx2.URL(url))
                page, unread = await asyncio.to_thread(extract_download, url, data, kind, timeout_s, charset)
        except TimeoutError:
            raise PageUnavailable(f"it took over {timeout_s:g} s") from None
        except (httpx2.InvalidURL, UnicodeError):
            raise PageRefused("it is not a valid URL") from None
        except (httpx2.HTTPError, OSError) as error:
            raise PageUnavailable(f"the connection failed ({str(error) or type(error).__name__})") from None
        except Unreadable as error:
            raise PageRefused(str(error)) from None
        if unread:
            _log.warning("Read only part of %r: %s.", url[:300], unread)
        return page

    async def _download(self, url: httpx2.URL) -> _Download:
        for _ in range(_REDIRECTS + 1):
            _check_url(url)
            if self._options.robots:
                await self._check_robots(url)
            async with aclosing(await self._get(url)) as response:
                if response.has_redirect_location:
                    url = url.join(response.headers["location"])
                    continue
                _check_status(response.status_code)
                download = await self._body(response)
            if (target := _refresh_target(url, download)) is None:
                return download
            url = target
        raise PageBlocked(f"it redirects more than {_REDIRECTS} times")

    async def _check_robots(self, url: httpx2.URL) -> None:
        place = url.join("/robots.txt")
        async with self._robots_locks[place]:
            if place not in self._robots:
                self._robots[place] = await asyncio.to_thread(Protego.parse, await self._read_robots(place))
        if not self._robots[place].can_fetch(str(url), self._options.user_agent):
            raise PageBlocked("its site's robots.txt disallows it")

    async def _read_robots(self, url: httpx2.URL) -> str:
        """As RFC 9309 has it, a file that is missing or refused allows all, and a failing server nothing."""
        for _ in range(_REDIRECTS + 1):
            _check_url(url)
            async with aclosing(await self._get(url)) as response:
                if response.has_redirect_location:
                    url = url.join(response.headers["location"])
                    continue
                if _is_busy(response.status_code):
                    raise PageUnavailable(f"its robots.txt cannot be read now (HTTP {response.status_code})")
                if not response.is_success:
                    break
                data = bytearray()
                async with aclosing(response.aiter_bytes()) as chunks:
                    while len(data) < _ROBOTS_BYTES and (chunk := await anext(chunks, None)) is not None:
                        data += chunk
                return data[:_ROBOTS_BYTES].decode("utf-8-sig", "replace")
        return ""

    async def _get(self, url: httpx2.URL) -> httpx2.Response:
        """Connect to the very addresses that were checked, so that a second look-up cannot lead elsewhere."""
        host = url.raw_host.decode("ascii")
        headers = {"Host": url.netloc.decode("ascii"), "User-Agent": self._options.user_agent, **_HEADERS}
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

    async def _body(self, response: httpx2.Response) -> _Download:
        content_type = response.headers.get("content-type", "")
        media_type = content_type.partition(";")[0].strip().lower()
        if media_type.startswith(("image/", "audio/", "video/", "font/")):
            raise PageRefused(f"it is {media_type[:50]!r}, not a document")
        limit = self._options.max_bytes
        if (declared := response.headers.get("content-length", "")).isdecimal():
            check_size(int(declared), limit)
        data = bytearray()
        async with aclosing(response.aiter_bytes()) as chunks:
            async for chunk in chunks:
                data += chunk
                check_size(len(data), limit)
        # Servers often give a PDF, and sometimes a web page, the wrong type or none.
        kind: DocumentType = "html" if "html" in media_type or b"<html" in data[:1000].lower() else "text"
        if data[:1000].lstrip().startswith(b"%PDF-"):
            kind = "pdf"
        elif data.startswith(b"PK\x03\x04"):
            kind = "office"
        return _Download(bytes(data), kind, http_content_type_encoding(content_type.replace('"', "")))


def _refresh_target(url: httpx2.URL, download: _Download) -> httpx2.URL | None:
    """Return the other page that a `<meta http-equiv="refresh">` leads to."""
    if download.kind != "html":
        return None
    try:
        delay, target = get_meta_refresh(
            download.data[:_REFRESH_WITHIN_BYTES].decode(errors="replace"), str(url)
        )
    except ValueError:
        return None
    if not target or (delay or 0) > _LONGEST_REFRESH_S:
        return None
    other = httpx2.URL(target)
    return other if other.copy_with(fragment=None) != url.copy_with(fragment=None) else None


def _check_url(url: httpx2.URL) -> None:
    host = url.raw_host.decode("ascii")
    if (
        url.scheme not in ("http", "https")
        or not _HOST.fullmatch(host)
        or (url.port or 0) not in range(65536)
    ):
        raise PageRefused("it is not a valid http or https URL")


def _is_busy(status: int) -> bool:
    return status in (408, 429) or 500 <= status < 600


def _check_status(status: int) -> None:
    if status in (404, 410):
        raise PageGone(f"it is gone (HTTP {status})")
    if _is_busy(status):
        raise PageUnavailable(f"its server is busy or failing (HTTP {status})")
    if status not in (200, 203):
        raise PageBlocked(f"its server would not give it (HTTP {status})")
