"""Other products' reports, in their own styles and file formats, through `leadline score`."""

import csv
import json
from pathlib import Path

import openpyxl
import pytest

from support.cli import rows, write_rows
from support.documents import docx_of
from support.judging import LEXICAL, url, values
from support.web import pdf_of
from support.web_app import serving

STYLES = Path(__file__).parents[2] / "fixtures" / "citation_styles.jsonl"
FACT = "The barrage has ten turbines."
CITED = "The barrage has ten turbines [1]."
LISTED = f"{CITED}\n\nReferences\n\n[1] {url(1)}"
UNREAD = "was probably not read"


@pytest.fixture
def score(leadline):
    write_rows("corpus.jsonl", [{"url": url(1), "text": FACT}, {"url": url(2), "text": "It is red."}])
    return lambda path, *more: leadline("score", path, "out=run", "search.path=corpus.jsonl", *LEXICAL, *more)


def test_every_style_gives_its_counts(score):
    assert score(STYLES).code == 0
    found = {}
    for score_row in rows("run/scores.jsonl"):
        name, metrics = score_row["task_id"], score_row["metrics"]
        claims = sum(claim["task_id"] == name for claim in rows("run/claims.jsonl"))
        (correct, citations, *_), dangling = metrics["citation_accuracy"], metrics["dangling_markers"][0]
        found[name] = f"{claims} claims, {citations:g} citations, {correct:g} correct, {dangling:g} dangling"
    assert found == {row["name"]: row["expected"] for row in rows(STYLES)}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.docx", docx_of(*LISTED.split("\n\n"))),
        ("a.pdf", pdf_of(CITED, f"[1] {url(1)}")),
        (
            "a.html",
            f'<p>{FACT}<sup>1</sup></p><h2>Pages</h2><ol><li><a href="{url(1)}">Dam</a></ol>'.encode(),
        ),
        ("a.html", f"<p>{CITED}<span style='display:none'>[2]</span></p><p>[1] {url(1)}</p>".encode()),
        ("a.txt", f"\x1b[1;32m{LISTED}\x1b[0m".encode()),
    ],
    ids=["Word", "PDF", "HTML", "hidden HTML", "terminal output"],
)
def test_a_saved_document_is_scored(score, name, content):
    Path(name).write_bytes(content)
    assert values(score(name, "--json"))["citation_accuracy"] == 1
    assert [claim["text"] for claim in rows("run/claims.jsonl")] == [FACT]


def test_a_broken_document_is_named(score):
    Path("a.docx").write_bytes(b"PK not a document")
    outcome = score("a.docx")
    assert (outcome.code, "a.docx cannot be read" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    "fields",
    [
        {"citations": [url(1), url(2)]},
        {"citations": f"{url(1)}, {url(2)}"},
        {"search_results": [{"title": "Dam", "url": url(1), "snippet": "The barrage"}]},
        {"citations": [url(1)], "sources": [url(2), url(1)]},
        {"sources": [{"id": 2, "url": url(2)}, {"id": 1, "url": url(1)}]},
        {"sources": {"2": url(2), "1": url(1)}},
        {"sources": [url(2), url(1)], "article": LISTED},
        {"sources": [url(1), url(2)], "article": CITED.replace("1", "0")},
        {"citations": [url(1)], "article": f"{FACT}¹"},
    ],
)
def test_the_list_may_be_in_a_column(score, fields):
    outcome = score(write_rows("in.jsonl", [{"article": CITED, **fields}]), "--json")
    assert values(outcome)["citation_accuracy"] == 1


def save_table(name, article):
    if name.endswith(".csv"):
        with Path(name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([["article"], [article[:32_767]]])
    else:
        book = openpyxl.Workbook()
        for cell in ("article", article):
            book.active.append([cell])
        book.save(name)
    return name


@pytest.mark.parametrize("name", ["in.xlsx", "in.csv"])
def test_a_cell_that_excel_cut_is_refused(score, name):
    outcome = score(save_table(name, f"{CITED} " * 1000 + LISTED))
    assert (outcome.code, Path("run").exists()) == (2, False)
    assert "row 2: article has 32,767 characters" in " ".join(outcome.err.split())


def test_excels_carriage_returns_are_decoded(score):
    article = f"{LISTED}\n[2] {url(2)}".replace("\n", "_x000D_\n")
    assert values(score(save_table("in.xlsx", article), "--json"))["citation_accuracy"] == 1


@pytest.mark.parametrize(
    ("article", "warns"),
    [
        (f"{FACT} citeturn0search1", True),
        (LISTED.replace(" [1]", " {a}"), True),
        (LISTED + "".join(f"\n[{n}] {url(n)}" for n in range(2, 13)), True),
        (f"It is red [7]. {LISTED}", False),
        (FACT, False),
    ],
)
def test_a_style_that_was_not_read_is_named_beside_the_number(score, leadline, article, warns):
    shown = score(write_rows("in.jsonl", [{"id": "mine", "article": article}])).out
    leadline("score", "run", "out=again", "search.path=corpus.jsonl", *LEXICAL)
    compared = leadline("compare", "run", "again").out
    stored = json.loads(Path("again/summary.json").read_bytes())["citation_warning"]
    with serving("--runs", Path.cwd()) as app:
        page = app.get("/runs/run").raise_for_status().text
    assert [UNREAD in " ".join(text.split()) for text in (shown, compared, stored, page)] == [warns] * 4
    assert ("'mine'" in stored) == warns
