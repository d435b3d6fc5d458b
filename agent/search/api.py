"""What the search APIs share: one request, and what each kind of failure means for a run."""

import html
import re
from abc import abstractmethod
from contextlib import aclosing, suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

import httpx2
import orjson
from pydantic import NonNegativeFloat, PositiveFloat, field_validator

from leadline.agent.common.clock import timeout
from leadline.agent.common.records import Json, Options, digest
from leadline.agent.common.secrets import conceal, read_key
from leadline.agent.errors import RunStopped, ToolError, TransientError, make_server_error
from leadline.agent.search.addresses import LOOPBACK_HOSTS
from leadline.agent.search.base import Corpus, Hit
from leadline.agent.search.pages import USER_AGENT, ReaderOptions
from leadline.agent.search.web import WebSearch

_MAX_REPLY_BYTES = 10_000_000
_SNIPPET_CHARACTERS = 1500
_LONGEST_WAIT_S = 600
_HIGHLIGHT = re.compile(r"</?(?:strong|b|em|mark)>")


class SearchApi(Options):
    """The settings and the wire format of one engine."""

    base_url: str
    api_key_env: str | None = None
    fee_usd: NonNegativeFloat = 0.0
    timeout_s: PositiveFloat = 20
    reader: ReaderOptions = ReaderOptions()

    @field_validator("base_url")
    @classmethod
    def _names_a_server(cls, base_url: str) -> str:
        address = urlsplit(base_url)
        if (
            address.scheme not in ("http", "https")
            or not address.hostname
            or address.port == 0
            or address.query
        ):
            raise ValueError("base_url must start with http:// or https://, name a host and hold no query")
        return base_url.rstrip("/")

    def open(self, corpus: Corpus | None, *, offline: bool = False) -> WebSearch:
        return WebSearch([self.engine("search", offline)], self.reader)

    def engine(self, setting: str, offline: bool) -> "ApiEngine":
        needs_key = self.api_key_env and not offline
        key = read_key(str(self.api_key_env), setting=f"{setting}.api_key_env") if needs_key else ""
        return ApiEngine(self, key, setting)

    @abstractmethod
    def request(self, query: str, top_k: int, key: str) -> httpx2.Request: ...

    @abstractmethod
    def hits(self, reply: Json) -> list[Hit]:
        """Read a successful reply. One of another shape raises KeyError, TypeError or AttributeError."""

    def advice(self, response: httpx2.Response, said: str, setting: str) -> str | None:
        """Return what the user must do, where this failure will meet every later search too."""
        status = response.status_code
        if status in (401, 403):
            return f"Check the key in the variable that {setting}.api_key_env names."
        if status == 402:
            return "The account's quota is spent; add credit."
        if status in (404, 405, 407) or status < 400:
            return f"Check {setting}.base_url."
        return None


class ApiEngine:
    def __init__(self, api: SearchApi, key: str, setting: str) -> None:
        self._api, self._key, self._setting = api, key, setting
        self._name = type(api).__name__
        address = urlsplit(api.base_url)
        deciding = api.model_dump(exclude=set(SearchApi.model_fields), exclude_defaults=True)
        self.identity = digest(self._name, address.netloc.rpartition("@")[2], address.path, deciding)
        self.fee_usd = api.fee_usd
        is_local = address.hostname in LOOPBACK_HOSTS
        # A redirect is never followed, since it would carry the key to another server.
        self._client = httpx2.AsyncClient(follow_redirects=False, trust_env=not is_local, timeout=None)

    async def search(self, query: str, top_k: int) -> list[Hit]:
        request = self._api.request(" ".join(query.split()), top_k, self._key)
        request.headers.update({"Accept": "application/json", "User-Agent": USER_AGENT})
        try:
            async with timeout(self._api.timeout_s):
                response, body = await self._send(request)
        except (TimeoutError, httpx2.HTTPError) as error:
            cause = str(error) or type(error).__name__
            raise TransientError(
                conceal(f"{self._name} at {self._api.base_url} gave no answer: {cause}")
            ) from None
        if response.status_code == 200:
            with suppress(orjson.JSONDecodeError, KeyError, TypeError, AttributeError):
                return self._api.hits(orjson.loads(body))
        raise self._fault(response, body)

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _send(self, request: httpx2.Request) -> tuple[httpx2.Response, bytes]:
        body = bytearray()
        async with aclosing(await self._client.send(request, stream=True)) as response:
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > _MAX_REPLY_BYTES:
                    raise ToolError(f"{self._name}'s reply is over the limit of {_MAX_REPLY_BYTES:,} bytes.")
        return response, bytes(body)

    def _fault(self, response: httpx2.Response, body: bytes) -> Exception:
        status = response.status_code
        said = " ".join(conceal(body[:4000].decode(errors="replace")).split())
        message = f"{self._name} gave no results (HTTP {status}): {said[:300]!r}."
        if advice := self._api.advice(response, said, self._setting):
            return RunStopped(f"{message} {advice}")
        if status in (408, 429) or status >= 500:
            # Brave gives a wait for each of its windows, the shortest first.
            asked = response.headers.get("retry-after") or response.headers.get("x-ratelimit-reset", "")
            seconds = re.match(r"\d{1,9}", asked)
            return make_server_error(
                status, message, min(int(seconds[0]), _LONGEST_WAIT_S) if seconds else None
            )
        return ToolError(message)


def hit_of(url: object, title: object, snippet: object, published: object = None) -> Hit:
    """Make a hit of fields that an engine may leave out, set to null or fill with HTML."""
    address = url if isinstance(url, str) else ""
    return Hit(url=address, title=_plain(title), snippet=_plain(snippet), published=_iso_date(str(published)))


def _plain(text: object) -> str:
    return html.unescape(_HIGHLIGHT.sub("", str(text or ""))).strip()[:_SNIPPET_CHARACTERS]


def _iso_date(text: str) -> str | None:
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError):
            return parse(text).date().isoformat()
    return None
