"""A reader for a model too small to choose pages and passages."""

from itertools import accumulate

from leadline.agent.common.text.passages import best_sentences, top_passages
from leadline.agent.common.text.terms import estimate_tokens
from leadline.agent.evidence.bank import MemoryBank
from leadline.agent.evidence.pages import Extract, PageReader, SearchAction, strip_markers
from leadline.agent.evidence.small.relevance import (
    HITS_RANKED,
    OFF_THE_SUBJECT,
    PASSAGES_RANKED,
    rerank_hits,
    score_passages,
)
from leadline.agent.search.base import Hit, Page

_SUMMARY_CHARACTERS = 160  # a small planner reads slowly, and is shown every summary


class RerankingReader(PageReader):
    """A cross-encoder reorders what the engine and BM25 chose."""

    fewest_hits = HITS_RANKED

    async def choose(self, search: SearchAction, hits: list[Hit], bank: MemoryBank) -> list[Hit]:
        return (
            await rerank_hits(self._session, search.query, hits) if len(hits) > self._limits.pages else hits
        )

    async def extract(self, search: SearchAction, page: Page, title: str) -> Extract:
        focus = self._focus(search)
        candidates = list(dict.fromkeys(map(strip_markers, top_passages(page.text, focus, PASSAGES_RANKED))))
        ranked = await score_passages(self._session, self._question, title, candidates)
        if not (relevant := [passage for passage in ranked if passage.relevance > OFF_THE_SUBJECT]):
            return Extract("", "")
        sizes = accumulate(estimate_tokens(passage.text) for passage in relevant)
        kept = relevant[: max(sum(size <= self._limits.evidence_tokens for size in sizes), 1)]
        summary = "".join(best_sentences(kept[0].text, focus, 1))[:_SUMMARY_CHARACTERS]
        return Extract(summary, " ".join(passage.text for passage in kept), tuple(kept))
