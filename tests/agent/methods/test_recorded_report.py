"""A capable model's replies to one broad question on the starter corpus, replayed.

The replies are model-written: a model answered each prompt through a loopback relay. They show that real
replies come through the code whole, and give no figure for quality. Each is matched by its tool and subject,
so that a reworded prompt needs no new recording.
"""

import re
from pathlib import Path

from leadline.eval.claims.parser import parse_report
from leadline.experiments.loopback.script import message, offered
from support.cli import on, rows
from support.methods import text_of

FIXTURES = Path(__file__).parents[2] / "fixtures"
QUESTION = (
    "How have fire and flood shaped the towns of Stavenholt and Kelderby, and how reliable are the accounts?"
)


def test_the_replies_make_the_recorded_report(leadline, server):
    left = rows(FIXTURES / "model_written_replies.jsonl")

    def reply(request):
        text = text_of(request)
        row = next(row for row in left if row["tool"] in offered(request) and row["asked"] in text)
        left.remove(row)
        if "shown" in row:  # the same pages, wherever the search now ranks them
            titles = re.findall(r"^\d+\. (.*?) \(", text, re.MULTILINE)
            chosen = [titles.index(row["shown"][number - 1]) + 1 for number in row["calls"][0]["results"]]
            row["calls"] = [{"results": chosen}]
        return message(request, [(row["tool"], arguments) for arguments in row["calls"]])

    server.intercept = reply
    report = leadline("ask", QUESTION, *on(server, "model.attempts=1", "out=run")).out
    assert report == (FIXTURES / "model_written_report.md").read_text("utf-8")
    assert not left
    assert report.count("The parish register records 64 deaths") == 1  # two sections said so
    parsed = parse_report(report)
    assert (len(parsed.listed_urls), parsed.dangling_markers, parsed.uncited_references) == (4, 0, ())

    calls = server.calls
    assert leadline("ask", QUESTION, *on(server, "replay=run")).out == report
    assert server.calls == calls
