"""Another agent's report, and how it becomes a result."""

from collections.abc import Mapping
from dataclasses import dataclass

from leadline.agent.errors import InputError
from leadline.agent.runtime.journal import Journal
from leadline.agent.search.base import MAX_PAGE_CHARACTERS, Page
from leadline.eval.claims.parser import MAX_REPORT_CHARS
from leadline.eval.store.records import Result


@dataclass(frozen=True)
class OutsideReport:
    where: str
    article: str
    id: str = ""
    prompt: str = ""
    pages: tuple[Page, ...] = ()  # one with no text is looked up
    sources_known: bool = False  # `pages` is all that the author retrieved
    references: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        if len(self.article) > MAX_REPORT_CHARS:
            raise InputError(
                f"{self.where}: the report has {len(self.article):,} characters, and the limit is "
                f"{MAX_REPORT_CHARS:,}. Check that it holds one report and no embedded files."
            )
        if large := next((page for page in self.pages if len(page.text) > MAX_PAGE_CHARACTERS), None):
            raise InputError(
                f"{self.where}: the source {large.url[:200]!r} has over {MAX_PAGE_CHARACTERS:,} characters. "
                "Shorten it."
            )

    def as_result(self, task_id: str, journal: Journal) -> Result:
        """The pages go into the journal."""
        if not self.article:
            return failed_result(task_id, "empty_report", "The report is empty.")
        return Result(
            task_id=task_id,
            status="ok",
            report=self.article,
            sources={page.url: journal.store_page(page) if page.text else "" for page in self.pages},
            sources_known=self.sources_known,
            references=None if self.references is None else dict(self.references),
        )


def failed_result(task_id: str, stop: str, error: str) -> Result:
    return Result(task_id=task_id, status="failed", stop=stop, error=error, sources_known=False)


def with_references(result: Result) -> str:
    """Return the report so that it can be read alone, even if its list of sources lived elsewhere."""
    if not result.references:
        return result.report
    entries = sorted(result.references.items(), key=lambda entry: (len(entry[0]), entry[0]))
    return "\n\n".join(
        [result.report, "## References", *(f"[{marker}] {url}" for marker, url in entries if url)]
    )
