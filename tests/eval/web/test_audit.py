import re

from support.cli import write_rows
from support.judging import LEXICAL, report
from support.web_app import serving


def test_the_audit_marks_every_passage_and_shows_each_criterion(leadline):
    page = "The [dam](https://x.test/a) opened in 1987.[4]\n\nVisitors come daily.\n\n**Ada Quill** built the gates."
    task = {
        "id": "t",
        "question": "When?",
        "answers": ["1987"],
        "key_points": ["<b>Fish</b> pass."],
        "rubric": ["Is brief."],
    }
    write_rows("tasks.jsonl", [task])
    write_rows(
        "in.jsonl", [report("The dam opened in 1987 and Ada Quill built the gates [1].", page, id="t")]
    )
    assert (
        leadline("score", "in.jsonl", *LEXICAL, "dataset=file", "dataset.path=tasks.jsonl", "out=run").code
        == 0
    )
    with serving("--runs", ".", "judge=lexical") as app:
        audit = app.get("/runs/run/report", params={"task": "t"}).text
    assert re.findall(r'data-criterion="(\w+)" data-verdict="(\w+)"', audit) == [
        ("answer", "met"),
        ("key_point", "unmet"),
        ("rubric", "unscored"),
    ]
    assert re.findall("<mark>(.*?)</mark>", audit) == [
        "The dam opened in 1987 and Ada Quill built the gates",
        "The dam opened in 1987",
        "Ada Quill built the gates",
    ]
    assert "A rubric needs judge=llm." in audit and "<b>Fish" not in audit
