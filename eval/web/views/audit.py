"""One report, with each claim's verdict and the sources behind it."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from leadline.agent.errors import InputError
from leadline.agent.runtime.trace import Span
from leadline.agent.search.base import Page
from leadline.eval.data.task import Task
from leadline.eval.judges.spans import SourceText
from leadline.eval.scoring.sources import find_stored_page, with_title
from leadline.eval.store.records import CheckedClaim, CheckedCriterion, CitationCheck
from leadline.eval.web.highlight import Piece, highlight
from leadline.eval.web.labels import LabelFile
from leadline.eval.web.markup import as_html, claim_marks
from leadline.eval.web.rendering import View
from leadline.eval.web.run_index import IndexedRun, NotFound
from leadline.eval.web.task_index import entries, task_line

_CONTEXT = 200  # characters of the source on each side of a passage


class Attempt:
    """All that a run holds of one task and repeat."""

    def __init__(self, run: IndexedRun, task_id: str, repeat: int) -> None:
        self.run, self.repeat, self.key = run, repeat, (task_id, repeat)
        try:
            line = task_line(run, task_id)
            if line is None or not 0 <= repeat < run.info.repeats:
                raise NotFound(f"{run.info.name} has no task {task_id[:120]!r} with repeat {repeat}.")
            self.task = Task.model_validate_json(line)
        except ValueError:
            raise InputError(f"The tasks in {run.folder.path} are damaged.") from None
        self.result = next(reversed(run.folder.results.of(self.key)), None)  # a lost task has a later row
        self.score = next(reversed(run.folder.scores.of(self.key)), None)

    @cached_property
    def claims(self) -> list[CheckedClaim]:
        return self.run.folder.claims.of(self.key) if self.score else []

    def claim(self, number: int) -> CheckedClaim:
        if not 1 <= number <= len(self.claims):
            raise NotFound(f"This report has no claim {number}.")
        return self.claims[number - 1]

    @cached_property
    def pages(self) -> dict[str, Page]:
        """The cited pages, as the judge read them."""
        checks = {check.url: check for claim in self.claims for check in claim.citations}
        pages = {}
        with self.run.folder.journal() as journal:
            for url, check in checks.items():
                is_known = check.verdict not in ("unretrieved", "gone")
                if self.result and is_known and (page := find_stored_page(journal, self.result, url)):
                    pages[url] = page
        return pages

    @cached_property
    def texts(self) -> dict[str, SourceText]:
        return {url: SourceText(with_title(page)) for url, page in self.pages.items()}

    @cached_property
    def spans(self) -> list[Span]:
        with self.run.folder.journal() as journal:
            return journal.trace(*self.key)

    @cached_property
    def judge_spans(self) -> list[Span]:
        with self.run.folder.journal() as journal:
            return journal.judge_trace(*self.key) if self.score else []

    def read_labels(self, labels: LabelFile) -> list[str]:
        return labels.given((claim, self.evidence(claim)) for claim in self.claims)

    def evidence(self, claim: CheckedClaim) -> list[str]:
        """Whole sources, so that a judge which is measured on them must find the passage for itself."""
        texts = (with_title(self.pages[c.url]) if c.url in self.pages else c.passage for c in claim.citations)
        return [text for text in texts if text]

    def heading(self) -> dict[str, Any]:
        """What the report and the trace both show at the top."""
        order = entries(self.run)
        place = next(place for place, entry in enumerate(order) if entry[:2] == self.key)
        return {
            "run": self.run,
            "attempt": self,
            "place": place + 1,
            "before": order[place - 1] if place else None,
            "after": order[place + 1] if place + 1 < len(order) else None,
        }


@dataclass(frozen=True)
class CitedSource:
    check: CitationCheck
    page: Page | None
    pieces: list[Piece]
    is_covered: bool = False  # the marks hold all of the passage

    @property
    def is_marked(self) -> bool:
        return len(self.pieces) > 1


def audit(attempt: Attempt, labels: LabelFile | None = None) -> View:
    claims = attempt.claims
    values = {
        "report": report_html(attempt),
        "counts": Counter(claim.verdict for claim in claims),
        "cited": [[_cited_source(attempt, check, _CONTEXT) for check in claim.citations] for claim in claims],
        "criteria": _criteria(attempt),
        "labels": attempt.read_labels(labels) if labels else None,
        "has_calls": any(span.kind == "model" for span in attempt.spans),
    }
    return View("audit", attempt.task.question[:120] or attempt.task.id, attempt.heading() | values)


def _criteria(attempt: Attempt) -> list[tuple[CheckedCriterion, list[Piece]]]:
    report = SourceText(attempt.result.report if attempt.result else "")
    checked = attempt.score.criteria if attempt.score else ()
    checked = tuple(each for each in checked if each.kind != "abstention" or not attempt.task.answerable)
    return [(each, highlight(report, each.spans, _CONTEXT // 2) if each.spans else []) for each in checked]


def report_html(attempt: Attempt) -> str:
    if not (result := attempt.result):
        return ""
    return as_html(result.report, claim_marks(result.report, attempt.claims, result.references))


def source(attempt: Attempt, claim_number: int, citation_number: int) -> View:
    claim = attempt.claim(claim_number)
    checks = dict(enumerate(claim.citations, 1))
    cited = _cited_source(attempt, checks[citation_number], None) if citation_number in checks else None
    if not cited or not cited.page:
        raise NotFound("That source's text is not stored with the run.")
    values = {"run": attempt.run, "attempt": attempt, "claim": claim, "number": claim_number, "cited": cited}
    return View("source", cited.page.title or cited.page.url, values)


def _cited_source(attempt: Attempt, check: CitationCheck, context: int | None) -> CitedSource:
    page = attempt.pages.get(check.url)
    if page is None:
        return CitedSource(check, None, [])
    text = attempt.texts[check.url]
    # Earlier releases stored no spans.
    spans = check.spans if text.covers(check.spans, check.passage) else text.locate(check.passage)
    return CitedSource(check, page, highlight(text, spans, context), text.covers(spans, check.passage))
