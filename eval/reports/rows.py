"""Reports in a file of rows, with their sources in whichever shape the agent wrote them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from leadline.agent.common.files.cells import cell_text, is_blank
from leadline.agent.common.files.columns import quote_names
from leadline.agent.common.files.rows import Columns, InputRow, name_rows, read_rows
from leadline.agent.search.base import Page
from leadline.eval.claims.parser import MAX_REPORT_CHARS, parse_report
from leadline.eval.reports.report import OutsideReport

# Best first: beside a `report`, an `answer` is the gold answer and a `text` may be anything.
_ARTICLE_FIELDS = ("article", "output", "answer", "text")
_COLUMNS = Columns(
    {
        "article": ("report", "final report", "report text", "markdown"),
        "output": ("response", "completion", "generation", "prediction", "model output"),
        "answer": (),
        "text": ("content", "body"),
        "id": ("task id", "question id", "query id", "qid", "report id"),
        "name": (),
        "prompt": ("question", "query"),
        "input": ("task", "instruction"),
        "sources": ("retrieved sources", "source texts"),
        "citations": (),  # Perplexity
        "search_results": (),
        "references": (),
        "source_text": (),  # GPT Researcher
        "ctxs": (),  # ScholarQABench
        "sources_known": (),  # a run's own results.jsonl
    }
)
_SOURCE_COLUMNS = Columns(
    {
        "url": ("link", "href", "uri", "source"),
        "title": (),
        "id": ("index",),
        "text": ("raw content", "page content", "body"),
        "content": (),
        "snippet": (),
    }
)
_SOURCE_BLOCK = re.compile(r"^Source: (\S+)\nTitle: (.*)\nContent: ", re.MULTILINE)
_ADDRESS = re.compile(r"[A-Za-z][\w+.-]*://\S+")
_SOURCE_SHAPES = "Give a JSON object from each URL to its text, or a list of objects with url and text."


def report_rows(path: Path) -> Iterator[OutsideReport]:
    return map(_report, read_rows(path, _COLUMNS))


def join_excerpts(pages: Iterable[Page]) -> tuple[Page, ...]:
    """Make one page of the excerpts that share a URL."""
    excerpts: dict[str, list[Page]] = {}
    for page in pages:
        excerpts.setdefault(page.url, []).append(page)
    return tuple(
        Page(url=url, title=parts[0].title, text="\n\n".join(dict.fromkeys(p.text for p in parts if p.text)))
        for url, parts in excerpts.items()
    )


def _report(row: InputRow) -> OutsideReport:
    if "sources_known" in row.values:
        raise row.error("this is a run's own file, without the pages that it cites. Name the run's folder.")
    field = next((field for field in _ARTICLE_FIELDS if field in row.values), None)
    if field is None:
        raise _COLUMNS.missing("article", [*row.values, *row.others], row.where)
    article = row.text(field)
    pages, references = _sources(row)
    return OutsideReport(
        where=row.where,
        article=article,
        id=row.text("id") or row.text("name"),
        prompt=row.text("prompt") or row.text("input"),
        pages=join_excerpts(pages or ()),
        sources_known=pages is not None,
        references=references or _separate_list(row, article),
    )


def _separate_list(row: InputRow, article: str) -> dict[str, str] | None:
    """Return what the markers point to, where a column has the list that the report lacks."""
    for field in ("citations", "search_results", "references", "sources"):
        if (urls := _numbered_urls(row.data(field), row)) and len(article) <= MAX_REPORT_CHARS:
            break
    else:
        return None
    alone = parse_report(article)
    if alone.has_numbered_list:
        return None
    counts_from_zero = any("0" in claim.dangling for claim in parse_report(article, {"0": ""}).claims)
    references = {label or str(n): url for n, (label, url) in enumerate(urls, int(not counts_from_zero))}
    resolved = parse_report(article, references).claims
    return references if [c.urls for c in resolved] != [c.urls for c in alone.claims] else None


def _numbered_urls(given: object, row: InputRow) -> list[tuple[str, str]]:
    """Return each URL after its own number, if it has one. A gap keeps its place in the list."""
    if isinstance(given, dict):
        numbered = {key: value for key, value in given.items() if str(key).strip("[]").isdigit()}
        given = [{"id": key, **(v if isinstance(v, dict) else {"url": v})} for key, v in numbered.items()]
    elif isinstance(given, str):
        given = re.split(r"[,;]?[\s|]+|,(?=http)", given)
        given = given if all(map(_ADDRESS.fullmatch, given)) else None
    urls = []
    for item in given if isinstance(given, list) else ():
        fields = item if isinstance(item, dict) else {"url": item}
        source = next(name_rows(iter([(1, fields)]), _SOURCE_COLUMNS, f"{row.where}, a source"), None)
        label, url = (cell_text(source and source.values.get(name)) for name in ("id", "url"))
        urls.append((label if label.strip("[]").isdigit() else "", url if _ADDRESS.fullmatch(url) else ""))
    return urls if any(url for _, url in urls) else []


def _sources(row: InputRow) -> tuple[list[Page] | None, dict[str, str] | None]:
    """Return what was retrieved, if the row says, and what its markers point to, if it has no list."""
    if (given := row.data("sources")) is not None:
        if isinstance(given, dict) and all(str(key).strip("[]").isdigit() for key in given):
            given = list(given.values())
        if isinstance(given, dict):
            return [_page(text, row, cell_text(url)) for url, text in given.items()], None
        return [
            _page(item, row) for item in (given if isinstance(given, list) else row.texts("sources"))
        ], None
    if isinstance(contexts := row.data("ctxs"), list):
        pages = [_page(context, row, f"corpus://context/{n}") for n, context in enumerate(contexts)]
        return pages, {str(n): page.url for n, page in enumerate(pages)}
    blocks = _SOURCE_BLOCK.split(row.text("source_text"))[1:]
    found = zip(blocks[::3], blocks[1::3], blocks[2::3], strict=True)
    return [Page(url=url, title=title, text=text.strip()) for url, title, text in found] or None, None


def _page(given: object, row: InputRow, url: str = "") -> Page:
    if isinstance(given, dict):
        source = next(name_rows(iter([(1, given)]), _SOURCE_COLUMNS, f"{row.where}, a source"), None)
        if source is None and url:
            return Page(url=url, text="")
        if source is None or not (url := source.text("url") or url):
            raise row.error(
                f"a source has {quote_names(map(str, given)) or 'nothing'} and no url. {_SOURCE_SHAPES}"
            )
        text = source.text("text") or source.text("content") or source.text("snippet")
        return Page(url=url, title=source.text("title"), text=text)
    if url:
        excerpts = given if isinstance(given, list) else [given]
        if not any(isinstance(excerpt, dict | list) for excerpt in excerpts):
            return Page(url=url, text="\n\n".join(cell_text(e) for e in excerpts if not is_blank(e)))
    elif _ADDRESS.fullmatch(address := cell_text(given)):
        return Page(url=address, text="")
    raise row.error(f"sources holds {str(given)[:60]!r}, which is not a source. {_SOURCE_SHAPES}")
