from support.cli import on, write_rows
from support.faults import asking_for, once
from support.methods import QUESTION, answer, in_turn, named, text_of


def search(query):
    return "search", {"gap": "more", "query": query}


def test_one_history_carries_labelled_results_of_every_tool(server, tmp_path):
    page = {"url": "kb://memo", "title": "Memo", "text": "Our firm insured the bridge for 12 million crowns."}
    memos = write_rows(tmp_path / "memos.jsonl", [page])
    server.intercept = in_turn(
        "search",
        search("Tarnwick Bridge"),
        ("calculator", {"formula": "2024 - 2019"}),
        ("calculator", {"expression": "2024 - 2019"}),
        ("knowledge_base", {"query": "insured"}),
    )
    given = answer(server, "agent=react", f"agent.knowledge_base={memos}")
    steps = ["search", "calculator", "knowledge_base", "terminate", "write"]
    assert [span.name for span in named(given, "step")] == steps
    assert [span.fault for span in named(given, "model") if span.fault] == ["parameter"]
    history = text_of(asking_for(server, "search")[-1])
    assert all(part in history for part in ("Tarnwick Bridge (high trust", "(high trust): 5", "12 million"))
    assert "2024 - 2019 = 5" in text_of(server.requests[-1])
    assert given.stop == "finished" and "kb://memo" in given.report


def test_a_second_repeat_stops_the_loop_and_keeps_the_evidence(server):
    server.intercept = in_turn("search", *(search(q) for q in ["Tarnwick", "tarnwick?", "TARNWICK", "Ennor"]))
    given = answer(server, "agent=react")
    assert [span.fault for span in named(given, "step", "search")] == [None, "loop", "loop"]
    assert len(named(given, "tool", "search")) == 1
    assert given.stop == "loop" and "tarnwick-bridge" in given.report


def test_the_step_cap_is_named_and_a_report_is_still_written(server):
    server.intercept = in_turn("search", *(search(q) for q in ["Tarnwick", "Quillbase", "Ennor"]))
    given = answer(server, "agent=react", "agent.max_steps=2")
    assert [(span.fault, span.step) for span in named(given, "note", "step_limit")] == [("loop", 2)]
    assert given.stop == "step_limit" and "[1]" in given.report


def test_a_report_in_one_pass_keeps_its_sections_and_only_real_ids(server):
    content = "Marrowby did [ev_1].\n\n## Design\n\nIt is long [ev_1][ev_99].\n\n```\n# code\n```"
    server.intercept = in_turn("write", *[("write", {"content": content})] * 4)
    report = answer(server, "agent=react").report
    assert report.startswith(
        "Marrowby did [1].\n\n## Design\n\nIt is long [1].\n\n```\n# code\n```\n\n## Ref"
    )


def test_a_missing_knowledge_base_stops_before_any_call(leadline, server):
    outcome = leadline("ask", QUESTION, *on(server, "agent=react", "agent.knowledge_base=nowhere"))
    assert (outcome.code, server.calls) == (2, 0) and "agent.knowledge_base is 'nowhere'" in outcome.err


def test_an_answer_in_prose_ends_the_loop_and_is_no_fault(server):
    server.intercept = once({"content": "Ilse Marrowby designed it."}, "terminate")
    given = answer(server, "agent=react")
    assert len(asking_for(server, "terminate")) == 1 and not any(span.fault for span in given.spans)
