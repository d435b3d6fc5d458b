"""Feedback logs, as applications and spreadsheets export them."""

import csv
from pathlib import Path

import openpyxl
import pytest

from support.cli import on, rows, save, write_rows

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture
def mine(leadline):
    def call(log, *arguments):
        with Path("log.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, dict.fromkeys(name for row in log for name in row))
            writer.writeheader()
            writer.writerows(log)
        outcome = leadline("mine", "log.csv", "--out", "set", "--json", *arguments)
        outcome.err = " ".join(outcome.err.split())
        return outcome

    return call


def rated(column, ratings):
    return [{"query": f"Why {each}?", "response": "So.", column: each} for each in ratings.split("|")]


def test_only_what_was_rated_down_is_taken_and_nothing_of_its_user(mine):
    log = [
        {"uid": f"user{n}", "Name": f"Name{n}", "email": f"user{n}@example.org", "ip": "192.0.2.1"}
        | {
            "query": f"Why {n}?",
            "response": f"So, user{n}@example.org.",
            "rating": "down" if n < 10 else "up",
        }
        | {"comment": f"Too old. Write to user{n}@example.org"}
        for n in range(30)
    ]
    outcome = mine(log)
    assert (outcome.json["total"], outcome.json["not_bad"]) == (10, 20)
    assert "left out (see --keep): 'Name', 'email', 'ip'" in outcome.err
    written = "".join(path.read_text() for path in Path("set").iterdir())
    assert [text for text in ("user", "Name", "@", "192.0") if text in written] == []
    assert rows("set/tasks.jsonl")[0]["rubric"][0].endswith(": Too old. Write to ***")


@pytest.mark.parametrize(
    ("column", "bad", "others", "arguments"),
    [
        ("rating", "down|Thumbs Down|THUMBS_DOWN|👎🏽|:-1:|negative|差评", "up|👍|+1|neutral||N/A|-", ""),
        ("Rating", "1|2.0", "3|4|5|", ""),
        ("stars", "1|2", "3", ""),
        ("rating", "1/5|2 stars|★★☆☆☆|4 out of 10", "3/5|⭐⭐⭐⭐|9/10", ""),
        ("rating", "0", "1", ""),
        ("vote", "-1", "0|1", ""),
        ("Was helpful?", "No|FALSE", "Yes|TRUE", ""),
        ("feedback", "dislike", "like|", ""),
        ("user_feedback", "False", "True", ""),
        ("feedback.score", "0", "1", ""),
        ("score", "0.2|0,4", "0.5|1", "--bad <0.5"),
        ("rating", "0|6", "7|10", "--bad <=6"),
        ("thumbs_down", "true", "false", "--bad true"),
        ("Note", "5|6", "1|2", "--rating note --bad 5,6"),
        ("is_correct", "no", "yes", "--rating is_correct"),
    ],
)
def test_ratings_are_read_in_their_usual_spellings(mine, column, bad, others, arguments):
    outcome = mine(rated(column, f"{bad}|{others}"), *arguments.split())
    assert outcome.code == 0, outcome.err
    assert {task["question"] for task in outcome.json["added"]} == {f"Why {each}?" for each in bad.split("|")}
    assert outcome.json["not_bad"] + outcome.json["unrated"] == len(others.split("|"))


@pytest.mark.parametrize(
    ("log", "message"),
    [
        *(
            (rated("rating", each), "more than one scale")
            for each in ("1|2", "1|2|3", "2|4", "1", "0", "0|3|5")
        ),
        *((rated("rating", each), "more than one scale") for each in ("2|9", "0.2|0.9", "7 stars")),
        (rated("stars", "0|1"), "more than one scale"),
        (rated("rating", "up|meh"), "'meh' is not known"),
        (rated("thumbs_down", "0|1"), "the high ones may be the bad ones"),
        (rated("rating", "|"), "does not say which rows failed"),
        (rated("feedback", "Too long|Loved it"), "--bad all"),
        ([{"query": "Why?", "response": "So.", "type": "chat", "step": 1}], "does not say which rows failed"),
        ([{"question": "Why?", "answer": "So."}], "does not say which rows failed"),
        ([{"question": "Why?", "expected": "So.", "passed": "true"}], "does not say which rows failed"),
        ([{"query": "Why?", "thumbs_up": 1, "thumbs_down": 0}], "Choose with --rating"),
    ],
)
def test_an_ambiguous_log_gets_a_message_and_no_guess(mine, log, message):
    outcome = mine(log)
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err
    assert not Path("set").exists()


def test_a_rated_answer_is_no_gold_and_its_sources_are_none(mine):
    cited = [{"url": "https://example.org/a", "content": "Bo built it."}]
    row = {
        "question": "Who?",
        "answer": "Bo",
        "sources": cited,
        "type": "chat",
        "rating": "down",
        "app": "web",
    }
    mine([row | {"expected": "Ada Quill"}], "--keep", "app")
    (task,) = rows("set/tasks.jsonl")
    assert task.keys() == {"id", "question", "answers", "failure", "_app"}
    assert (task["answers"], task["failure"]["actual"]) == (["Ada Quill"], "Bo")
    assert rows("set/corpus.jsonl") == [{"url": "https://example.org/a", "text": "Bo built it."}]


def test_a_chat_with_nested_feedback_is_read(leadline):
    chat = [
        {"role": role, "content": text} for role, text in zip(["user", "assistant"] * 2, "ABCD", strict=True)
    ]
    feedback = {"type": "thumbs", "score": "👎", "text": "Too short", "by": "Ann"}
    write_rows(
        "log.jsonl", [{"messages": chat, "feedback": feedback}, {"messages": chat[:2], "feedback": None}]
    )
    assert leadline("mine", "log.jsonl", "--out", "set", "--json").json["unrated"] == 1
    (task,) = rows("set/tasks.jsonl")
    assert (task["turns"], task["question"], task["failure"]["actual"]) == (["A"], "C", "D")
    assert task["rubric"][0].endswith("Too short") and "Ann" not in str(task)


def test_complaints_of_one_question_add_up_and_a_bad_row_stops_no_other(mine):
    log = [
        {"query": query, "rating": "down", "comment": comment}
        for query, comment in [("Why?", "Too old"), ("", "Empty"), ("why", "No source"), ("Why?", "wrong")]
    ]
    assert "log.csv, row 3: the question is empty" in mine(log).err
    (task,) = rows("set/tasks.jsonl")
    assert [item.rpartition(": ")[2] for item in task["rubric"]] == ["Too old", "No source"]


def test_an_address_that_may_matter_stays_and_is_named(mine):
    outcome = mine([{"id": "t", "query": "Whom to ask?", "rating": "down", "comment": "Not old@example.org"}])
    assert "e-mail address (read them before you share the set): 't'" in outcome.err


def test_later_passages_of_a_stored_page_are_kept(mine):
    def log(query, *texts):
        found = [{"page_content": text, "metadata": {"source": "docs/dam.md"}} for text in texts]
        return [{"query": query, "rating": "down", "contexts": found}]

    mine(log("Who?", "Ada built it.", "It is red."))
    mine(log("When?", "It is red.", "It opened in 1987."))
    first, second = rows("set/corpus.jsonl")
    assert first == {"url": "corpus:///docs/dam.md", "text": "Ada built it.\n\nIt is red."}
    assert (second["url"].partition("?")[0], second["text"]) == (first["url"], "It opened in 1987.")


def test_a_failure_with_no_criterion_is_named_and_unscored_until_it_has_one(mine, leadline, server):
    row = {"id": "t", "query": "Who built the dam?", "rating": "down"}
    outcome = mine([row | {"contexts": ["The dam was built by Ada Quill in 1987."]}])
    assert outcome.json["unscored"] == ["t"] and "or a rubric: 't'" in outcome.err
    settings = on(server, "dataset=file", "dataset.path=set", "agent.max_rounds=1")
    assert "or a rubric: 't'" in " ".join(leadline("run", *settings, "out=a").out.split())
    (score,) = rows("a/scores.jsonl")
    assert (score["metrics"]["task_completion"], score["metrics"]["citation_recall"][0] > 0) == (
        [0, 0, 1],
        True,
    )
    verdict = leadline("gate", "a", "a", "--json")
    assert verdict.code == 2 and "a mined failure needs a criterion" in verdict.out

    write_rows("set/tasks.jsonl", [rows("set/tasks.jsonl")[0] | {"answers": ["Ada Quill"]}])
    assert leadline("run", *settings, "out=b", "--json").json["metrics"]["task_completion"]["value"] == 1


def test_a_teams_own_log_keeps_its_meaning_when_every_row_is_said_to_fail(leadline):
    save("log.csv", "task,expected,sources,priority,comment\nWho?,Ada,https://example.org/a,1,Seen twice\n")
    leadline("mine", "log.csv", "--out", "set", "--bad", "all")
    (task,) = rows("set/tasks.jsonl")
    assert (task["sources"], task["_comment"], "rubric" in task) == (
        ["https://example.org/a"],
        "Seen twice",
        False,
    )


def test_a_spreadsheets_error_is_no_comment(leadline):
    book = openpyxl.Workbook()
    for cells in (["query", "stars", "comment"], ["Why?", 1, "#NAME?"], ["How?", 5]):
        book.active.append(cells)
    book.save("log.xlsx")
    (task,) = leadline("mine", "log.xlsx", "--out", "set", "--json").json["added"]
    assert (task["question"], task["rubric"]) == ("Why?", [])
