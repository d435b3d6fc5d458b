"""What a released version stored still opens, whole.

Each folder in released/ was written by that version against the loopback server, on two starter tasks:
a WebWeaver run, its baseline file, and a sweep of ReAct and closed book. From 659be9c on it also has a mined
set, and two arbitrary labels saved through the web app. Only `workdir` was changed afterwards, and the plots
were left out. Never write these again: add a folder for each release.
"""

import csv
import html
import json
import re
import shutil
from pathlib import Path

import pytest

from support.cli import rows
from support.web_app import serving

RELEASES = sorted(Path(__file__).with_name("released").iterdir())
WITH_LABELS = [release for release in RELEASES if (release / "labels.jsonl").exists()]
RUNS = ("run", "sweep/0-agent=react", "sweep/1-agent=closed_book")


@pytest.fixture(autouse=True, params=RELEASES, ids=lambda path: path.name)
def stored(request, tmp_path, monkeypatch):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def read(path):
    return json.loads(Path(path).read_bytes())


def values(metrics):
    return {name: estimate["value"] for name, estimate in metrics.items()}


def test_a_sweep_compares_with_the_figures_that_it_stored(leadline, no_plots):
    then = read("sweep/comparison.json")["cells"]
    now = leadline("compare", "sweep", "--json").json["cells"]
    assert len(now) == 2
    for old, new in zip(then, now, strict=True):
        assert values(new["metrics"]).items() >= values(old["metrics"]).items()
        assert all(new[key] == old[key] for key in ("id", "tasks", "failures", "context_by_step"))


@pytest.mark.parametrize("baseline", ["baseline.json", "run"])
def test_a_baseline_passes_its_own_run_and_stops_a_worse_one(leadline, baseline):
    same = leadline("gate", baseline, "run", "--json")
    guarded = {metric["metric"]: metric["before"] for metric in same.json["metrics"]}
    assert same.code == 0 and len(guarded) == 8
    assert guarded == pytest.approx(
        {name: values(read("run/summary.json")["metrics"])[name] for name in guarded}
    )
    assert leadline("gate", baseline, RUNS[2]).code == 1


def test_a_run_is_scored_again_from_its_own_pages_and_traces(leadline):
    again = leadline("score", "run", "judge=lexical", "tracking.enabled=false", "out=again", "--json")
    then, now = values(read("run/summary.json")["metrics"]), values(again.json["metrics"])
    assert again.code == 0 and rows("again/results.jsonl")[0].items() >= rows("run/results.jsonl")[0].items()
    for name in ("citation_accuracy", "retrieval_recall", "steps", "tokens", "cost_usd"):
        assert now[name] == then[name] > 0


def test_every_format_exports(leadline):
    for kind in ("drb", "csv", "corpus", "sft", "html"):
        assert leadline("export", "run", f"--format={kind}", f"--out=exported.{kind}").code == 0
    results = rows("run/results.jsonl")
    assert [row["article"] for row in rows("exported.drb")] == [result["report"] for result in results]
    assert {page["url"] for page in rows("exported.corpus")} == {url for r in results for url in r["sources"]}
    table = csv.DictReader(Path("exported.csv").read_text("utf-8-sig").splitlines())
    assert [row["task_id"] for row in table] == [result["task_id"] for result in results]
    assert rows("exported.sft") and "sensor readings" in Path("exported.html").read_text("utf-8")


def test_failures_are_mined(leadline):
    failed = {row["task_id"]: row["failure"]["type"] for row in rows(f"{RUNS[2]}/scores.jsonl")}
    assert leadline("mine", RUNS[2], "--out=mined").code == 0
    assert {task["id"]: task["failure"]["type"] for task in rows("mined/tasks.jsonl")} == failed
    assert len(failed) == 2
    assert leadline("mine", "sweep", "--out=whole").code == 0 and rows("whole/corpus.jsonl")


@pytest.mark.parametrize("stored", WITH_LABELS, indirect=True, ids=lambda path: path.name)
def test_a_mined_set_runs_and_is_added_to(leadline, server):
    before = Path("mined-set/tasks.jsonl").read_bytes()
    model = ["model=api", f"model.base_url={server.url}", "model.name=scripted"]
    quiet = ["judge=lexical", "tracking.enabled=false"]
    assert leadline("run", *model, *quiet, "dataset=file", "dataset.path=mined-set", "out=again").code == 0
    assert [task["failure"] for task in rows("again/tasks.jsonl")] == [
        {name: value for name, value in task["failure"].items() if value != ""}
        for task in rows("mined-set/tasks.jsonl")
    ]
    assert leadline("mine", "sweep", "--out=mined-set").code == 0
    assert Path("mined-set/tasks.jsonl").read_bytes() == before


@pytest.mark.parametrize("stored", WITH_LABELS, indirect=True, ids=lambda path: path.name)
def test_labels_calibrate_a_judge_and_show_in_the_audit(leadline):
    labels = rows("labels.jsonl")
    assert leadline("calibrate", "labels.jsonl", "judge=lexical", "--json").json["n"] == len(labels) == 2
    with serving("--runs", ".", "judge=lexical") as app:
        page = app.get("/runs/run/report", params={"task": labels[0]["task_id"]}).text
    assert re.findall(r'data-label="(\w+)"', page) == [row["label"] for row in labels]


def test_the_web_app_shows_every_kind_of_page(no_plots):
    waiting, pages = ["/"], {}
    with serving("--runs", ".", "judge=lexical") as app:
        while waiting:
            url = waiting.pop()
            path = url.partition("?")[0]
            if path not in pages and re.fullmatch(r"/|/(runs|sweeps)/.*(?<!/saved)", path):
                reply = app.get(url)
                assert reply.status_code == 200, url
                pages[path] = reply.text
                links = re.findall(r'(?:href|data-load)="(/[^"#]*)', reply.text)
                waiting += map(html.unescape, links)
    tabs = ("report", "trace", "source", "call", "markdown", "metrics", "settings")
    assert pages.keys() >= {*(f"/runs/run/{tab}" for tab in tabs), "/sweeps/sweep/findings"}
    assert sum(path.endswith("/trace") for path in pages) == len(RUNS)
    questions = [html.escape(task["question"]) for task in rows("run/tasks.jsonl")]
    assert any(question in pages["/runs/run/call"] for question in questions)
    assert any(row["passage"] in html.unescape(pages["/runs/run/source"]) for row in rows("run/claims.jsonl"))
