"""Reads any agent's trace: what it asked for, which faults it never fixed, and where it wrote what."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from leadline.agent.common.text.terms import words
from leadline.agent.evidence.writer import ANSWER
from leadline.agent.runtime.trace import OUTSIDE_ROLE, Span
from leadline.eval.claims.urls import url_key


class Trajectory:
    def __init__(self, spans: Sequence[Span]) -> None:
        self.spans = spans
        self.steps = [span for span in spans if span.kind == "step"]
        self.models = [span for span in spans if span.kind == "model"]
        self.tools = [span for span in spans if span.kind == "tool"]
        self.searches = [span for span in self.tools if span.name == "search"]

    @cached_property
    def repeats(self) -> list[Span]:
        """What the agent marked as a loop, and steps that send an earlier step's query again."""
        found = []
        asked: Counter[tuple[str, ...]] = Counter()
        for span in self.spans:
            query = (span.name, *words(str(span.detail.get("query", "")))) if span.kind == "step" else ()
            # GPT Researcher and its like search once to plan, and again to read.
            allowed = 2 if span.role == OUTSIDE_ROLE else 1
            if span.fault == "loop" or (len(query) > 1 and asked[query] >= allowed):
                found.append(span)
            asked[query] += 1
        return found

    @property
    def mostly_repeats(self) -> bool:
        return bool(self.repeats) and 2 * len(self.repeats) >= len(set(map(_request, self.searches)))

    @property
    def last_step(self) -> int | None:
        """The step that was under way at the end, which may never have been completed."""
        return max((span.step for span in self.spans if span.kind != "note"), default=None)

    @property
    def given_up(self) -> list[Span]:
        """The model calls after which the agent gave up. The reader has a fallback, so its calls are left out."""
        return [span for span in self.models if span.gave_up and span.role != "reader"]

    @cached_property
    def unanswered(self) -> list[Span]:
        """Tool calls that failed, and never succeeded with the same query or address."""
        answered = {_request(span) for span in self.tools if not span.fault}
        return [span for span in self.tools if span.fault and _request(span) not in answered]

    @cached_property
    def first_hits(self) -> dict[str, int]:
        """The key of each URL that a search returned, and the first step at which one did."""
        found: dict[str, int] = {}
        for span in self.searches:
            for url in span.detail.get("urls", ()):
                found.setdefault(url_key(url), span.step)
        return found

    @cached_property
    def answer(self) -> Span | None:
        """The step that wrote the opening of the report."""
        written = [span for span in self.steps if "text" in span.detail]
        if sectioned := [span for span in written if "section" in span.detail]:
            return last(span for span in sectioned if span.detail["section"] == ANSWER)
        return last(written) or last(self.steps)

    @property
    def answer_step(self) -> int | None:
        return self.answer.step if self.answer else self.last_step

    def step_that_dropped(self, key: str) -> int | None:
        """The step to blame when a page was read and never reached the writer."""
        if outline := last(span for span in self.steps if "outline" in span.detail):
            return outline.step
        summaries = [span.step for span in self.steps if "text" in span.detail and span is not self.answer]
        searches = [span.step for span in self.steps if span.name == "search"]
        found_at = self.first_hits.get(key, self.answer_step)
        if len(summaries) == len(searches):  # each search has a summary of its own
            return dict(zip(searches, summaries, strict=True)).get(found_at or 0, found_at)
        return found_at

    def step_that_wrote(self, sentence: str) -> int | None:
        wanted = set(words(sentence))
        written = (span for span in self.steps if wanted <= set(words(str(span.detail.get("text", "")))))
        return next((span.step for span in written), self.answer_step)


def last(spans: Iterable[Span]) -> Span | None:
    return next(reversed(list(spans)), None)


def _request(span: Span) -> tuple[str, str]:
    return span.name, str(span.detail.get("query") or span.detail.get("url") or "")
