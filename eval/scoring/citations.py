"""Judges each claim against the sources that it cites, by ALCE's rule with no cap on their number."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from leadline.agent.common.text.terms import words
from leadline.agent.runtime.session import Session
from leadline.eval.claims.parser import Claim, ParsedReport
from leadline.eval.claims.urls import url_key
from leadline.eval.judges.base import Judge, JudgeFailure, Ruling, Verdict
from leadline.eval.scoring.quotes import is_quoted
from leadline.eval.scoring.sources import NoSource, Sources
from leadline.eval.store.records import CheckedClaim, CitationCheck, Result

Urls = tuple[str, ...]


def distinct_claims(report: ParsedReport) -> list[Claim]:
    """A repeated claim counts once, with every source that any of its copies cites."""
    merged: dict[tuple[str, ...], Claim] = {}
    spellings: dict[str, str] = {}
    for claim in report.claims:
        if claim.abstention:
            continue
        first = merged.get(key := tuple(words(claim.text)), claim)
        urls = (spellings.setdefault(url_key(url), url) for url in (*first.urls, *claim.urls))
        dangling = dict.fromkeys((*first.dangling, *claim.dangling))
        merged[key] = replace(first, urls=tuple(dict.fromkeys(urls)), dangling=tuple(dangling))
    return list(merged.values())


async def check_claims(
    result: Result, report: ParsedReport, sources: Sources, judge: Judge, session: Session
) -> list[CheckedClaim]:
    claims = distinct_claims(report)
    cited = list(dict.fromkeys(url for claim in claims for url in claim.urls))
    texts = await session.each(sources.text, cited, session.services.parallel.calls)
    checker = CitationChecker(dict(zip(cited, texts, strict=True)), judge, session)

    await checker.check((claim, (url,)) for claim in claims for url in checker.readable(claim))
    await checker.check((claim, checker.readable(claim)) for claim in claims if checker.needs_all(claim))
    await checker.check(
        (claim, without(checker.readable(claim), url))
        for claim in claims
        if checker.needs_all(claim) and _supports(checker.ruling(claim, checker.readable(claim)))
        for url in checker.readable(claim)
    )
    return [checker.conclude(claim, result) for claim in claims]


class CitationChecker:
    def __init__(self, texts: dict[str, str | NoSource], judge: Judge, session: Session) -> None:
        self._texts = {url: text for url, text in texts.items() if isinstance(text, str)}
        self._missing = {url: text for url, text in texts.items() if isinstance(text, NoSource)}
        self._judge = judge
        self._session = session
        self._rulings: dict[tuple[str, Urls], Ruling] = {}

    def readable(self, claim: Claim) -> Urls:
        return tuple(url for url in claim.urls if url in self._texts)

    def ruling(self, claim: Claim, urls: Urls) -> Ruling:
        return self._rulings[claim.text, urls]

    def needs_all(self, claim: Claim) -> bool:
        urls = self.readable(claim)
        return len(urls) > 1 and not any(_supports(self.ruling(claim, (url,))) for url in urls)

    async def check(self, questions: Iterable[tuple[Claim, Urls]]) -> None:
        """Ask the judge once for each set of sources, with all the claims that rest on it."""
        batches: defaultdict[Urls, list[str]] = defaultdict(list)
        for claim, urls in questions:
            if (claim.text, urls) not in self._rulings:
                batches[urls].append(claim.text)

        async def judge(urls: Urls) -> None:
            rulings = await self._judge.check(
                batches[urls], [self._texts[url] for url in urls], self._session
            )
            self._rulings.update(zip([(text, urls) for text in batches[urls]], rulings, strict=True))

        await self._session.each(judge, list(batches), self._session.services.parallel.calls)

    def conclude(self, claim: Claim, result: Result) -> CheckedClaim:
        readable = self.readable(claim)
        alone = [self.ruling(claim, (url,)) for url in readable]
        together = self.ruling(claim, readable) if self.needs_all(claim) else None
        rulings = [*alone, *([together] if together else [])]
        missing = [self._missing[url] for url in claim.urls if url in self._missing]
        # What could not be judged might have supported the claim, alone or with the rest.
        doubts = [ruling.reason for ruling in rulings if isinstance(ruling, JudgeFailure)]
        doubts += [source.reason for source in missing if source.verdict == "unscored"]
        best = max((ruling for ruling in rulings if isinstance(ruling, Verdict)), key=_strength, default=None)

        fields: dict[str, str]
        if best and (best.supported or not doubts):
            fields = {"verdict": best.label, "passage": best.passage, "reason": best.reason}
        elif doubts:
            fields = {"verdict": "unscored", "reason": doubts[0]}
        elif missing or claim.dangling:
            fields = {
                "verdict": "unsupported",
                "reason": missing[0].reason if missing else "Its marker leads to no URL.",
            }
        else:
            fields = {"verdict": "uncited"}
        labels = {url: r.label for url, r in zip(readable, alone, strict=True) if isinstance(r, Verdict)}
        in_doubt = fields["verdict"] == "unscored"
        # An uncited claim can be copied too, from any source that the report cites.
        texts = [self._texts[url] for url in readable] if claim.urls else list(self._texts.values())
        return CheckedClaim.model_validate(
            {
                "task_id": result.task_id,
                "repeat": result.repeat,
                "text": claim.text,
                "urls": claim.urls,
                "citations": [
                    self._citation(claim, url, together, in_doubt).model_copy(
                        update={"alone": labels.get(url)}
                    )
                    for url in claim.urls
                ],
                "dangling": claim.dangling,
                "quoted": is_quoted(claim.text, texts) if texts else None,
                "start": claim.start,
                "end": claim.end,
                **fields,
            }
        )

    def _citation(self, claim: Claim, url: str, together: Ruling | None, in_doubt: bool) -> CitationCheck:
        if source := self._missing.get(url):
            return CitationCheck(url=url, verdict=source.verdict, reason=source.reason)
        alone = self.ruling(claim, (url,))
        if isinstance(alone, JudgeFailure):
            return CitationCheck(url=url, verdict="unscored", reason=alone.reason)
        if alone.supported:
            return CitationCheck(url=url, verdict="correct", passage=alone.passage, reason=alone.reason)
        if together and _supports(together):
            others = self.ruling(claim, without(self.readable(claim), url))
            if isinstance(others, JudgeFailure):
                return CitationCheck(url=url, verdict="unscored", reason=others.reason)
            if others.supported:
                return CitationCheck(url=url, verdict="idle", reason="The other sources suffice without it.")
            return CitationCheck(
                url=url, verdict="correct", passage=alone.passage, reason="It supports a part."
            )
        if in_doubt:
            reason = "It is not enough alone, and could not be judged with the claim's other sources."
            return CitationCheck(url=url, verdict="unscored", passage=alone.passage, reason=reason)
        verdict = "partial" if alone.label == "partial" else "unsupported"
        return CitationCheck(url=url, verdict=verdict, passage=alone.passage, reason=alone.reason)


def _supports(ruling: Ruling) -> bool:
    return isinstance(ruling, Verdict) and ruling.supported


def _strength(verdict: Verdict) -> tuple[bool, bool, float]:
    return verdict.supported, verdict.label == "partial", verdict.score or 0.0


def without(urls: Sequence[str], url: str) -> Urls:
    return tuple(other for other in urls if other != url)
