"""These sentences are settled by words and figures, so no entailment model is loaded."""

import pytest

from leadline.experiments.loopback.script import Script
from support.cli import write_rows
from support.methods import answer, named

PAGE = "The Tarn ferry was built in 1931. It cost 1,200.5 crowns, and has carried 3 million people."


class Saying(Script):
    def __init__(self, section):
        super().__init__(sections=1)
        self.section = section

    def on_write(self, text, schema):
        return [{"content": self.section if '"s1"' in text else "The sources do not answer this question."}]

    def on_rewrite(self, text, schema):
        return [{"sentences": []}]


@pytest.fixture
def check(server, tmp_path):
    def call(question, section):
        corpus = write_rows(
            tmp_path / "pages.jsonl", [{"url": "https://a.test/", "title": "Tarn", "text": PAGE}]
        )
        server.script = Saying(section)
        given = answer(server, "agent.self_check=true", f"search.path={corpus}", question=question)
        return given.report.partition("## Part 1\n\n")[2].partition("\n\n## ")[0].strip(), named(
            given, "note", "self_check"
        )[-1].detail

    return call


@pytest.mark.parametrize(
    ("question", "true", "false"),
    [
        (
            "Quand le bac de Tarn a-t-il été construit ?",
            "Le bac date de 1931 [ev_1]. Il a coûté 1 200,5 couronnes [ev_1]. Tarn reste actif [ev_1].",
            " Il a coulé en 1950 [ev_1].",
        ),
        (
            "Tarn 渡轮是哪一年建造的？",
            "这艘渡轮建于1931年[ev_1]。它已运送300万人[ev_1]。",
            "它于1950年沉没[ev_1]。",
        ),
    ],
    ids=["French", "Chinese"],
)
def test_a_sentence_in_another_language_than_its_evidence_is_held_to_its_figures(
    check, question, true, false
):
    section, counts = check(question, true + false)
    assert section == true.replace("ev_", "")
    assert (counts["sentences_unchecked"], counts["sentences_dropped"]) == (true.count("ev_"), 1)


def test_every_copy_of_an_unsupported_sentence_is_dropped(check):
    wrong = "Nine owls nest on its mast [ev_1]."
    section, counts = check(
        "When was the Tarn ferry built?", f"{wrong} {wrong} Read on.\n\n- {wrong}\n- Here."
    )
    assert (section, counts["sentences_dropped"]) == ("Read on.\n\n- Here.", 3)
