"""A capable model's report: its structure, the pass over the whole, and the calls that it takes."""

import re
from itertools import pairwise

import pytest

from leadline.eval.claims.parser import parse_report
from leadline.experiments.loopback.script import Script, section_in
from support.faults import asking_for, once, recorded
from support.methods import answer, in_turn, named, text_of

OUTLINE = [
    {"section_id": "a", "title": "The crossing", "citations": []},
    {"section_id": "b", "title": "Design", "level": 2, "goal": "Who drew it", "citations": ["ev_1", "ev_2"]},
    {"section_id": "c", "title": "Steel", "level": 7, "goal": "What holds it", "citations": ["ev_1", "ev_2"]},
    {"section_id": "d", "title": "Legacy", "goal": "What came after", "citations": ["ev_1", "ev_2"]},
]
TEXTS = {
    "answer": "Marrowby designed it [ev_1].",
    "b": "She drew it in 1950 [ev_1]. It is grey [ev_2].",
    "c": "It is grey [ev_2]. It has 9 piers [ev_1].\n\n| Part | Count |\n|---|---|\n| Piers | 9 [ev_1] |",
    "d": "She drew it in 1951 [ev_2]. That is all.",
}
CONCLUSION = "Her grey design has 9 piers [ev_1][ev_2]."


class Author(Script):
    edits, conclusion = (), CONCLUSION

    def on_write_outline(self, text, schema):
        return [
            {"title": "The Tarnwick Bridge", "outline": OUTLINE, "conclusion": "In sum", "complete": True}
        ]

    def on_write(self, text, schema):
        return [{"content": TEXTS[section_in(text)]}]

    def on_edit_report(self, text, schema):
        return [
            {"edits": [{"sentence": n, "text": new} for n, new in self.edits], "conclusion": self.conclusion}
        ]


@pytest.fixture
def author(server):
    server.script = Author()
    return server.script


def test_it_has_a_title_the_answer_nested_sections_and_a_conclusion(server, author):
    given = answer(server)
    assert given.report.startswith(
        "# The Tarnwick Bridge\n\nMarrowby designed it [1].\n\n## The crossing\n\n### "
    )
    headings = ["## The crossing", "### Design", "#### Steel", "## Legacy", "## In sum", "## References"]
    assert re.findall("^##.*", given.report, re.MULTILINE) == headings
    assert "## In sum\n\nHer grey design has 9 piers [1][2].\n" in given.report
    for request in asking_for(server, "write"):
        assert all(goal in text_of(request) for goal in ("Who drew it", "What holds it", "What came after"))
    calls = [span.name for span in named(given, "model") if span.role != "reader"]
    assert calls == ["search", "write_outline", *["write"] * 4, "edit_report"]


def test_the_edit_removes_repetition_and_contradiction(server, author):
    author.edits = [(4, ""), (6, ""), (2, "She drew it in 1950 [ev_1] or in 1951 [ev_2]."), (7, "")]
    report = answer(server).report
    assert "### Design\n\nShe drew it in 1950 [1] or in 1951 [2]. It is grey [2].\n" in report
    assert "#### Steel\n\nIt has 9 piers [1].\n" in report and "## Legacy\n\nThat is all.\n" in report
    assert "Piers" not in report


@pytest.mark.parametrize(
    "edit",
    [
        (1, ""),
        (2, "She drew it in 1950."),
        (2, "She drew it in 1950 [ev_1]. It is much loved."),
        (2, "She drew it in 1950 [ev_99]."),
        (2, "She drew it in 1951 [ev_1]."),
        (2, "She drew it with Gustav Penhallow [ev_1]."),
        (6, "There are 9 piers [ev_1]."),
        (8, "That is all, and it is much loved."),
        (99, ""),
    ],
)
def test_an_edit_that_adds_a_claim_or_breaks_the_report_is_refused(server, author, edit):
    plain = answer(server).report
    author.edits = [edit]
    given = answer(server)
    assert given.report == plain
    assert len(named(given, "step", "edit")[0].detail["refused"]) == 1


def test_a_conclusion_is_sent_back_once_and_then_loses_what_it_added(server, author):
    author.conclusion = f"It is much loved. {CONCLUSION} It cost 777 crowns [ev_1]."
    assert "## In sum\n\nHer grey design has 9 piers [1][2].\n\n" in answer(server).report
    _, again = asking_for(server, "edit_report")
    assert "777" in again["messages"][-1]["content"]


def test_a_failed_edit_keeps_the_sections(server, author):
    server.intercept = once(recorded("context_overflow"), "edit_report")
    given = answer(server)
    assert given.stop == "context" and "In sum" not in given.report
    assert len(parse_report(given.report).claims) == 8


def test_the_length_is_shared_among_the_parts(server, author):
    answer(server, "agent.report_words=800")
    requests = asking_for(server, "write") + asking_for(server, "edit_report")
    asked = [
        int(re.findall(r"in (?:at most|about) (\d+) words", text_of(request))[-1]) for request in requests
    ]
    assert len(asked) == 5 and 790 <= sum(asked) <= 800


@pytest.mark.parametrize("setting", ["agent.retrieve=always", "model.limits.section_tokens=100"])
def test_retrieve_is_called_if_asked_for_or_needed_with_one_list_of_tools(server, author, setting):
    answer(server, setting, "agent.edit=false")
    requests = asking_for(server, "retrieve") + asking_for(server, "write")
    assert len(requests) == 8 and not asking_for(server, "edit_report")
    assert all(request["tools"] == requests[0]["tools"] for request in requests)


def test_react_lists_the_same_tools_from_its_first_turn_and_may_not_stop_there(server):
    server.intercept = in_turn("search", ("terminate", {}))
    assert answer(server, "agent=react").stop == "finished"
    first, *later = asking_for(server, "search")
    assert len(later) == 2 and all(request["tools"] == first["tools"] for request in later)


def test_requests_of_one_kind_start_alike_so_that_a_cache_hits(server):
    server.script = Script(sections=3, terminates=False)
    answer(server, "agent.max_rounds=3", "agent.stop_early=false")
    for tool, own_part in [("write", "\n[ev_"), ("write_outline", "\n\nQuestion:")]:
        requests = asking_for(server, tool)
        assert len(requests) >= 3 and all(request["tools"] == requests[0]["tools"] for request in requests)
        for earlier, later in pairwise(requests):
            assert text_of(later).startswith(text_of(earlier).partition(own_part)[0])
