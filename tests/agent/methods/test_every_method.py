import pytest

from leadline.eval.claims.parser import parse_report
from support.cli import on, rows, write_rows
from support.methods import SMALL, answer, text_of

AGENTS = ["webweaver", "react", "rewoo", "todo", "closed_book"]


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("size", [[], SMALL], ids=["large", "small"])
def test_a_run_cites_only_what_it_read_and_replays(leadline, server, agent, size):
    common = on(server, f"agent={agent}", "dataset.limit=2", *size)
    assert leadline("run", *common, "out=first", "--json").json["tasks"]["ok"] == 2
    calls = server.calls
    assert leadline("run", *common, "out=again", "replay=first", "parallel.calls=1").code == 0
    assert server.calls == calls
    for row, replayed in zip(rows("first/results.jsonl"), rows("again/results.jsonl"), strict=True):
        report = parse_report(row["report"])
        cited = {url for claim in report.claims for url in claim.urls}
        assert row["report"] == replayed["report"]
        assert not row["report"].startswith("#") and not report.dangling_markers
        assert cited <= set(row["sources"]) and bool(cited) == (agent != "closed_book")


@pytest.mark.parametrize("agent", AGENTS[:-1])
@pytest.mark.parametrize("tools", ["[]", "[read]"])
def test_with_tools_failing_it_names_its_stop_and_invents_no_source(server, agent, tools):
    server.script.terminates = False
    given = answer(server, f"agent={agent}", "faults.fail_rate=1", f"faults.tools={tools}")
    assert (given.stop, given.report) == ("no_evidence", "No evidence was found to answer this question.\n")
    assert any(span.injected for span in given.spans)


def test_closed_book_keeps_its_words_and_cites_none_of_the_sources_it_made_up(server):
    made_up = (
        "# Report\n\nMarrowby did [1].\n\n## Design\n\nSee https://x.test/a now.\n\n## Sources\n[1] x.test"
    )
    server.intercept = lambda request: {"content": made_up}
    report = answer(server, "agent=closed_book").report
    assert report.startswith("# Report\n\nMarrowby did `[1]`.\n\n## Design\n\nSee `https://x.test/a` now.\n")
    parsed = parse_report(report)
    assert not (parsed.listed_urls or any(claim.urls or claim.dangling for claim in parsed.claims))


@pytest.mark.parametrize("agent", ["webweaver", "rewoo", "todo", "closed_book"])
def test_earlier_questions_reach_an_agent_without_memory(leadline, server, agent):
    write_rows("tasks.jsonl", [{"question": "How long is it?", "turns": ["Who built Tarnwick Bridge?"]}])
    write_rows(
        "pages.jsonl", [{"url": "https://a.test/", "title": "Bridge", "text": "It is 900 metres long."}]
    )
    files = ["dataset=file", "dataset.path=tasks.jsonl", "search.path=pages.jsonl"]
    assert leadline("run", *on(server, f"agent={agent}", *files)).code == 0
    assert all("Who built Tarnwick Bridge?" in text_of(server.requests[at]) for at in (0, -1))
