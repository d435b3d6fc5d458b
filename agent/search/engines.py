"""Tavily, Brave, SearXNG and ddgs, singly or merged."""

import asyncio
import re
from importlib.util import find_spec
from typing import Literal

import httpx2
from pydantic import Field, NonNegativeFloat, PositiveInt

from leadline.agent.common.records import Json, Options, digest
from leadline.agent.errors import InputError, TransientError
from leadline.agent.search.api import SearchApi, hit_of
from leadline.agent.search.base import Corpus, Hit, task_language
from leadline.agent.search.pages import ReaderOptions
from leadline.agent.search.web import WebSearch

# Tavily and Brave refuse a request past these limits, so it is cut to fit.
_MAX_RESULTS = 20
_MAX_QUERY_CHARACTERS = 400
_MAX_BRAVE_WORDS = 50
# Brave searches in English unless it is told, and refuses any code but its own.
_BRAVE_LANGUAGES = {"zh": "zh-hans", "ja": "jp", "pt": "pt-br", "no": "nb"} | {
    code: code
    for code in """ar bg bn ca cs da de el es et eu fi fr gl gu he hi hr hu is it kn ko lt lv ml mr ms nb nl
    pa pl ro ru sk sl sr sv ta te th tr uk vi""".split()  # noqa: SIM905
}
_CONTROL_QUERY = "weather forecast"


class Tavily(SearchApi):
    base_url: str = "https://api.tavily.com"
    api_key_env: str | None = "TAVILY_API_KEY"
    fee_usd: NonNegativeFloat = 0.008  # the pay-as-you-go price of one credit, which buys a basic search

    def request(self, query: str, top_k: int, key: str) -> httpx2.Request:
        body = {
            "query": query[:_MAX_QUERY_CHARACTERS],
            "max_results": min(top_k, _MAX_RESULTS),
            "search_depth": "basic",
        }
        return httpx2.Request("POST", f"{self.base_url}/search", json=body, headers=_bearer(key))

    def hits(self, reply: Json) -> list[Hit]:
        return [
            hit_of(row.get("url"), row.get("title"), row.get("content"), row.get("published_date"))
            for row in reply["results"]
        ]

    def advice(self, response: httpx2.Response, said: str, setting: str) -> str | None:
        if response.status_code in (432, 433):
            return "The plan's quota or spending limit is reached; raise it in the Tavily account."
        return super().advice(response, said, setting)


class Brave(SearchApi):
    base_url: str = "https://api.search.brave.com/res/v1"
    api_key_env: str | None = "BRAVE_API_KEY"
    fee_usd: NonNegativeFloat = 0.005
    language: str | None = None  # one of Brave's codes, such as zh-hant; unset: the task's language

    def request(self, query: str, top_k: int, key: str) -> httpx2.Request:
        fitted = " ".join(query.split()[:_MAX_BRAVE_WORDS])[:_MAX_QUERY_CHARACTERS]
        params = {"q": fitted, "count": str(min(top_k, _MAX_RESULTS)), "result_filter": "web"}
        if code := _BRAVE_LANGUAGES.get(self.language or task_language.get(), self.language):
            params["search_lang"] = code
        headers = {"X-Subscription-Token": key}
        return httpx2.Request("GET", f"{self.base_url}/web/search", params=params, headers=headers)

    def hits(self, reply: Json) -> list[Hit]:
        # A search that found nothing has no "web" at all.
        web = reply.get("web") if reply.get("type") == "search" else reply["web"]
        return [
            hit_of(row.get("url"), row.get("title"), row.get("description"), row.get("page_age"))
            for row in (web["results"] if web else [])
        ]

    def advice(self, response: httpx2.Response, said: str, setting: str) -> str | None:
        if re.search("subscription.token|OPTION_NOT_IN_PLAN", said, re.IGNORECASE):  # sent as a 422 or a 400
            return f"Check that the variable which {setting}.api_key_env names holds a key for web search."
        if self.language and "search_lang" in said:
            return f"Set {setting}.language to one of Brave's codes, such as de or zh-hant."
        if response.status_code == 429 and (_month_is_spent(response) or "QUOTA_LIMITED" in said):
            return "The month's quota is spent; raise it in the Brave account."
        return super().advice(response, said, setting)


def _month_is_spent(response: httpx2.Response) -> bool:
    """Brave's headers give a figure for the second and one for the month, where a limit of 0 means none."""
    limit, left = (
        response.headers.get_list(f"x-ratelimit-{name}", True)[1:] for name in ("limit", "remaining")
    )
    return left == ["0"] and limit != ["0"]


class SearXNG(SearchApi):
    base_url: str = "http://localhost:8080"

    def request(self, query: str, top_k: int, key: str) -> httpx2.Request:
        # A word that starts with "!", ":" or "<" would choose an engine, a language or a redirect.
        params = {"q": re.sub(r"(?<!\S)[!:<]+", "", query), "format": "json"}
        return httpx2.Request("GET", f"{self.base_url}/search", params=params, headers=_bearer(key))

    def hits(self, reply: Json) -> list[Hit]:
        if not reply["results"] and (failed := reply.get("unresponsive_engines")):
            raise TransientError(
                f"SearXNG found nothing, and these of its engines failed: {str(failed)[:300]}"
            )
        return [
            hit_of(row.get("url"), row.get("title"), row.get("content"), row.get("publishedDate"))
            for row in reply["results"]
        ]

    def advice(self, response: httpx2.Response, said: str, setting: str) -> str | None:
        if response.status_code == 403:
            return "Add json to search.formats in the SearXNG server's settings.yml."
        # The limiter allows a few JSON searches an hour and names no wait, so a retry would not pass.
        limited = response.status_code == 429 and "retry-after" not in response.headers
        if limited or (response.status_code == 302 and response.headers.get("location") == "/"):
            return (
                "SearXNG's limiter refuses programs. Set server.limiter to false in the server's settings.yml, "
                "or add this machine to botdetection.ip_lists.pass_ip in its limiter.toml."
            )
        return super().advice(response, said, setting)


def _bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


class Ddgs(Options):
    """Keyless search through the optional `ddgs` package, whose authors offer it for educational use."""

    region: str = "us-en"
    timeout_s: PositiveInt = 10
    reader: ReaderOptions = ReaderOptions()

    def open(self, corpus: Corpus | None, *, offline: bool = False) -> WebSearch:
        return WebSearch([self.engine("search", offline)], self.reader)

    def engine(self, setting: str, offline: bool) -> "_DdgsEngine":
        if not offline and find_spec("ddgs") is None:
            raise InputError("Searching with ddgs needs a package that is not installed: pip install ddgs")
        return _DdgsEngine(self)


class _DdgsEngine:
    fee_usd = 0.0

    def __init__(self, options: Ddgs) -> None:
        self._options = options
        self.identity = digest("ddgs", options.region)

    async def search(self, query: str, top_k: int) -> list[Hit]:
        if hits := await self._ask(query, top_k):
            return hits
        # ddgs says "No results found." when it is blocked too. A query that the whole web answers tells
        # the two apart. Its encyclopedia backends go on answering when the search engines refuse.
        if all("pedia." in hit.url for hit in await self._ask(_CONTROL_QUERY, 5)):
            raise TransientError(
                f"ddgs is blocked or rate-limited: it finds no web page even for {_CONTROL_QUERY!r}. "
                "Wait, or use another engine."
            )
        return []

    async def _ask(self, query: str, top_k: int) -> list[Hit]:
        from ddgs import DDGS
        from ddgs.exceptions import DDGSException

        client = DDGS(timeout=self._options.timeout_s)
        try:
            rows = await asyncio.to_thread(client.text, query, region=self._options.region, max_results=top_k)
        except DDGSException as error:
            if str(error) == "No results found.":
                return []
            raise TransientError(f"ddgs failed: {str(error)[:300]!r}") from None
        return [hit_of(row.get("href"), row.get("title"), row.get("body")) for row in rows]

    async def aclose(self) -> None:
        """Each search has its own client."""


class Merged(Options):
    engines: tuple[Literal["tavily", "brave", "searxng", "ddgs"], ...] = Field(
        ("tavily", "brave"), min_length=1
    )
    tavily: Tavily = Tavily()
    brave: Brave = Brave()
    searxng: SearXNG = SearXNG()
    ddgs: Ddgs = Ddgs()
    reader: ReaderOptions = ReaderOptions()

    def open(self, corpus: Corpus | None, *, offline: bool = False) -> WebSearch:
        chosen = {name: getattr(self, name) for name in self.engines}
        for name, options in chosen.items():
            if options.reader != ReaderOptions():
                raise InputError(
                    f"Merged engines share one page reader. Set search.reader, not search.{name}.reader."
                )
        return WebSearch(
            [options.engine(f"search.{name}", offline) for name, options in chosen.items()], self.reader
        )
