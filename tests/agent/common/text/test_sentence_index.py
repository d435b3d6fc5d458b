from leadline.agent.common.text import sentence_index as module
from leadline.agent.common.text.sentence_index import (
    PASSAGE_BYTES,
    SENTENCE_BYTES,
    SentenceIndex,
    evidence_of,
)
from leadline.agent.common.text.terms import terms


def test_scraped_markdown_is_read_as_its_words():
    page = "## The **barrage**\n![Logo](a.png)\n"
    page += "It has [ten turbines](https://x.org/a_(b))[3] in the northern wall and a\nlock."
    assert SentenceIndex([page]).sentences == [
        "The barrage",
        "It has ten turbines in the northern wall and a lock.",
    ]


def test_a_claim_is_covered_from_distant_sentences_and_sources():
    filler = "\n".join(f"Menu item {number} of the site." for number in range(2_000))
    evidence = SentenceIndex(
        [f"The Norvale barrage has ten turbines.\n{filler}", f"{filler}\nIt cost nine euros."]
    )
    wanted = set(terms("The Norvale barrage has ten turbines and cost nine euros."))
    chosen = evidence.cover(wanted, 5)
    assert evidence.text(chosen) == "The Norvale barrage has ten turbines. It cost nine euros."
    assert evidence.share(wanted, chosen) == 1


def test_text_without_full_stops_is_cut_to_a_models_reach():
    evidence = SentenceIndex(["潮汐电站" * 5_000, "tidal power " * 5_000])
    assert max(len(sentence.encode()) for sentence in evidence.sentences) <= SENTENCE_BYTES
    passage = evidence.passage(evidence.cover({"潮汐", "tidal"}, 5))
    assert 0 < len(evidence.text(passage).encode()) <= PASSAGE_BYTES


def test_a_passage_brings_what_a_pronoun_points_at():
    evidence = SentenceIndex(["Ada Quill built the dam. She died in 1950."])
    assert evidence.text(evidence.passage([1])) == "Ada Quill built the dam. She died in 1950."


def test_only_recent_pages_stay_indexed(monkeypatch):
    monkeypatch.setattr(module, "CACHED_CHARACTERS", 100)
    first = evidence_of(["The first page."])
    assert evidence_of(["The first page."]) is first
    evidence_of(["Another page. " * 10])
    assert evidence_of(["The first page."]) is not first
