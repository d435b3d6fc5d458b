from pathlib import Path

import pytest

from support.cli import on, write_rows
from support.faults import REPLIES, once, recorded
from support.methods import answer, named, text_of


@pytest.mark.parametrize("name", ["think_tags_before_json", "json_inside_prose", "cap_ignored"])
def test_recorded_plans_are_read_at_the_first_try(server, name):
    server.intercept = once(recorded(name), "plan_tasks")
    given, expected = answer(server, "agent=todo"), REPLIES[name]["expected"]
    tasks = [{"id": number, **task} for number, task in enumerate(expected["tasks"], 1)]
    assert named(given, "note", "plan")[0].detail["data"] == tasks
    assert [span.tokens for span in named(given, "model", "plan_tasks")] == [expected["tokens"]]
    assert len(named(given, "tool", "search")) == len(tasks)
    assert bool(named(given, "note", "cut")) == (name == "cap_ignored")


def test_summaries_reach_the_report_writer_and_progress_is_announced(server):
    given = answer(server, "agent=todo")
    summaries = [span.detail["text"] for span in named(given, "step", "summarise")]
    assert len(summaries) == 3 and all(text in text_of(server.requests[-1]) for text in summaries)
    stages = [span.detail for span in named(given, "note", "stage")]
    assert (stages[0]["stage"], stages[-1]["stage"]) == ("planning", "reporting")
    assert sorted((stage["done"], stage["total"]) for stage in stages[1:-1]) == [(n, 3) for n in range(4)]
    assert [span.detail["task_id"] for span in named(given, "note", "task_summary")] == [1, 2, 3]


def test_notes_are_cited_markdown_and_stay_in_the_run_folder(leadline, server):
    ids = ["../../out", "..\\..\\out", "灯塔" * 60]
    write_rows("set/tasks.jsonl", [{"id": key, "question": "How tall is the tower?"} for key in ids])
    write_rows(
        "set/corpus.jsonl", [{"url": "https://a.test/", "text": "The tower is 38 metres tall in all."}]
    )
    assert (
        leadline("run", *on(server, "agent=todo", "dataset=file", "dataset.path=set", "out=a/run")).code == 0
    )
    notes = list(Path().rglob("task-1.md"))
    assert len(notes) == 3 and all(note.parents[2] == Path("a/run/notes") for note in notes)
    assert "38 metres tall in all [1]" in notes[0].read_text() and "https://a.test/" in notes[0].read_text()
    assert notes[0].with_name("plan.md").read_text().startswith("# How tall is the tower?")
