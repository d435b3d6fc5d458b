"""Judges each claim against the sources that it cites, by ALCE's rule with no cap on their number."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from leadline.agent.common.text.exact import names
from leadline.agent.common.text.language import language_of
from leadline.agent.common.text.terms import terms, words
from leadline.agent.runtime.session import Session
from leadline.agent.search.base import Page
from leadline.eval.claims.parser import Claim, ParsedReport
from leadline.eval.claims.urls import url_key
from leadline.eval.judges.base import ClaimInContext, Judge, JudgeFailure, Ruling, Verdict, describe_rulings
from leadline.eval.judges.spans import SourceText, TextSpan
from leadline.eval.scoring.quotes import CopyFinder
from leadline.eval.scoring.sources import NoSource, Sources, with_title
from leadline.eval.store.records import CheckedClaim, CitationCheck, Result

Urls = tuple[str, ...]


def distinct_claims(report: ParsedReport, abstentions: Sequence[TextSpan] = ()) -> list[Claim]:
    """A repeated claim counts once, with every source that any of its copies cites.

    `abstentions` are where the judge read that the report declines to answer. What cites is always judged.
    """
    merged: dict[tuple[str, ...], Claim] = {}
    spellings: dict[str, str] = {}
    for claim in report.claims:
        declines = any(claim.start < end and start < claim.end for start, end in abstentions)
        if claim.abstention or (declines and not claim.urls and not claim.dangling):
            continue
        first = merged.get(key := tuple(words(claim.text)), claim)
        urls = (spellings.setdefault(url_key(url), url) for url in (*first.urls, *claim.urls))
        dangling = dict.fromkeys((*first.dangling, *claim.dangling))
        merged[key] = replace(first, urls=tuple(dict.fromkeys(urls)), dangling=tuple(dangling))
    return list(merged.values())


async def check_claims(
    question: str, result: Result, claims: Sequence[Claim], sources: Sources, judge: Judge, session: Session
) -> list[CheckedClaim]:
    cited = list(dict.fromkeys(url for claim in claims for url in claim.urls))
    pages = await session.each(sources.page, cited, session.services.parallel.calls)
    checker = CitationChecker(question, dict(zip(cited, pages, strict=True)), judge, session)

    await checker.check((claim, (url,)) for claim in claims for url in checker.readable(claim))
    await checker.check((claim, checker.readable(claim)) for claim in claims if checker.needs_all(claim))
    await checker.find_idle(claims)
    return [checker.conclude(claim, result) for claim in claims]


class CitationChecker:
    def __init__(
        self, question: str, pages: dict[str, Page | NoSource], judge: Judge, session: Session
    ) -> None:
        found = {url: page for url, page in pages.items() if isinstance(page, Page)}
        self._texts = {url: with_title(page) for url, page in found.items()}
        self._raw = {url: SourceText(text) for url, text in self._texts.items()}
        self._missing = {url: page for url, page in pages.items() if isinstance(page, NoSource)}
        self._copies = CopyFinder(self._texts)
        self._terms = cache(lambda url: frozenset(terms(self._texts[url])))
        self._question, self._judge, self._session = question, judge, session
        self._rulings: dict[tuple[str, Urls], Ruling] = {}
        self._without: dict[tuple[str, str], Ruling] = {}  # on a claim, from sources other than this one

    def readable(self, claim: Claim) -> Urls:
        return tuple(url for url in claim.urls if url in self._texts)

    def ruling(self, claim: Claim, urls: Urls) -> Ruling:
        return self._rulings[claim.text, urls]

    def needs_all(self, claim: Claim) -> bool:
        urls = self.readable(claim)
        return len(urls) > 1 and (
            not self._sufficient(claim) or any(self._fills_gap(claim, url) for url in urls)
        )

    def _sufficient(self, claim: Claim) -> list[str]:
        return [url for url in self.readable(claim) if _supports(self.ruling(claim, (url,)))]

    def _fills_gap(self, claim: Claim, url: str) -> bool:
        """Whether this source bears on a part that the sources which were passed alone have no word of.

        A judge that overlooks half of a sentence must not cost the source of that half its credit.
        """
        alone = self.ruling(claim, (url,))
        if not isinstance(alone, Verdict) or alone.supported or not alone.passage:
            return False
        gap = set(terms(claim.text)) & set(terms(alone.passage))
        for other in self._sufficient(claim):
            gap -= self._terms(other)
        is_exact = any(term[0].isdigit() or term in names(claim.text) for term in gap)
        return is_exact or len(gap) >= (4 if language_of(claim.text) == "zh" else 2)

    async def check(self, questions: Iterable[tuple[Claim, Urls]]) -> None:
        """Ask the judge once for each set of sources, with all the claims that rest on it."""
        batches: defaultdict[Urls, list[str]] = defaultdict(list)
        for claim, urls in questions:
            if (claim.text, urls) not in self._rulings:
                batches[urls].append(
                    ClaimInContext(claim.text, replace(claim.context, question=self._question))
                )

        async def judge(urls: Urls) -> None:
            with self._session.step("check_claims", "judge", url=" + ".join(urls)) as step:
                texts = [self._texts[url] for url in urls]
                rulings = await self._judge.check(batches[urls], texts, self._session)
                step.detail["verdicts"] = describe_rulings(batches[urls], rulings)
            self._rulings.update(zip([(text, urls) for text in batches[urls]], rulings, strict=True))

        await self._session.each(judge, list(batches), self._session.services.parallel.calls)

    async def find_idle(self, claims: Sequence[Claim]) -> None:
        """Leave out half of the sources at a time: leaving out each of 40 would have the judge read 1,560."""
        needed = [
            (claim, self.readable(claim))
            for claim in claims
            if not self._sufficient(claim)
            and _supports(self._rulings.get((claim.text, self.readable(claim))))
        ]
        while needed:
            halves = [
                (claim, half, tuple(url for url in self.readable(claim) if url not in half))
                for claim, urls in needed
                for half in (urls[: len(urls) // 2], urls[len(urls) // 2 :])
            ]
            await self.check((claim, rest) for claim, _, rest in halves)
            needed = []
            for claim, half, rest in halves:
                if _supports(ruling := self.ruling(claim, rest)) or len(half) == 1:
                    self._without |= {(claim.text, url): ruling for url in half}
                else:
                    needed.append((claim, half))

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
        in_doubt = fields["verdict"] == "unscored"
        # An uncited claim can be copied too, from any source that the report cites.
        has_text = bool(readable if claim.urls else self._texts)
        return CheckedClaim.model_validate(
            {
                "task_id": result.task_id,
                "repeat": result.repeat,
                "text": claim.text,
                "urls": claim.urls,
                "citations": [self._citation(claim, url, together, in_doubt) for url in claim.urls],
                "dangling": claim.dangling,
                "quoted": self._copies.is_quoted(claim.text, readable) if has_text else None,
                "start": claim.start,
                "end": claim.end,
                "heading": claim.context.heading,
                "before": claim.context.before,
                **fields,
            }
        )

    def _citation(self, claim: Claim, url: str, together: Ruling | None, in_doubt: bool) -> CitationCheck:
        if source := self._missing.get(url):
            return CitationCheck(url=url, verdict=source.verdict, reason=source.reason)
        alone = self.ruling(claim, (url,))
        if isinstance(alone, JudgeFailure):
            return CitationCheck(url=url, verdict="unscored", reason=alone.reason)
        page, others = self._raw[url], self._without.get((claim.text, url))
        fields: dict[str, object] = {"passage": alone.passage, "reason": alone.reason, "alone": alone.label}
        spans = page.locate(alone.passage)
        if alone.supported:
            fields["verdict"] = "correct"
        elif isinstance(others, JudgeFailure):
            fields |= {"verdict": "unscored", "reason": others.reason}
        elif _supports(others):
            fields |= {"verdict": "idle", "reason": "The other sources suffice without it."}
        elif isinstance(together, Verdict) and together.supported and (others or self._fills_gap(claim, url)):
            fields |= {"verdict": "correct", "reason": "It supports a part, and the other sources the rest."}
            if part := page.locate(together.passage):
                spans, fields["passage"] = part, " … ".join(page.read(*span) for span in part)
        elif in_doubt:
            reason = "It is not enough alone, and could not be judged with the claim's other sources."
            fields |= {"verdict": "unscored", "reason": reason}
        else:
            fields["verdict"] = alone.label
        return CitationCheck.model_validate({"url": url, "spans": spans, **fields})


def _supports(ruling: Ruling | None) -> bool:
    return isinstance(ruling, Verdict) and ruling.supported


def _strength(verdict: Verdict) -> tuple[bool, bool, float]:
    return verdict.supported, verdict.label == "partial", verdict.score or 0.0


def without(urls: Sequence[str], url: str) -> Urls:
    return tuple(other for other in urls if other != url)
