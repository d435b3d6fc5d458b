"""ALCE's citation recall and precision: three citations a sentence at most, averaged by answer."""

from collections import defaultdict
from collections.abc import Iterable

from leadline.agent.common.records import Options
from leadline.eval.data.task import TaskSet
from leadline.eval.judges.base import Judge, Verdict
from leadline.eval.scoring.case import Case
from leadline.eval.scoring.citations import Urls, without
from leadline.eval.scoring.outcome import share_of
from leadline.eval.scoring.sources import NoSource
from leadline.eval.store.records import UNSCORED, Method, Tally

_MOST_CITATIONS = 3

EntailmentQuery = tuple[str, Urls]


class Alce(Options):
    def prepare(self, tasks: TaskSet, judge: Judge) -> Method:
        return Method()

    async def score(self, case: Case) -> dict[str, Tally]:
        sentences = case.report.claims
        texts = {url: await case.sources.text(url) for claim in sentences for url in claim.urls}
        absent = {
            url for url, text in texts.items() if isinstance(text, NoSource) and text.verdict != "unscored"
        }
        # A citation of no source is out of range: its sentence is not recalled, and adds none to precision.
        cited = [
            (claim.text, claim.urls[:_MOST_CITATIONS])
            for claim in sentences
            if claim.urls and not claim.dangling and absent.isdisjoint(claim.urls)
        ]
        entails = _Entailment(case, texts)
        await entails.ask(cited)
        shared = [(text, urls) for text, urls in cited if entails[text, urls] and len(urls) > 1]
        await entails.ask((text, (url,)) for text, urls in shared for url in urls)
        await entails.ask(
            (text, without(urls, url)) for text, urls in shared for url in urls if not entails[text, (url,)]
        )

        recalled = [entails[question] for question in cited] + [False] * (len(sentences) - len(cited))
        precise = [entails.is_precise(text, urls, url) for text, urls in cited for url in urls]
        if not sentences:
            return {"alce/recall": UNSCORED, "alce/precision": UNSCORED}
        return {
            "alce/recall": share_of(recalled),
            "alce/precision": share_of(precise) if precise else Tally(0),
        }


class _Entailment(dict[EntailmentQuery, bool | None]):
    """Whether sources together entail a sentence; None where the judge could not tell."""

    def __init__(self, case: Case, texts: dict[str, str | NoSource]) -> None:
        self._case = case
        self._texts = texts
        for claim in case.claims:
            for citation in claim.citations:
                if citation.alone:
                    self[claim.text, (citation.url,)] = citation.alone == "supported"

    async def ask(self, questions: Iterable[EntailmentQuery]) -> None:
        batches: defaultdict[Urls, list[str]] = defaultdict(list)
        for text, urls in dict.fromkeys(questions):
            if (text, urls) not in self:
                batches[urls].append(text)
                self[text, urls] = None
        session = self._case.session

        async def judge(urls: Urls) -> None:
            sources = [text for url in urls if isinstance(text := self._texts[url], str)]
            if len(sources) == len(urls):
                rulings = await self._case.judge.check(batches[urls], sources, session)
                for sentence, ruling in zip(batches[urls], rulings, strict=True):
                    self[sentence, urls] = ruling.supported if isinstance(ruling, Verdict) else None

        await session.each(judge, list(batches), session.services.parallel.calls)

    def is_precise(self, text: str, urls: Urls, url: str) -> bool | None:
        if not self[text, urls] or self[text, (url,)]:
            return self[text, urls]
        others = self[text, without(urls, url)]
        if others is False:
            return True
        return None if None in (others, self[text, (url,)]) else False
