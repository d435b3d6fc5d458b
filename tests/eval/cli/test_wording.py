"""What a newcomer reads: messages after a slip, and output in a narrow terminal."""

import random
import re
import sys
from pathlib import Path

import pytest
from rich.console import Console

from leadline.eval.analysis.compare.terminal_table import FittedTable
from leadline.eval.cli import terminal
from support.cli import on, write_rows
from support.scored_runs import scored_run


@pytest.fixture
def narrow_screen(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda _: True, raising=False)


def lines(text):
    return re.sub(r"\x1b\[[\d;]*m", "", text).splitlines()


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("run dataset=tasks.csv", "dataset=file dataset.path=PATH"),
        ("run dataset.path=tasks.csv", "add dataset=file"),
        ("run model=gpt-4o", "model.name=ID"),
        ("run --out=x", "no option --out. Settings take no dashes"),
        ("run dataset.tags=a,b", "'dataset.tags=[A,B]'"),
        ("run -m seed=interval(0,1)", "List its values"),
        ("ask Who built it", "'built' is not a setting"),
        ("score", "required: PATH. See"),
        ("gate a b c", "Unexpected argument c."),
    ],
)
def test_a_slip_is_told_its_fix(leadline, typed, words):
    outcome = leadline(*typed.split())
    assert outcome.code == 2 and words in outcome.err


@pytest.mark.parametrize("typed", ["--api-key=KEY", "--api-key KEY", "KEY"])
def test_a_stray_key_is_not_echoed(leadline, typed):
    outcome = leadline("run", *typed.replace("KEY", "a-long-way-to-the-canary").split())
    assert outcome.code == 2 and "canary" not in outcome.err


@pytest.mark.parametrize(
    ("typed", "words"), [([], "Make a run a baseline"), (["gaet"], "Did you mean gate?")]
)
def test_a_missing_or_misspelt_command(leadline, capsys, typed, words):
    with pytest.raises(SystemExit, match="2"):
        leadline(*typed)
    assert words in capsys.readouterr().err


def test_sentences_wrap_between_words_and_commands_stay_whole(narrow_screen, capsys):
    sentence, command = f"- {'interval ' * 20}ends.", f"To audit it: {'leadline ' * 10}--runs ."
    terminal.show(sentence, command)
    *wrapped, last = lines(capsys.readouterr().out)
    assert max(map(len, wrapped)) <= 80 and " ".join(wrapped).split() == sentence.split()
    assert last == command


def test_a_pipe_gets_whole_lines(capsys):
    terminal.show(f"{'interval ' * 30}ends.")
    assert len(lines(capsys.readouterr().out)) == 1


def test_four_cells_stay_side_by_side_in_80_columns(leadline, narrow_screen, tmp_path):
    runs = [scored_run(tmp_path / name, lambda n: {"tokens": 5000 + n}, 20) for name in "abcd"]
    printed = lines(leadline("compare", *runs).out)
    assert max(map(len, printed)) <= 80
    values, intervals = (line.split()[1:] for line in printed if line.startswith("tokens "))
    assert values == ["5,010"] * 4 and len(intervals) == 4 and "–" in intervals[0]


def test_a_run_with_no_result_prints_no_table(leadline, server):
    outcome = leadline("run", *on(server, f"model.base_url={server.url}/wrong", "dataset.limit=1"))
    assert outcome.code == 1 and "1 not finished" in outcome.out and "Metric" not in outcome.out
    assert "1 task of starter" in outcome.err


def test_an_import_says_where_its_figures_come_from(leadline):
    dimensions = ("comprehensiveness", "insight", "instruction_following", "readability", "overall_score")
    write_rows("raw_results.jsonl", [{"id": 1, "prompt": "Why?", **dict.fromkeys(dimensions, 0.5)}])
    printed = leadline("score", "raw_results.jsonl", "tracking.enabled=false").out
    assert "the file's own verdicts" in printed and "comparable" not in printed


def test_the_gate_splits_no_word_in_80_columns(leadline, narrow_screen, tmp_path, monkeypatch):
    def run(name, completion, agent):
        def change(n):
            return {
                "task_id": f"wildgraph-technology-and-applied-sciences-{n:03}",
                "task_completion": completion,
            }

        return scored_run(tmp_path / name, change, 12, settings={"agent": {"_target_": agent}})

    methods = "leadline.agent.methods"
    runs = run("a", 1, f"{methods}.webweaver.agent.WebWeaver"), run("b", 0, f"{methods}.react.agent.ReAct")
    narrow = lines(leadline("gate", *runs).out)
    monkeypatch.setenv("COLUMNS", "300")
    wide = lines(leadline("gate", *runs).out)

    def words(printed):
        return {word.strip("─:") for line in printed for word in line.split()}

    assert max(map(len, narrow)) <= 80 and words(narrow) == words(wide)
    assert f"{methods}.webweaver.agent.WebWeaver" in words(narrow)


def test_a_table_of_any_shape_keeps_every_word():
    chance = random.Random(0)

    def cell(most_words):
        return " ".join("".join(chance.choices("ab", k=chance.randint(1, 24))) for _ in range(most_words))

    for _ in range(40):
        labels, figures, width = chance.randint(1, 4), chance.randint(0, 5), chance.randint(40, 120)
        rows = [[*(cell(3) for _ in range(labels)), *(cell(1) for _ in range(figures))] for _ in range(2)]
        console = Console(width=width, color_system=None)
        with console.capture() as printed:
            console.print(FittedTable(["h"] * (labels + figures), rows, labels))
        assert set(printed.get().split()) >= {word for row in rows for text in row for word in text.split()}


def test_one_of_a_thing_is_not_many(leadline, server):
    run = leadline("run", *on(server, "dataset.limit=1", "agent=closed_book", "out=one"))
    export = leadline("export", "one", "--format=drb", "--out=one.jsonl")
    gate = leadline("gate", "one", "one")
    printed = "".join(outcome.out + outcome.err for outcome in (run, export, gate))
    assert "Wrote 1 row to" in printed and ", 1 task)" in printed
    assert not re.findall(r"(?<![\d.,])1 (?:model )?[a-z]+s\b", printed)


@pytest.mark.parametrize(
    ("names", "rows"),
    [
        ("Comprehensiveness,Insight,Instruction Following,Readability,Overall Score", "raw_results.jsonl"),
        ("total_citations,total_valid_citations,valid_rate", "validated.jsonl"),
    ],
)
def test_a_benchmarks_totals_are_no_report(leadline, names, rows):
    Path("results").mkdir()
    Path("results/renamed.txt").write_text("".join(f"{name}: 0.5502\r\n" for name in names.split(",")))
    for given in ("results/renamed.txt", "results"):
        outcome = leadline("score", given, "judge=lexical", "tracking.enabled=false")
        assert outcome.code == 2 and "summary of totals" in outcome.err and rows in outcome.err
    assert not Path("runs").exists()
