"""What a run does, as the events that the browser gets. Every agent's work is told in the same few types."""

from collections.abc import Callable

from leadline.agent.common.records import Json
from leadline.agent.runtime.trace import Event, Span, Wait
from leadline.eval.runs.batch import Observer
from leadline.eval.scoring.catalogue import describe
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.records import Result
from leadline.eval.web.live.waits import Waits
from leadline.eval.web.markup import as_html

_STAGES = {
    "planning": (10, "Planning"),
    "executing": (10, "Searching and reading"),
    "reporting": (90, "Writing the report"),
}


class EventTranslator(Observer):
    def __init__(self, send: Callable[[Json], None]) -> None:
        self._send = send
        self._stage = ""
        self._percentage = 0
        self._sections: dict[str, int] = {}  # the outline's ids, and their places from 1
        self._calls = self._tokens = 0
        self._usd: float | None = 0.0
        self.result: Result | None = None
        self.waits = Waits()

    def progress(self, stage: str, percentage: int, text: str, **more: object) -> None:
        self._stage, self._percentage = stage, max(self._percentage, percentage)
        self._send({"type": "progress", "stage": stage, "percentage": self._percentage, "text": text, **more})

    def run_started(self, folder: RunFolder, results: int, scores: int) -> None:
        self.waits.end_set_up()

    def waiting(self, wait: Wait) -> None:
        self.waits.add(wait)

    def event(self, event: Event) -> None:
        span, detail = event.span, event.span.detail
        self.waits.remove(span)
        match span.kind, span.name:
            case "note", "stage" if detail.get("stage") in _STAGES:
                self._enter(detail["stage"], detail.get("done", 0), detail.get("total", 0))
            case "note", "plan":
                self._send({"type": "plan", "data": detail["data"]})
            case "note", "task_summary":
                self._summary(detail["task_id"], detail["summary"])
            case "step", "write_outline" if detail.get("outline"):
                self._outline(detail["outline"])
            case "step", "write" if detail.get("text"):
                if place := self._sections.get(detail.get("section", "")):
                    self._summary(place, detail["text"])
                else:
                    self._send({"type": "answer", "text": detail["text"], "html": _draft(detail["text"])})
            case "tool", "search":
                if self._stage == "planning":
                    self._enter("executing")
                urls = detail.get("urls", [])
                self._send({"type": "search", "query": detail["query"], "urls": urls, "error": span.error})
        if span.kind == "model" or (span.kind == "tool" and span.cost_usd):
            self._spend(span)

    def researched(self, result: Result) -> None:
        self.result = result
        if result.status == "ok":
            if self._stage != "reporting":
                self._enter("reporting")
            self._send({"type": "report", "data": result.report, "html": as_html(result.report)})

    def _enter(self, stage: str, done: int = 0, total: int = 0) -> None:
        percentage, text = _STAGES[stage]
        if total:
            self.progress(stage, percentage + 70 * done // total, f"{text}: {done} of {total} done")
        elif stage != self._stage:
            self.progress(stage, percentage, text)

    def _outline(self, outline: list[Json]) -> None:
        self._sections = {section["section_id"]: place for place, section in enumerate(outline, 1)}
        data = [
            {
                "id": place,
                "title": section["title"],
                "intent": section["goal"],
                "citations": section["citations"],
            }
            for place, section in enumerate(outline, 1)
        ]
        self._send({"type": "plan", "data": data})

    def _summary(self, task_id: int, summary: str) -> None:
        self._send({"type": "task_summary", "task_id": task_id, "summary": summary, "html": _draft(summary)})

    def _spend(self, span: Span) -> None:
        self._calls += span.kind == "model"
        self._tokens += span.tokens
        self._usd = None if self._usd is None or span.cost_usd is None else self._usd + span.cost_usd
        cost = "no price" if self._usd is None else describe("cost_usd").show(self._usd)
        self._send(
            {"type": "spend", "calls": self._calls, "tokens": self._tokens, "usd": self._usd, "cost": cost}
        )


def _draft(text: str) -> str:
    """Evidence ids stand in for source numbers until the report is put together."""
    return as_html(text.replace("[ev_", "["))
