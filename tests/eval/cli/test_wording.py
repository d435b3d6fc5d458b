"""What a newcomer reads: messages after a slip, and output in a narrow terminal."""

import re
import sys

import pytest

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
def test_a_slip_is_told_its_mend(leadline, typed, words):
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
