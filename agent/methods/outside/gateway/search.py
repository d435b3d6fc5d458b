"""The run's search as Tavily's API, and as the plain list that GPT Researcher's custom retriever reads."""

from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import Response
from pydantic import Field, StringConstraints

from leadline.agent.common.records import Record
from leadline.agent.methods.outside.gateway.chat import send_json
from leadline.agent.methods.outside.gateway.relay import Relay

_MOST_PAGES = 20  # in one request, as at Tavily

Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000)]


class SearchRequest(Record):
    """Search for pages. Each result has a URL, a title and a snippet."""

    query: Line
    max_results: int = Field(5, ge=1, le=_MOST_PAGES)


class _TavilySearch(SearchRequest):
    include_raw_content: bool | str = False
    include_domains: tuple[str, ...] = ()
    exclude_domains: tuple[str, ...] = ()

    def allows(self, url: str) -> bool:
        def is_among(domains: tuple[str, ...]) -> bool:
            return any(f".{urlsplit(url).hostname}".endswith(f".{name.lstrip('*.')}") for name in domains)

        return (not self.include_domains or is_among(self.include_domains)) and not is_among(
            self.exclude_domains
        )


class _TavilyExtract(Record):
    urls: Line | Annotated[list[Line], Field(min_length=1, max_length=_MOST_PAGES)]
    query: str = ""


async def answer_plain_search(relay: Relay, parameters: Any) -> Response:
    request = SearchRequest.model_validate(parameters)
    found = await relay.search(request.query, request.max_results, read=True)
    # Given a result with no text, GPT Researcher would fetch the page itself.
    pages = [{"url": hit.url, "title": hit.title, "raw_content": text or hit.snippet} for hit, text in found]
    return send_json([page for page in pages if page["raw_content"]])


async def answer_tavily_search(relay: Relay, body: Any) -> Response:
    request = _TavilySearch.model_validate(_drop_nulls(body))
    read = bool(request.include_raw_content)
    found = await relay.search(request.query, request.max_results, read=read, allows=request.allows)
    results = [
        {"url": hit.url, "title": hit.title, "content": hit.snippet, "raw_content": text, "score": 1 / rank}
        for rank, (hit, text) in enumerate(found, 1)
    ]
    return send_json(
        {"query": request.query, "answer": None, "images": [], "results": results, "response_time": 0}
    )


async def answer_tavily_extract(relay: Relay, body: Any) -> Response:
    request = _TavilyExtract.model_validate(_drop_nulls(body))
    urls = [request.urls] if isinstance(request.urls, str) else request.urls
    pages = list(zip(urls, await relay.read(urls, request.query), strict=True))
    results = [
        {"url": url, "raw_content": text, "images": []} for url, text in pages if isinstance(text, str)
    ]
    failed = [{"url": url, "error": str(error)} for url, error in pages if not isinstance(error, str)]
    return send_json({"results": results, "failed_results": failed, "response_time": 0})


def _drop_nulls(body: Any) -> Any:
    return (
        {name: value for name, value in body.items() if value is not None} if isinstance(body, dict) else body
    )
