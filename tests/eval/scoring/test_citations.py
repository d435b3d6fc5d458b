"""Claims that cite several sources."""

import asyncio
import random
from collections import Counter

import pytest

from leadline.agent.runtime.session import Session
from leadline.agent.search.base import Page
from leadline.eval.claims.parser import parse_report
from leadline.eval.judges.base import Verdict
from leadline.eval.scoring import quotes
from leadline.eval.scoring.citations import check_claims
from leadline.eval.scoring.sources import Sources
from leadline.eval.store.records import Result


class Clauses:
    """Supports a claim if the sources hold `enough` of its clauses."""

    def __init__(self, enough=all):
        self.enough, self.pages_read = enough, 0

    async def check(self, claims, sources, session):
        self.pages_read += len(sources)
        verdicts = []
        for claim in claims:
            held = {
                clause: any(clause in text for text in sources) for clause in claim.rstrip(".").split(" and ")
            }
            label = (
                "supported"
                if self.enough(held.values())
                else "partial"
                if any(held.values())
                else "unsupported"
            )
            verdicts.append(Verdict(label=label, passage="\n".join(filter(held.get, held))))
        return verdicts


def check(report, texts, judge):
    async def look_up(url, session):
        return Page(url=url, title="Title", text=texts[int(url.rpartition("/")[2])])

    session, result = Session.detached(), Result(task_id="t", status="ok", sources_known=False)
    claims = parse_report(report, {str(n + 1): f"https://x.test/{n}" for n in range(len(texts))}).claims
    return asyncio.run(
        check_claims("Why?", result, claims, Sources(result, session, look_up), judge, session)
    )


def first(held):
    return next(iter(held))


@pytest.mark.parametrize("judge", [Clauses(), Clauses(first)], ids=["exact", "overlooks the second half"])
def test_both_sources_of_a_sentence_are_correct_each_with_its_own_span(judge):
    texts = ["# Dam\n\nIt opened in 1987, in May.", "So [it](https://x.test/a) is said: Ada Quill built it."]
    (claim,) = check("It opened in 1987 and Ada Quill built it [1][2].", texts, judge)
    assert [citation.verdict for citation in claim.citations] == ["correct", "correct"]
    marked = [
        f"Title\n\n{text}"[slice(*span)]
        for text, each in zip(texts, claim.citations, strict=True)
        for span in each.spans
    ]
    assert marked == ["It opened in 1987", "Ada Quill built it"]


def test_a_source_that_adds_nothing_to_a_sufficient_one_is_wrong():
    texts = ["It opened in 1987. Ada Quill built it.", "Ada Quill built it."]
    (claim,) = check("It opened in 1987 and Ada Quill built it [1][2].", texts, Clauses())
    assert [citation.verdict for citation in claim.citations] == ["correct", "partial"]


def test_the_idle_sources_are_those_that_leaving_out_each_in_turn_finds():
    rng, clauses = random.Random(0), ["Ants dig", "bees fly", "cats purr"]
    for _ in range(60):
        held = [{clause} for clause in clauses] + [
            set(rng.sample(clauses, rng.choice([0, 0, 1, 2]))) for _ in range(rng.randrange(5))
        ]
        rng.shuffle(held)
        markers = "".join(f"[{n + 1}]" for n in range(len(held)))
        (claim,) = check(
            f"{' and '.join(clauses)} {markers}.",
            [f"So. {'. '.join(sorted(each))}" for each in held],
            Clauses(),
        )
        idle = [len(set().union(*held[:n], *held[n + 1 :])) == 3 for n in range(len(held))]
        assert [each.verdict for each in claim.citations] == [
            "idle" if is_idle else "correct" for is_idle in idle
        ]


def test_forty_sources_are_each_indexed_once_and_read_a_few_times(monkeypatch):
    indexed, split = Counter(), quotes.split_passages
    monkeypatch.setattr(quotes, "split_passages", lambda text: indexed.update([text]) or split(text))
    texts = [f"Pier {n} stands." for n in range(100, 140)]
    report = "Pier 100 stands and Pier 139 stands " + "".join(f"[{n + 1}]" for n in range(40)) + ". "
    claims = check(report + " ".join(f"Gate {n} is uncited." for n in range(50)), texts, judge := Clauses())
    assert Counter(each.verdict for each in claims[0].citations) == {"correct": 2, "idle": 38}
    assert list(indexed.values()) == [1] * 40
    assert judge.pages_read < 40 * 20
