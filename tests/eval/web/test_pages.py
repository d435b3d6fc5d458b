import html
import json
import re
import shutil

import pytest

from leadline.eval.analysis.gate.actions import run_gate
from leadline.eval.scoring.catalogue import describe
from leadline.eval.store.folder import RunFolder, lock_folder
from leadline.eval.tracking.address import Link
from support.cli import rows, write_rows
from support.web_app import serving


def links_in(text):
    return [
        html.unescape(url).partition("#")[0] for url in re.findall(r'(?:href|data-load)="(/[^"]*)"', text)
    ]


def runs_listed(app, **query):
    return re.findall(r'href="/runs/([^"]+)" class="name"', app.get("/", params=query).text)


def test_every_kind_of_link_leads_to_a_page_on_which_hostile_text_is_text(app):
    waiting, kinds = ["/", "/runs/hostile", "/compare?baseline=good&candidate=bad"], set()
    while waiting:
        url = waiting.pop()
        path = url.partition("?")[0]
        kind = path if "hostile" in path else re.sub(r"(?<=^/runs/)[^/]+", "", path)
        if kind not in kinds and not re.fullmatch(r"/runs/(?!hostile).*/(saved|plots)", path):
            kinds.add(kind)
            reply = app.get(url, follow_redirects=True)
            assert reply.status_code == 200, url
            assert "default-src 'none'" in reply.headers["content-security-policy"]
            if not path.endswith("/markdown"):
                assert not re.search(r'<script>window|<img src=x|href="javascript|src="http', reply.text), url
            waiting += links_in(reply.text)
    tabs = ("report", "trace", "source", "call", "markdown", "metrics", "plots", "settings", "saved")
    assert kinds >= {*(f"/runs/hostile/{tab}" for tab in tabs), "/compare/task", "/sweeps/sweep/findings"}


def test_the_list_sorts_and_filters(app):
    assert runs_listed(app, q="limit=12", sort="citation_accuracy") == ["bad", "good"]
    assert runs_listed(app, q="limit=12", sort="-citation_accuracy") == ["good", "bad"]
    assert runs_listed(app, q="HOSTILE file") == ["hostile"]
    assert "No run matches" in app.get("/?show=running").text


def test_a_run_shows_the_figures_of_its_summary(app, world):
    estimate = RunFolder(world.runs / "good").summary().metrics["task_completion"]
    show = describe("task_completion").show
    page = app.get("/runs/good").text
    assert f"<strong>{show(estimate.value)}</strong>" in page
    assert f"{show(estimate.low)} to {show(estimate.high)}" in page


def test_tasks_filter_by_failure_and_the_trace_marks_the_failing_step(app, world):
    failed = [row for row in rows(world.runs / "bad/scores.jsonl") if row["failure"]]
    failure = failed[0]["failure"]
    listed = re.findall(r"report\?task=([\w-]+)", app.get("/runs/bad", params={"show": failure["type"]}).text)
    assert sorted(listed) == sorted(
        row["task_id"] for row in failed if row["failure"]["type"] == failure["type"]
    )
    trace = app.get("/runs/bad/trace", params={"task": failed[0]["task_id"]}).text
    assert re.findall(r'data-trace-step="(\d+)" class="is-failing"', trace) == [str(failure["step"])]


def test_the_verdict_is_the_gates_with_the_worst_tasks_first(app, world):
    verdict = run_gate(world.runs / "good", world.runs / "bad")
    page = html.unescape(app.get("/compare/verdict?baseline=good&candidate=bad").text)
    assert verdict.status == "regression" and "the gate exits 1" in page
    assert page.count('<svg class="interval') == len(verdict.metrics)
    assert all(reason.text in page for reason in verdict.reasons)
    page += html.unescape(app.get("/compare/verdict?baseline=good&candidate=bad&page=1").text)
    assert re.findall(r"&task=([\w-]+)", page) == [task.task_id for task in verdict.worse_tasks]
    assert "The tasks differ" in app.get("/compare/verdict?baseline=good&candidate=hostile").text


def test_labels_are_rows_that_calibrate_reads(world, tmp_path, leadline):
    mine = write_rows(tmp_path / "labels.jsonl", [{"claim": "A.", "evidence": "B.", "label": "unsupported"}])
    claim = rows(world.runs / "good/claims.jsonl")[0]
    before = {file.name: file.read_bytes() for file in (world.runs / "good").iterdir()}
    with serving("--runs", world.runs, "--labels", mine) as app:
        for number, label in ((1, "partial"), (2, "partial"), (1, "supported"), (2, None)):
            body = {"task": claim["task_id"], "claim": number, "label": label}
            assert app.post("/api/runs/good/labels", json=body).status_code == 200
        assert app.post("/api/runs/good/labels", json=body | {"claim": 0}).status_code == 404
    own, ours = rows(mine)
    assert (own["claim"], ours["claim"], ours["label"]) == ("A.", claim["text"], "supported")
    assert claim["passage"] in ours["evidence"][0] and len(ours["evidence"][0]) > len(claim["passage"])
    measured = leadline("calibrate", mine, "judge=lexical", "--json").json
    assert (measured["n"], measured["balanced_accuracy"]) == (2, 1.0)
    assert before == {file.name: file.read_bytes() for file in (world.runs / "good").iterdir()}


def test_empty_damaged_running_and_logged_runs(world, tmp_path):
    runs = tmp_path / "runs"
    with serving("--runs", runs) as app:
        assert "No runs here yet" in app.get("/").text
        assert "It takes two runs" in app.get("/compare").text
        for name in ("going", "broken"):
            shutil.copytree(world.runs / "good", runs / name)
        (runs / "broken/run.json").write_text("{")
        (runs / "going/summary.json").unlink()
        for name in ("results", "scores"):
            lines = (runs / f"going/{name}.jsonl").read_text("utf-8").split("\n")
            (runs / f"going/{name}.jsonl").write_text("\n".join(lines[:6])[:-9], "utf-8")  # the sixth is torn
        Link.to("http://127.0.0.1:5000", "7", "abc").write(runs / "going")
        assert "run.json is damaged" in app.get("/").text
        with lock_folder(runs / "going"):
            assert runs_listed(app, show="running") == ["going"]
            assert "5 of 12 are researched" in app.get("/runs/going").text
        page = app.get("/runs/going").text
        assert "leadline resume" in page and "http://127.0.0.1:5000/#/experiments/7/runs/abc" in page
        assert page.count("not scored") == 7
        assert "No report yet" in app.get(next(url for url in links_in(page)[::-1] if "report" in url)).text
        assert "No metrics yet" in app.get("/runs/going/metrics").text


@pytest.mark.parametrize(
    "url",
    [
        "/runs/nothing",
        "/runs/..%2Fhostile",
        "/runs/good/report?task=no",
        "/sweeps/good",
        "/static/..%2Fapp.py",
    ],
)
def test_what_is_not_there_is_a_404_page(app, url):
    reply = app.get(url)
    assert reply.status_code == 404 and "Back to the runs" in reply.text


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "127.0.0.1.evil.example"},
        {"Host": "evil.example@localhost"},
        {"Origin": "http://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    ],
)
def test_another_site_can_neither_read_nor_start(app, world, headers):
    calls = world.model.calls
    assert app.get("/runs/good", headers=headers).status_code == 403
    assert app.post("/api/research", json={"topic": "Why?"}, headers=headers).status_code == 403
    assert world.model.calls == calls


def test_a_plain_form_or_a_huge_body_starts_nothing(app):
    form = app.post(
        "/api/research", content=json.dumps({"topic": "Why?"}), headers={"Content-Type": "text/plain"}
    )
    assert form.status_code == 422
    assert app.post("/api/research", json={"topic": "x" * 1_000_001}).status_code == 413


def test_a_token_is_asked_for_once(world):
    with serving("--runs", world.runs, token="sesame") as app:
        assert [app.get(url).status_code for url in ("/", "/?token=wrong", "/static/app.js")] == [401] * 3
        assert app.get("/", headers={"Authorization": "Bearer sesame"}).status_code == 200
        assert app.get("/runs/good?token=sesame", follow_redirects=True).url == f"{app.url}/runs/good"
        assert app.get("/").status_code == 200


def test_serve_explains_bad_arguments(app, leadline):
    taken = leadline("serve", "--port", app.url.rpartition(":")[2])
    assert taken.code == 2 and "Try another --port" in taken.err
    assert "Use --runs" in leadline("serve", "out=x").err
    with pytest.raises(Exception, match="needs a token"), serving("--host", "192.0.2.1"):
        pass  # refused before any socket is opened
