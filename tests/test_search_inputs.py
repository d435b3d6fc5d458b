"""Inputs modelled on public bug reports: documents, searches, code pages and servers, through the command line."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from leadline.experiments.loopback.server import Raw
from support.cli import LEADLINE, on, rows, write_rows
from support.documents import docx_of, drawn_pdf_of, pptx_of, xlsx_of
from support.web import Reply, WebServer

INPUTS = rows(Path(__file__).parent / "fixtures" / "search_inputs.jsonl")
FACT = "The Orlin dam has ten turbines."
QUIET = ["judge=lexical", "tracking.enabled=false", "fetch.enabled=false"]


def each(kind):
    chosen = [row for row in INPUTS if row["kind"].startswith(kind)]
    assert chosen
    return pytest.mark.parametrize("row", chosen, ids=lambda row: row["name"])


@pytest.fixture
def ask(leadline, server):
    """Ask about a folder of the given files. Return the outcome, and all that the model was shown."""

    def call(files, question, *overrides):
        Path("docs").mkdir(exist_ok=True)
        for name, data in ({"other.md": "Barley is ground at a mill."} | files).items():
            Path("docs", name).write_bytes(data.encode() if isinstance(data, str) else data)
        server.requests.clear()
        outcome = leadline("ask", question, *on(server, "search.path=docs", *overrides))
        return outcome, json.dumps(server.requests, ensure_ascii=False)

    return call


@pytest.fixture
def tasks(leadline):
    def write(folder="set", **task):
        write_rows(f"{folder}/tasks.jsonl", [{"question": "How many turbines has the Orlin dam?"} | task])
        text = " ".join(f"{FACT} Turbine {number} was built in {1900 + number}." for number in range(400))
        write_rows(f"{folder}/corpus.jsonl", [{"url": "https://a.test/", "title": "Dam", "text": text}])
        return ["dataset=file", f"dataset.path={folder}"]

    return write


@each("search:")
def test_a_word_is_found_in_any_of_its_forms(ask, row):
    text = row["input"]["docs/a.txt"]
    outcome, shown = ask({"a.txt": text}, row["input"]["query"])
    assert outcome.code == 0 and text in shown


@each("documents: French")
def test_text_that_is_not_utf8_is_named_until_its_encoding_is_stated(ask, row):
    text, query = row["input"]["docs/a.txt"], row["input"]["query"]
    files = {"a.txt": (text * row["input"]["repeat"]).encode("cp1252"), "b.txt": f"{query} à côté"}
    outcome, shown = ask(files, query)
    assert "a.txt" in outcome.err and "search.encoding" in outcome.err and "a.txt" not in shown
    outcome, shown = ask(files, query, "search.encoding=cp1252")
    assert "a.txt" not in outcome.err and text.split(". ")[0] in shown and "à côté" in shown


@each("documents: partly scanned")
def test_scanned_pages_are_named_every_time(ask, row):
    pages, named = {
        "scan_cover": ([[(20, 60, FACT, {})], [None], [None], [None]], "pages 2-4 "),
        "scan_stamped": ([[None, (250, 680, f"Page {number}", {})] for number in (1, 2, 3)], "pages 1-3 "),
    }[row["name"]]
    for files in ({"a.pdf": drawn_pdf_of(*pages)}, {}):
        outcome, _ = ask(files, "Orlin")
        assert "a.pdf" in outcome.err and named in outcome.err


@each("documents: Office")
def test_office_files_and_tables_are_searched(ask, leadline, server, row):
    name = Path(next(iter(row["input"]))).name
    make = {
        "a.docx": docx_of,
        "a.pptx": pptx_of,
        "a.xlsx": lambda text: xlsx_of([1, text]),
        "a.csv": "1,{}".format,
    }
    outcome, shown = ask({name: make[name](FACT), f"~${name}": "locked"}, "Orlin")
    assert FACT in shown and f"corpus:///{name}" in outcome.out and "Skipped" not in outcome.err
    assert f"corpus:///{name}" in leadline("ask", "Orlin", *on(server, f"search.path=docs/{name}")).out


def test_the_task_file_is_never_searched(ask, leadline, server):
    table = "question,answer\nWho built Orlin?,Marrowby\n"
    outcome, shown = ask({"tasks.csv": table}, "Orlin")
    assert "tasks.csv" in outcome.err and "Marrowby" not in shown
    Path("docs/quiz.csv").write_text(table)
    given = ["dataset=file", "dataset.path=docs/quiz.csv", "search.path=docs", "out=run"]
    outcome = leadline("run", *on(server, *given))
    assert outcome.code == 0 and "quiz.csv': it is the run's task file" in outcome.err
    assert b"Marrowby" not in Path("run/journal.sqlite").read_bytes() + Path("run/results.jsonl").read_bytes()


@each("windows:")
def test_redirected_output_is_utf8_under_any_code_page(leadline, tasks, row):
    run = ["run", "agent=command", "agent.command=echo x", *tasks("评测 (v2)", answers=["艾达"]), *QUIET]
    arguments, expected = {
        "cp1252_ask": (
            ["ask", "q", "agent=command", "agent.command=printf '5 ≤ x → y'", "search.path=评测 (v2)"],
            "5 ≤ x → y",
        ),
        "cp1252_run": (run, "评测"),
        "cp1252_mine": (["mine", "run", "--out", "m"], "艾达"),
    }[row["name"]]
    if row["name"] == "cp1252_mine":
        assert leadline(*run, "out=run").code == 0
    done = subprocess.run(
        [*LEADLINE, *arguments], env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert expected in done.stdout.decode()


@each("overrides:")
def test_tags_need_no_quotes(leadline, row):
    override = row["command"].split("'")[1]
    outcome = leadline("run", override, "--show")
    tags = yaml.safe_load(outcome.out)["dataset"]["tags"]
    assert (tags if isinstance(tags, list) else [tags]) == override.partition("=")[2].strip("[]").split(",")


@each("tool call as text")
def test_a_call_written_as_xml_is_made(leadline, server, tasks, api, row):
    [content] = row["input"].values()
    server.intercept = lambda request: {"content": content} if len(server.requests) == 1 else None
    outcome = leadline("run", *on(server, "agent.max_rounds=1", api, *tasks()), "--json")
    assert outcome.json["tasks"]["ok"] == 1
    assert outcome.json["metrics"]["invalid_tool_calls"]["value"] == 0
    assert "Orlin dam turbines" in json.dumps(server.requests[1:])


@each("context overflow")
def test_an_overflow_shrinks_the_request(leadline, server, tasks, api, row):
    refused = []

    def refuse_long(request):
        if len(json.dumps(request)) > 9000:
            refused.append(request)
            return Raw(row["input"]["body"], row["input"]["status"])
        return None

    server.intercept = refuse_long
    outcome = leadline("run", *on(server, "agent.max_rounds=1", api, *tasks()), "--json")
    assert refused and outcome.json["tasks"]["ok"] == 1


@pytest.mark.parametrize(
    ("language", "overrides", "sent"),
    [
        ("zh", [], "zh-hans"),
        ("ja", [], "jp"),
        ("de", [], "de"),
        ("sw", [], None),
        ("zh", ["search.language=zh-hant"], "zh-hant"),
    ],
)
def test_brave_gets_the_language_of_the_task(leadline, server, tasks, monkeypatch, language, overrides, sent):
    monkeypatch.setenv("BRAVE_API_KEY", "brave-made-up")
    with WebServer({"/web/search": Reply({"type": "search"})}) as brave:
        search = ["search=brave", f"search.base_url={brave.url}", *overrides]
        leadline("run", *on(server, "agent.max_rounds=1", *tasks(language=language), *search))
    assert {request.query.get("search_lang") for request in brave.requests} == {sent}


def test_a_cited_page_is_checked_whatever_robots_txt_says(leadline):
    with WebServer({"/robots.txt": Reply("User-agent: *\nDisallow: /"), "/dam": Reply(FACT)}) as site:
        write_rows("reports.jsonl", [{"article": f"{FACT[:-1]} [1].\n\n[1] {site.url}/dam"}])
        score = [
            "score",
            "reports.jsonl",
            "judge=lexical",
            "tracking.enabled=false",
            "fetch.allow_private=true",
        ]
        assert (
            leadline(*score, "fetch.robots=true", "--json").json["metrics"]["citation_accuracy"]["value"]
            is None
        )
        assert leadline(*score, "--json").json["metrics"]["citation_accuracy"]["value"] == 1
