"""Search in two stages: choose pages by title and snippet, then read them for evidence and a summary."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate

from pydantic import Field

from leadline.agent.common.records import Json
from leadline.agent.common.text.language import UNSPACED, language_of
from leadline.agent.common.text.markup import strip_footnotes
from leadline.agent.common.text.passages import best_passages, best_sentences, split_passages, top_passages
from leadline.agent.common.text.terms import estimate_tokens
from leadline.agent.dialogue.actions import Action, FormatError, Tool
from leadline.agent.dialogue.formats import system, user
from leadline.agent.dialogue.turns import REPAIRS, UnusableReply, ask
from leadline.agent.errors import ToolError
from leadline.agent.evidence.bank import Evidence, MemoryBank, Passage, one_line
from leadline.agent.evidence.relevance import (
    HITS_RANKED,
    OFF_THE_SUBJECT,
    PASSAGES_RANKED,
    rerank_hits,
    score_passages,
)
from leadline.agent.model.settings import ModelSettings
from leadline.agent.prompts import PROMPTS
from leadline.agent.runtime.session import Session
from leadline.agent.search.base import Hit, Page

MOST_HITS = 20
_SUMMARY_CHARACTERS = 600
_EXCERPT_CHARACTERS = 200
_RANKED_EXCERPT_CHARACTERS = 160  # a small planner reads slowly, and is shown every one


class SearchAction(Action):
    """Search for pages. Use it for each fact that the evidence so far does not give."""

    name = "search"
    gap: str = Field("", description="What you still need to know.")
    query: str = Field(min_length=1, max_length=1000)
    top_k: int = Field(5, ge=1, description="How many results to consider.")


def search_tool(model: ModelSettings) -> Tool:
    """The gap comes first and is required, so that the query is written with it in view."""
    properties: Json = {"query": {"maxLength": None}}
    if not model.limits.cites:
        properties = {"gap": {"maxLength": 100}, "query": {"maxLength": 100}, "top_k": None}
    return Tool(SearchAction, {"properties": properties, "required": ["gap", "query"]})


class ChoosePages(Action):
    """Name the results worth reading, best first."""

    name = "choose_pages"
    results: list[int] = Field(description="Result numbers.")


class RecordEvidence(Action):
    """Record what this page gives for the search."""

    name = "record_evidence"
    passages: list[int] = Field(description="The numbers of the passages that bear on it, best first.")
    summary: str = Field(description="One to three sentences with the names and figures that they give.")


@dataclass
class Findings:
    """What one search gave."""

    query: str
    evidence: list[Evidence] = field(default_factory=list)  # new and known alike, best first
    new: int = 0
    error: str = ""


@dataclass
class _Choice:
    query: str
    gap: str
    hits: list[Hit]
    error: str = ""


class Reader:
    def __init__(self, session: Session, question: str, bank: MemoryBank) -> None:
        self._session = session
        self._question = question
        self._bank = bank
        self._limits = session.model("reader").limits
        self._reranks = (
            self._limits.reranks and not self._limits.reads and language_of(question) not in UNSPACED
        )
        self._useless: set[str] = set()

    async def search(
        self, searches: Sequence[SearchAction], role: str, *, unasked: int = 0
    ) -> list[Findings]:
        """Run a batch of searches and bank what they find, with ids in the order of the batch.

        Each is a step of `role`, but for the first `unasked`, which code added.
        """
        session = self._session

        async def choose(index: int) -> _Choice:
            search = searches[index]
            if index < unasked:
                return await self._choose(search)
            with session.step("search", role, query=search.query, gap=search.gap):
                return await self._choose(search)

        parallel = session.services.parallel.queries
        choices = await session.each(choose, range(len(searches)), parallel)
        unread: dict[str, tuple[_Choice, Hit]] = {}
        for choice in choices:
            for hit in choice.hits:
                if not self._bank.at(hit.url):
                    unread.setdefault(hit.url, (choice, hit))
        jobs = list(unread.values())
        with session.trace.under_last_step():
            read = await session.each(lambda job: self._read(*job), jobs, parallel * self._limits.pages)
        self._useless.update(url for url, evidence in zip(unread, read, strict=True) if evidence is None)
        added = [self._bank.add(evidence) for evidence in read if evidence]
        return [
            Findings(
                choice.query,
                [evidence for hit in choice.hits if (evidence := self._bank.at(hit.url))],
                sum(unread[evidence.source_url][0] is choice for evidence in added),
                choice.error,
            )
            for choice in choices
        ]

    async def _choose(self, search: SearchAction) -> _Choice:
        wanted = max(search.top_k, HITS_RANKED) if self._reranks else search.top_k
        try:
            found = await self._session.search(search.query, min(wanted, MOST_HITS))
        except ToolError as error:
            return _Choice(search.query, search.gap, [], str(error))
        hits = [hit for hit in found if hit.url not in self._useless]
        if self._reranks and len(hits) > self._limits.pages:
            hits = await rerank_hits(self._session, search.query, hits)
        if self._limits.reads and len(hits) > 1 and not all(self._bank.at(hit.url) for hit in hits):
            prompt = PROMPTS.render("reader/choose", question=self._question, search=search, hits=hits)
            with suppress(UnusableReply):  # the engine's own order is the next best choice
                chosen = await ask(
                    self._session,
                    "reader",
                    [system(PROMPTS.render("reader/system")), user(prompt)],
                    ChoosePages,
                    narrow={
                        "properties": {"results": _numbers(len(hits)) | {"maxItems": self._limits.pages}}
                    },
                    check=lambda chosen: _check_numbers(chosen.results, len(hits)),
                )
                hits = [
                    hits[number - 1] for number in dict.fromkeys(chosen.results) if 1 <= number <= len(hits)
                ]
        return _Choice(search.query, search.gap, hits[: self._limits.pages])

    async def _read(self, choice: _Choice, hit: Hit) -> Evidence | None:
        try:
            page = await self._session.read(hit.url)
        except ToolError:
            return None
        focus = f"{self._question} {choice.query}"
        title, extract = strip_markers(hit.title or page.title), None
        passages = await self._best_passages(page, title, focus) if self._reranks else ()
        if self._reranks:
            text = " ".join(passage.text for passage in passages)
            extract = _summary(passages[0].text if passages else "", focus)[:_RANKED_EXCERPT_CHARACTERS], text
        elif self._limits.reads:
            with suppress(UnusableReply):
                extract = await self._extract(page, choice, focus)
        summary, text = extract or excerpt(page, focus, self._limits.evidence_tokens)
        if not text.strip():
            return None
        assert self._session.services.search
        trust, published = self._session.services.search.trust, page.published or hit.published
        return Evidence(
            hit.url, title, strip_markers(summary), strip_markers(text), trust, published, passages=passages
        )

    async def _best_passages(self, page: Page, title: str, focus: str) -> tuple[Passage, ...]:
        candidates = list(dict.fromkeys(map(strip_markers, top_passages(page.text, focus, PASSAGES_RANKED))))
        ranked = await score_passages(self._session, self._question, title, candidates)
        passages = [passage for passage in ranked if passage.relevance > OFF_THE_SUBJECT]
        sizes = accumulate(estimate_tokens(passage.text) for passage in passages)
        return tuple(passages[: max(sum(size <= self._limits.evidence_tokens for size in sizes), 1)])

    async def _extract(self, page: Page, choice: _Choice, focus: str) -> tuple[str, str]:
        """The model picks passages by number, so evidence is always the page's own words."""
        room = min(self._limits.page_tokens, self._session.model("reader").prompt_tokens * 3 // 4)
        passages = [one_line(passage) for passage in split_passages(best_passages(page.text, focus, room))]
        if not passages:
            return "", ""
        prompt = PROMPTS.render(
            "reader/read", question=self._question, search=choice, page=page, passages=passages
        )
        record = await ask(
            self._session,
            "reader",
            [system(PROMPTS.render("reader/system")), user(prompt)],
            RecordEvidence,
            narrow={"properties": {"passages": _numbers(len(passages))}},
            check=lambda record: _check_numbers(record.passages, len(passages)),
        )
        text = "\n".join(passage for number, passage in enumerate(passages, 1) if number in record.passages)
        return record.summary[:_SUMMARY_CHARACTERS], best_passages(text, focus, self._limits.evidence_tokens)


def strip_markers(text: str) -> str:
    return one_line(strip_footnotes(text))


def excerpt(page: Page, focus: str, tokens: int) -> tuple[str, str]:
    """Return a summary and the evidence, chosen with no model."""
    return _summary(page.text, focus), best_passages(page.text, focus, tokens)


def _summary(text: str, focus: str) -> str:
    return "".join(best_sentences(text, focus, 1))[:_EXCERPT_CHARACTERS]


def _numbers(count: int) -> dict[str, object]:
    return {"items": {"minimum": 1, "maximum": count}}


def _check_numbers(numbers: Sequence[int], count: int) -> None:
    if any(not 1 <= number <= count for number in numbers):
        raise FormatError("parameter", f"Use numbers from 1 to {count}.", tolerated_after=REPAIRS)
