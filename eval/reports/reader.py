"""Finds the reports in a file or folder, and gives each an id of its own."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from leadline.agent.common.files.cells import cell_text
from leadline.agent.common.files.rows import ROW_SUFFIXES, explain_read_errors
from leadline.agent.common.records import Record, digest
from leadline.agent.errors import InputError
from leadline.agent.search.base import Page
from leadline.agent.search.formats.limits import Unreadable
from leadline.agent.search.formats.markdown import read_as_markdown
from leadline.eval.claims.parser import MAX_REPORT_CHARS
from leadline.eval.reports.report import OutsideReport
from leadline.eval.reports.rows import join_excerpts, report_rows
from leadline.eval.store.folder import holds_a_run

_TEXT_SUFFIXES = (".md", ".markdown", ".txt")
_DOCUMENT_SUFFIXES = (".docx", ".doc", ".odt", ".rtf", ".pdf", ".html", ".htm")
_SUFFIXES = (*_TEXT_SUFFIXES, *_DOCUMENT_SUFFIXES, *ROW_SUFFIXES)
_NOT_REPORTS = ("readme", "license", "tasks", "corpus")
_STORM_SOURCES = "url_to_info.json"
_STORM_ARTICLES = ("storm_gen_article_polished.txt", "storm_gen_article.txt")
# DeepResearch Bench's files of totals, by the names of their lines, and the file of rows beside each.
_TOTALS = {
    (
        "Comprehensiveness",
        "Insight",
        "Instruction Following",
        "Readability",
        "Overall Score",
    ): "raw_results.jsonl",
    ("total_citations", "total_valid_citations", "valid_rate"): "validated.jsonl",
}
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")  # left by an agent whose output was redirected
_TOTAL = re.compile(r"([\w ]+): *[\d.e+-]+\s*")


class _StormSource(Record):
    title: str | None = None
    snippets: tuple[str, ...] = ()


class _StormSources(Record):
    url_to_unified_index: dict[str, int]
    url_to_info: dict[str, _StormSource]


def read_reports(path: Path) -> Iterator[OutsideReport]:
    """Yield one report at a time. Where several files hold rows, ids begin with the file's name."""
    with explain_read_errors(path):
        path.stat()
        files = list(_files_in(path)) if path.is_dir() else [path]
    several = sum(file.suffix.lower() in ROW_SUFFIXES for file in files) > 1
    places: dict[str, str] = {}
    for file in files:
        name = file.relative_to(path).with_suffix("").as_posix() if file != path else file.stem
        for report in _reports_in(file, name, f"{name}/" if several else ""):
            if report.id in places:
                raise InputError(
                    f"{report.where}: the id {report.id!r} is also in {places[report.id]}. "
                    "Remove one, or give them two ids."
                )
            places[report.id] = report.where
            yield report
    if not places:
        raise InputError(
            f"{path} holds no reports. Give Markdown, Word, PDF or HTML files, or rows with an article column."
        )


def _files_in(folder: Path) -> Iterator[Path]:
    if (folder / _STORM_SOURCES).is_file():
        yield from [folder / name for name in _STORM_ARTICLES if (folder / name).is_file()][:1]
        return
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith((".", "~$", "__MACOSX")):
            continue
        if entry.is_dir():
            if not (entry.is_symlink() or _holds_page_assets(entry) or holds_a_run(entry)):
                yield from _files_in(entry)
        elif entry.suffix.lower() in _SUFFIXES and entry.stem.lower() not in _NOT_REPORTS:
            yield entry


def _holds_page_assets(folder: Path) -> bool:
    """A browser saves `report.html` with its frames and scripts in `report_files`."""
    page = folder.name.removesuffix("_files")
    return page != folder.name and any((folder.parent / f"{page}.{s}").is_file() for s in ("html", "htm"))


def _reports_in(file: Path, name: str, prefix: str) -> Iterator[OutsideReport]:
    if file.suffix.lower() in _TEXT_SUFFIXES:
        yield _text_report(file, name)
        return
    if file.suffix.lower() in _DOCUMENT_SUFFIXES:
        yield _converted_report(file, name)
        return
    if file.suffix.lower() not in ROW_SUFFIXES:
        kinds = ", ".join(_SUFFIXES)
        raise InputError(f"{file} cannot be read as reports. Give a folder, or one of {kinds}.")
    asked: Counter[str] = Counter()
    for number, report in enumerate(report_rows(file), 1):
        own = report.id
        if not own and report.prompt:  # so that two agents' files pair up, whatever their order
            asked[report.prompt] += 1
            again = f"-{asked[report.prompt]}" if asked[report.prompt] > 1 else ""
            own = f"q-{digest(report.prompt, ())[:12]}{again}"
        yield replace(report, id=prefix + (own or f"report-{number}"))


def _converted_report(file: Path, name: str) -> OutsideReport:
    try:
        with explain_read_errors(file):
            return OutsideReport(str(file), cell_text(read_as_markdown(file)), name)
    except Unreadable as error:
        raise InputError(f"{file} cannot be read: {error}. Save the report again, or as Markdown.") from None


def _text_report(file: Path, name: str) -> OutsideReport:
    with explain_read_errors(file):
        if file.stat().st_size > 4 * MAX_REPORT_CHARS:
            raise InputError(f"{file} has over {MAX_REPORT_CHARS:,} characters. Give one report a file.")
        report = OutsideReport(str(file), cell_text(_COLOUR_CODE.sub("", file.read_text("utf-8-sig"))), name)
    _refuse_totals(file, report.article)
    listing = file.with_name(_STORM_SOURCES)
    if file.name not in _STORM_ARTICLES or not listing.is_file():
        return report
    try:
        with explain_read_errors(listing):
            storm = _StormSources.model_validate_json(listing.read_text("utf-8-sig"))
    except ValidationError:
        raise InputError(f"{listing} is not as STORM writes it. Copy it again from STORM's output.") from None
    return replace(
        report,
        id=name.rpartition("/")[0] or file.resolve().parent.name,
        pages=join_excerpts(
            Page(url=url, title=source.title or "", text="\n\n".join(source.snippets))
            for url, source in storm.url_to_info.items()
        ),
        sources_known=True,
        references={str(number): url for url, number in storm.url_to_unified_index.items()},
    )


def _refuse_totals(file: Path, text: str) -> None:
    """They are known by their lines, whatever the file's name."""
    lines = [_TOTAL.fullmatch(line) for line in text.strip().split("\n", max(map(len, _TOTALS)))]
    if rows := _TOTALS.get(tuple(line[1] if line else "" for line in lines)):
        raise InputError(
            f"{file} is DeepResearch Bench's summary of totals, not a report. "
            f"Give the {rows} that the benchmark writes beside it, which has a row for each task."
        )
