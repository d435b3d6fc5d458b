"""Runs and sweeps in every state, wide and narrow."""

import json
import shutil
import threading

import pytest

from leadline.eval.cli.main import main
from leadline.eval.store.folder import RunFolder, lock_folder
from leadline.experiments.loopback.script import Script
from leadline.experiments.loopback.server import LoopbackServer
from support.browser import expect, held_at, open_page
from support.cli import on, rows, write_rows
from support.web_app import Inventing, serving

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def six(tmp_path_factory):
    """A sweep of six cells."""
    home = tmp_path_factory.mktemp("six")
    grid = ["agent.max_rounds=1,2,3", "agent.writer=parallel,sequential", "model.price={input: 1, output: 4}"]
    with LoopbackServer() as model, pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEADLINE_CACHE", str(home / "cache"))
        patch.setattr("leadline.eval.analysis.plots.gallery.PLOTS", {})
        assert main(["run", "-m", *on(model, "dataset.limit=2", *grid, f"out={home / 'six'}")]) == 0
    return home / "six"


@pytest.fixture
def runs(leadline, tmp_path):
    (tmp_path / "runs").mkdir()
    return tmp_path / "runs"


@pytest.fixture
def page(browser, runs):
    """On the app over `runs`. `page.app` is its client."""
    with serving("--runs", runs) as app, open_page(browser, app.url, may_fail=True) as opened:
        opened.app = app
        yield opened


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def drop_last_row(path):
    write_rows(path, rows(path)[:-1])


def test_a_sweep_without_some_cells_shows_the_others_under_their_letters(page, runs, six, leadline, no_plots):
    sweep = shutil.copytree(six, runs / "six")
    cells = sorted(sweep.glob("[0-9]*"))
    shutil.rmtree(cells[0])
    cells[1].rename(sweep / "renamed")
    cut(cells[2] / "run.json")
    cut(cells[3] / "scores.jsonl")
    page.goto("/sweeps/six")
    expect(page.locator(".conclusion")).to_contain_text("Among E, F")
    expect(page.locator(".runs .letter")).to_have_text(["D", "E", "F"])
    compared = leadline("compare", sweep)
    causes = ["deleted or renamed", "deleted or renamed", "run.json is damaged", "scores.jsonl is cut"]
    expect(page.locator(".notice")).to_contain_text(causes)
    assert compared.code == 1 and all(cause in compared.out for cause in causes)
    assert page.app.get("/sweeps/six/saved").status_code == 200

    assert [cell["label"] for cell in leadline("compare", cells[5], cells[4], "--json").json["cells"]] == [
        "F",
        "E",
    ]
    page.locator("a.name").last.click()
    expect(page.locator("h1 .letter")).to_have_text("F")


def test_a_missing_or_cut_file_is_named(page, runs, world):
    harms = [
        *(
            (name, lambda path: path.unlink())
            for name in ("tasks.jsonl", "results.jsonl", "summary.json", "run.json")
        ),
        *((name, cut) for name in ("journal.sqlite", "tasks.jsonl", "summary.json")),
        *((name, drop_last_row) for name in ("scores.jsonl", "claims.jsonl")),
    ]
    for number, (name, harm) in enumerate(harms):
        harm(shutil.copytree(world.runs / "good", runs / str(number)) / name)
        page.goto(f"/runs/{number}")
        expect(page.locator(".notice, .empty").first).to_contain_text(name)
        assert "has not begun" not in page.inner_text("main")
    page.goto("/?show=finished")
    expect(page.get_by_text("No run matches")).to_be_visible()


def test_a_running_run_that_is_deleted_or_loses_its_server_is_not_called_running(page, runs, world):
    one, other = (
        shutil.copytree(world.runs / "good", runs / name, ignore=shutil.ignore_patterns("summary*"))
        for name in "ab"
    )
    with lock_folder(one), lock_folder(other):
        page.goto("/runs/a")
        expect(page.locator(".facts .badge")).to_have_text("running")
        shutil.rmtree(one)
        expect(page.locator("main")).to_contain_text("moved or deleted")
        page.goto("/runs/b/settings")
        page.app.stop_server()
        expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
        expect(page.locator(".facts .badge")).to_have_text("unknown")


def test_a_cell_that_waits_for_its_turn_says_so(page, runs, server, no_plots):
    released = held_at(server, "write")
    command = ["run", "-m", *on(server, "dataset.limit=1", "agent.max_rounds=1,2", "out=runs/two")]
    sweep = threading.Thread(target=main, args=[command])
    sweep.start()
    try:
        page.goto("/?sort=name")
        expect(page.locator(".runs .badge")).to_contain_text(["running", "waiting"])
    finally:
        released.set()
        sweep.join()
    expect(page.locator(".runs .badge")).to_have_count(0)


def test_six_cells_are_legible_wide_and_narrow(page, runs, six):
    shutil.copytree(six, runs / "six")
    page.goto("/sweeps/six")
    row = page.locator("tr", has=page.get_by_text("task_completion", exact=True)).first
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        expect(row.locator("td.num")).to_have_count(6)
        expect(page.locator("thead:visible")).to_have_count(
            0 if width == 390 else page.locator("thead").count()
        )
        assert page.evaluate(
            "[document.documentElement, ...all('.table')].every(e => e.scrollWidth <= e.clientWidth)"
        )
        # Ten points at 180 dots an inch, as the browser scales them.
        sizes = page.locator(".plots img").evaluate_all(
            "all => all.map(i => 25 * i.clientWidth / i.naturalWidth)"
        )
        assert len(sizes) > 2 and min(sizes) >= 10
    headings = row.locator("td.num").evaluate_all(
        "all => all.map(td => getComputedStyle(td, '::before').content)"
    )
    assert headings == [f'"{letter}"' for letter in "ABCDEF"]


def test_a_task_that_got_worse_opens_at_the_repeat_that_did(page, runs, server, leadline):
    settings = on(server, "dataset.limit=1", "repeats=3", "parallel.tasks=1")
    leadline("run", *settings, "out=runs/old")
    middle = list(dict.fromkeys(request["seed"] for request in server.requests))[1]
    server.intercept = lambda request: (Inventing() if request["seed"] == middle else Script()).reply(request)
    leadline("run", *settings, "out=runs/new")
    page.goto("/compare?baseline=old&candidate=new")
    page.locator("#worse a").click()
    expect(page.locator(".tabs [aria-current]")).to_contain_text("Repeat 1")
    expect(page.locator(".sides article").last).to_contain_text("Purple walruses")


def test_the_list_filters_by_agent_and_model_keeps_ticks_and_tells_runs_apart(page, runs, six, world):
    shutil.copytree(six, runs / "six")
    for name in ("good", "hostile"):
        shutil.copytree(world.runs / name, runs / "kept" / name)
    cell = RunFolder(next((runs / "six").glob("0-*")))
    cell.write_info(cell.info.model_copy(update={"overrides": ()}))  # as an experiment's file would set them

    def find(words):
        page.get_by_role("searchbox").fill(words)
        with page.expect_navigation():
            page.keyboard.press("Enter")

    page.goto("/")
    find("webweaver scripted 0-agent")
    page.get_by_role("checkbox").check()
    find("good")
    expect(page.locator(".lead")).to_contain_text("kept/good")
    expect(page.locator(".lead code")).to_have_text("dataset.limit=12")
    page.get_by_role("checkbox").check()
    page.get_by_role("button", name="Compare these two").click()
    page.wait_for_url("**/compare?*")
    chosen = {page.locator(f"[name={side}]").input_value() for side in ("baseline", "candidate")}
    assert chosen == {"kept~good", f"six~{cell.path.name}"}


def test_imported_scores_show_in_the_tables(page, leadline):
    parts = ("comprehensiveness", "insight", "instruction_following", "readability", "overall_score")
    cited = {
        "https://example.org/": {
            "facts": ["a", "b"],
            "validate_res": [{"result": "supported"}, {"result": "no"}],
        }
    }
    task = {"id": 1, "prompt": "Why?"}
    write_rows("race.jsonl", [task | dict.fromkeys(parts, 0.432)])
    write_rows("fact.jsonl", [task | {"article": "Red.", "citations_deduped": cited}])
    for name, value in (("RACE", "43.2%"), ("FACT", "50.0%")):
        assert (
            leadline("score", f"{name.lower()}.jsonl", "tracking.enabled=false", f"out=runs/{name}").code == 0
        )
        for url in (f"/?q={name}", f"/runs/{name}"):
            page.goto(url)
            expect(page.locator(f"td[data-heading={name}]")).to_contain_text(value)


def test_runs_that_stopped_early_are_samples_and_say_why(page, runs, server, leadline, no_plots):
    write_rows(
        "t.jsonl", [{"id": n, "question": f"What is item {n}?", "answers": ["barley"]} for n in range(60)]
    )
    run = ["run", *on(server, "dataset=file", "dataset.path=t.jsonl", "agent._target_=support.agents.Tier")]
    leadline(*run, "-m", "--prune", "--margin=0.3", "agent.wrong_every=0,1", "out=runs/sweep")
    whole, pruned = sorted((runs / "sweep").glob("[01]*"))
    leadline(*run, "--against", whole, "out=runs/new")
    for url, words in (
        ("/", "sample"),
        ("/runs/new", "The verdict was settled on a random sample of 24"),
        (f"/runs/sweep~{pruned.name}", json.loads((pruned / "summary.json").read_text())["stopped"]),
        ("/sweeps/sweep", "Pruned after"),
        (f"/compare?baseline=sweep~{whole.name}&candidate=new", "The candidate is a sample."),
    ):
        page.goto(url)
        expect(page.locator("main")).to_contain_text(words)
        assert "incomplete" not in " ".join(page.locator(".badge, .notice, .verdict").all_inner_texts())
    assert leadline("compare", whole, "runs/new", "--json").json["cells"][1]["status"] == "sample"
