import csv
import json
from pathlib import Path

import pytest

from support.cli import on, rows, write_rows
from support.judging import LEXICAL, report, url, values

FACT = "The Norvale barrage has ten turbines."


@pytest.fixture
def run(leadline, server):
    """One task that the scripted agent completes, and one that it cannot."""
    tasks = [("How many turbines has the barrage?", "ten"), ("Who built the barrage?", "Ada Merrow")]
    write_rows("set/tasks.jsonl", [{"question": question, "answers": [answer]} for question, answer in tasks])
    write_rows("set/corpus.jsonl", [{"url": url(1), "title": "Norvale", "text": FACT}])
    return lambda *more: leadline("run", *on(server, "dataset=file", "dataset.path=set", "out=run", *more))


@pytest.mark.parametrize("mode", ["native", "schema"])
def test_sft_has_only_accepted_calls_of_good_tasks(leadline, server, run, mode):
    def blunder_first(request):
        return (
            None if "BLUNDER" in json.dumps(request) else {"content": '{"name": "BLUNDER", "arguments": {}}'}
        )

    server.intercept = blunder_first
    run(f"model.tool_calls={mode}", "agent.retrieve=always")
    assert leadline("export", "run", "--format", "sft", "--out", "sft.jsonl").code == 0
    text, chats = Path("sft.jsonl").read_text(), rows("sft.jsonl")
    assert not any(unwanted in text for unwanted in ("BLUNDER", "Who built", "Reply with", "Tarn Ferry"))
    sequences = set()
    for chat in chats:
        calls = [call for message in chat["messages"] for call in message.get("tool_calls", ())]
        names = tuple(call["function"]["name"] for call in calls)
        assert set(names) <= {
            tool["function"]["name"] for tool in chat["tools"] if tool["function"]["description"]
        }
        assert all(isinstance(json.loads(call["function"]["arguments"]), dict) for call in calls)
        answered = [message["tool_call_id"] for message in chat["messages"] if message["role"] == "tool"]
        assert answered + [call["id"] for call in chat["messages"][-1]["tool_calls"]] == [
            c["id"] for c in calls
        ]
        sequences.add(names)
    assert {("search", "search"), ("write_outline",), ("retrieve", "write")} <= sequences


def test_the_pages_read_serve_as_a_corpus(leadline, run):
    run()
    leadline("export", "run", "--format", "corpus", "--out", "new/corpus.jsonl")
    leadline("export", "run", "--format", "drb", "--out", "drb.jsonl")
    assert [row["id"] for row in rows("drb.jsonl")] == [1, 2]
    again = leadline("score", "drb.jsonl", "--json", *LEXICAL, "search.path=new/corpus.jsonl")
    assert values(again)["citation_accuracy"] == 1


def test_drb_has_the_benchmarks_ids_and_exact_prompts(leadline):
    queries = [{"id": 52, "prompt": "Why\xa0so? "}, {"id": 7, "prompt": "How?"}]
    write_rows("query.jsonl", queries)
    write_rows("in.jsonl", [{"id": 52, "output": "Red [0].", "ctxs": [{"url": url(1), "text": "Red."}]}])
    leadline("score", "in.jsonl", *LEXICAL, "dataset=drb", "dataset.path=.", "out=run")
    outcome = leadline("export", "run", "--format", "drb", "--out", "drb.jsonl")
    article = f"Red [0].\n\n## References\n\n[0] {url(1)}"
    assert rows("drb.jsonl") == [queries[0] | {"article": article}, queries[1] | {"article": ""}]
    assert "for 1 task with no report" in outcome.err


def test_no_csv_cell_is_a_formula(leadline):
    risky = ["=1+1", "+1", "-1", "@SUM(A1)", "＝1", "\x1b=1"]
    write_rows("in.jsonl", [report(f"{text} 涡轮机", id=text, prompt=f'{text},"x"') for text in risky])
    leadline("score", "in.jsonl", *LEXICAL, "out=run")
    assert leadline("export", "run", "--format", "csv", "--out", "t.csv", "--json").json["rows"] == 6
    with Path("t.csv").open(encoding="utf-8-sig", newline="") as file:
        table = list(csv.DictReader(file))
    assert all(row[column].startswith("'") for row in table for column in ("task_id", "question", "report"))
    assert (table[0]["report"], table[0]["citation_accuracy"]) == ("'=1+1 涡轮机", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["csv", "--out", "run/../run/results.jsonl"], "own file"),
        (["csv", "--out", "link"], "own file"),
        (["csv", "--out", "run"], "not a plain file"),
        (["drb", "--out", "x", "--repeat", "1"], "repeats 0 to 0"),
        (["sft", "--out", "x"], "no model calls"),
    ],
)
def test_refusals(leadline, arguments, message):
    leadline("score", write_rows("in.jsonl", [report(f"{FACT} [1]", FACT)]), *LEXICAL, "out=run")
    Path("link").symlink_to("run/journal.sqlite")
    outcome = leadline("export", "run", "--format", *arguments)
    assert (outcome.code, Path("x").exists()) == (2, False)
    assert message in outcome.err
