"""The two choices behind a search: which results to read, and what to keep of each page."""

from contextlib import suppress
from typing import NamedTuple

from pydantic import Field

from leadline.agent.common.text.markup import strip_footnotes
from leadline.agent.common.text.passages import best_passages, best_sentences, split_passages
from leadline.agent.dialogue.actions import Action, FormatError, Tool
from leadline.agent.dialogue.formats import system, user
from leadline.agent.dialogue.turns import REPAIRS, A, UnusableReply, ask, say
from leadline.agent.evidence.bank import MemoryBank, Passage, one_line
from leadline.agent.evidence.prompter import Prompter
from leadline.agent.runtime.session import Session
from leadline.agent.search.base import Hit, Page

_SUMMARY_CHARACTERS = 600
_EXCERPT_CHARACTERS = 200


class SearchAction(Action):
    """Search for pages. Use it for each fact that the evidence so far does not give."""

    name = "search"
    gap: str = Field("", description="What you still need to know.")
    query: str = Field(min_length=1, max_length=1000)
    top_k: int = Field(5, ge=1, description="How many results to consider.")


def search_tool(prompter: Prompter) -> Tool:
    """The gap comes first and is required, so that the query is written with it in view."""
    schema = {"properties": {"query": {"maxLength": None}}, "required": ["gap", "query"]}
    return Tool(SearchAction, prompter.narrow(SearchAction, schema))


class ChoosePages(Action):
    """Name the results worth reading, best first."""

    name = "choose_pages"
    results: list[int] = Field(description="Result numbers.")


class RecordEvidence(Action):
    """Record what this page gives for the search."""

    name = "record_evidence"
    passages: list[int] = Field(description="The numbers of the passages that bear on it, best first.")
    summary: str = Field(description="One to three sentences with the names and figures that they give.")


class Extract(NamedTuple):
    summary: str
    text: str
    passages: tuple[Passage, ...] = ()


class PageReader:
    """Calls no model: it keeps the engine's order, and BM25 chooses the passages."""

    fewest_hits = 1  # to ask the engine for

    def __init__(self, session: Session, question: str) -> None:
        self._session = session
        self._question = question
        self._limits = session.model("reader").limits

    async def choose(self, search: SearchAction, hits: list[Hit], bank: MemoryBank) -> list[Hit]:
        return hits

    async def extract(self, search: SearchAction, page: Page, title: str) -> Extract:
        return excerpt(page, self._focus(search), self._limits.evidence_tokens)

    async def summarise(self, exchange: str) -> str:
        return exchange

    def _focus(self, search: SearchAction) -> str:
        return f"{self._question} {search.query}"


class ModelReader(PageReader):
    """The reader's model chooses. Where its reply is unusable, the engine's order and BM25 stand in."""

    async def choose(self, search: SearchAction, hits: list[Hit], bank: MemoryBank) -> list[Hit]:
        if len(hits) < 2 or all(bank.at(hit.url) for hit in hits):
            return hits
        prompt = self._session.render("reader/choose", question=self._question, search=search, hits=hits)
        with suppress(UnusableReply):
            chosen = await self._ask(ChoosePages, "results", len(hits), prompt, maxItems=self._limits.pages)
            return [hits[number - 1] for number in dict.fromkeys(chosen.results) if 1 <= number <= len(hits)]
        return hits

    async def extract(self, search: SearchAction, page: Page, title: str) -> Extract:
        """The model picks passages by number, so evidence is always the page's own words."""
        focus = self._focus(search)
        room = min(self._limits.page_tokens, self._session.model("reader").prompt_tokens * 3 // 4)
        passages = [one_line(passage) for passage in split_passages(best_passages(page.text, focus, room))]
        if not passages:
            return Extract("", "")
        prompt = self._session.render(
            "reader/read", question=self._question, search=search, page=page, passages=passages
        )
        try:
            record = await self._ask(RecordEvidence, "passages", len(passages), prompt)
        except UnusableReply:
            return await super().extract(search, page, title)
        text = "\n".join(passage for number, passage in enumerate(passages, 1) if number in record.passages)
        kept = best_passages(text, focus, self._limits.evidence_tokens)
        return Extract(record.summary[:_SUMMARY_CHARACTERS], kept)

    async def summarise(self, exchange: str) -> str:
        with suppress(UnusableReply):
            prompt = self._session.render("memory/episode", exchange=exchange)
            return (await say(self._session, "reader", "summarise", [user(prompt)])).text
        return exchange

    async def _ask(self, action: type[A], field: str, count: int, prompt: str, **bounds: int) -> A:
        """Ask for an action whose `field` lists numbers from 1 to `count`."""

        def check(reply: A) -> None:
            if any(not 1 <= number <= count for number in getattr(reply, field)):
                raise FormatError("parameter", f"Use numbers from 1 to {count}.", tolerated_after=REPAIRS)

        messages = [system(self._session.render("reader/system")), user(prompt)]
        narrow = {"properties": {field: {"items": {"minimum": 1, "maximum": count}, **bounds}}}
        return await ask(self._session, "reader", messages, action, narrow=narrow, check=check)


def strip_markers(text: str) -> str:
    return one_line(strip_footnotes(text))


def excerpt(page: Page, focus: str, tokens: int) -> Extract:
    summary = "".join(best_sentences(page.text, focus, 1))[:_EXCERPT_CHARACTERS]
    return Extract(summary, best_passages(page.text, focus, tokens))
