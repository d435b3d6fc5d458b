"""Sharding, merging and the shares, with a loop in the place of Ray."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from leadline.agent.errors import InputError
from leadline.eval.cli.compose.cells import build_cells
from leadline.eval.runs.batch import Batch
from leadline.eval.runs.cluster.driver import Cluster
from leadline.eval.runs.cluster.shares import read_committed_usd
from leadline.eval.runs.cluster.worker import MOST_DEATHS, work_on
from leadline.eval.store import shards as sharding
from leadline.eval.store.folder import RunFolder
from leadline.experiments.loopback.server import HANG, Raw
from support.cli import on, rows, write_rows
from support.cluster import PRICED, findings, names_in

pytestmark = pytest.mark.usefixtures("no_plots")


def in_turn(shards):
    return [work_on(shard.path) for shard in shards]


@pytest.fixture
def sharded(leadline, server):
    def run(*overrides, shards=2, launch=in_turn):
        cells = build_cells(on(server, "dataset.limit=4", "out=sharded", *overrides), sweep=True)
        with Batch() as batch:
            path = batch.wait(
                Cluster(launch, shards).run_cells(batch, cells, "sweep" if len(cells) > 1 else None)
            )
        return RunFolder(path).summary()

    return run


def resume_on(cluster, path, changes):
    with Batch() as batch:
        batch.wait(cluster.resume_runs(batch, path, changes, trust=False))


def usd(server):
    return server.delivered_tokens / 1e6


def test_shards_merge_into_the_run_that_one_process_makes(leadline, server, sharded):
    summary = sharded("repeats=2", shards=3)
    whole = leadline("run", *on(server, "dataset.limit=4", "repeats=2", "out=whole"), "--json").json
    assert findings("sharded") == findings("whole")
    assert summary.usage.model_dump() == whole["usage"] and summary.status == "finished"
    assert names_in("sharded") == names_in("whole")

    calls = server.calls
    assert leadline("gate", "whole", "sharded").code == 0
    assert leadline("resume", "sharded").code == 0
    assert leadline("run", "replay=sharded", "out=again", "tracking.enabled=false").code == 0
    assert findings("again") == findings("whole") and server.calls == calls


def test_cells_on_workers_have_no_latency_in_a_comparison(leadline, sharded):
    sharded("agent=react,todo", "dataset.limit=2")
    cells = leadline("compare", "sharded", "--json").json["cells"]
    assert [("tokens" in cell["metrics"], "latency_s" in cell["metrics"]) for cell in cells] == [
        (True, False)
    ] * 2
    assert len(list(Path("sharded").glob("*todo/notes/*"))) == 2


def test_shares_add_up_to_the_budget_and_to_each_limit(sharded):
    given = []

    def launch(shards):
        given.extend(shard.info.settings for shard in shards)
        return in_turn(shards)

    limits = ("model.requests_per_minute=60000", "model.tokens_per_minute=4e9", "budget_usd=6")
    writers = ("roles.writer.name=a,b", "roles.writer.price={input:1,output:1}")
    sharded(*PRICED, *limits, *writers, "dataset.limit=3", launch=launch)
    assert [each["budget_usd"] for each in given] == [2, 1, 2, 1]
    assert {(each["model"]["requests_per_minute"], each["model"]["tokens_per_minute"]) for each in given} == {
        (15_000, 1e9)
    }
    assert {each["roles"]["writer"]["requests_per_minute"] for each in given} == {30_000}
    assert not any(each["tracking"]["enabled"] for each in given)


def test_a_spent_budget_stops_the_whole_and_a_resume_pays_nothing_twice(leadline, server, sharded):
    whole = leadline("run", *on(server, *PRICED, "dataset.limit=4", "out=whole"), "--json").json["usage"]
    server.calls = server.delivered_tokens = 0
    budget = whole["spent_usd"] * 0.7
    summary = sharded(*PRICED, f"budget_usd={budget}")
    assert summary.status == "incomplete" and "larger budget_usd" in summary.stopped
    assert 0 < usd(server) <= budget and summary.usage.spent_usd == pytest.approx(usd(server))

    left = []

    def launch(shards):
        left.append(sum(shard.info.settings["budget_usd"] for shard in shards) + usd(server))
        return in_turn(shards)

    resume_on(Cluster(launch, 3), Path("sharded"), {"budget_usd": 1})
    assert left == [pytest.approx(1)]
    assert findings("sharded") == findings("whole") and server.calls == whole["paid_calls"]


def test_what_a_cheap_cell_leaves_goes_to_a_dear_one(leadline, server, sharded):
    whole = leadline("run", *on(server, *PRICED, "dataset.limit=4", "out=whole"), "--json").json["usage"]
    rounds = []

    def launch(shards):
        rounds.append(len(shards))
        return in_turn(shards)

    budget = f"budget_usd={whole['spent_usd'] * 1.7}"
    sharded(*PRICED, budget, "agent=closed_book,webweaver", shards=1, launch=launch)
    assert rounds == [2, 1] and findings(next(Path("sharded").glob("1-*"))) == findings("whole")


def test_calls_that_outlive_their_worker_count_against_its_share(server, sharded):
    def launch(shards):
        [shard] = shards
        code = "import pathlib, sys, leadline.eval.runs.cluster.worker as w; w.work_on(pathlib.Path(sys.argv[1]))"
        worker = subprocess.Popen([sys.executable, "-c", code, shard.path])

        def kill_in_flight(request):
            if server.calls < 3:
                return None
            worker.kill()
            return HANG

        server.intercept = kill_in_flight
        assert worker.wait() == -signal.SIGKILL
        server.intercept = None
        unanswered.append(read_committed_usd(shard.path) - usd(server))
        endings = in_turn(shards)
        assert read_committed_usd(shard.path) == pytest.approx(usd(server) + unanswered[0])
        return endings

    unanswered = []
    summary = sharded(*PRICED, "budget_usd=0.015", "parallel.calls=1", shards=1, launch=launch)
    assert summary.status == "incomplete" and unanswered[0] > 500 / 1e6
    assert usd(server) + unanswered[0] <= 0.015
    assert summary.usage.paid_calls == server.calls - 1
    assert len({json.dumps(request) for request in server.requests}) == server.calls - 1


@pytest.mark.parametrize("killed", ["before merging", "while merging"])
def test_resume_takes_in_the_shards_of_a_killed_driver(leadline, server, sharded, killed):
    def launch(shards):
        work_on(shards[0].path)
        shutil.copytree("sharded", "killed")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sharded(launch=launch)
    assert len(rows("sharded/scores.jsonl")) == 2
    if killed == "while merging":
        shutil.copytree("killed/.shards", "sharded/.shards")
    run = "killed" if killed == "before merging" else "sharded"
    resumed = leadline("resume", run, "--json").json
    assert resumed["usage"]["paid_calls"] == resumed["usage"]["model_calls"] == server.calls
    leadline("run", *on(server, "dataset.limit=4", "out=whole"))
    assert findings(run) == findings("whole") and not Path(run, ".shards").exists()


def test_merging_follows_no_link(leadline, server):
    for name in ("runs/mine", "theirs"):
        leadline("run", *on(server, "dataset.limit=1", f"out={name}"))
    Path("theirs/.shards").symlink_to("../runs")
    sharding.merge_shards(RunFolder.open(Path("theirs")))
    assert RunFolder.open(Path("runs/mine")).summary().status == "finished"


def test_a_shard_that_kills_its_workers_stops_alone(server, sharded):
    def launch(shards):
        (shards[0].path / "attempts").write_bytes(b"." * MOST_DEATHS)
        return in_turn(shards)

    summary = sharded(launch=launch)
    assert (summary.tasks.ok, summary.tasks.pending) == (2, 2) and "died" in summary.stopped
    assert summary.usage.paid_calls == summary.usage.model_calls == server.calls


def test_a_worker_without_the_key_says_so_and_the_driver_does_not_step_in(server, sharded, monkeypatch):
    def launch(shards):
        monkeypatch.delenv("SOME_KEY")
        return in_turn(shards)

    monkeypatch.setenv("SOME_KEY", "only-on-the-driver")
    assert "On a worker: SOME_KEY is not set" in sharded("model.api_key_env=SOME_KEY", launch=launch).stopped
    assert server.calls == 0


def test_a_worker_with_other_tasks_refuses(server, sharded):
    def launch(shards):
        write_rows("tasks.jsonl", [{"id": "a", "question": "Another?"}])
        return in_turn(shards)

    write_rows("tasks.jsonl", [{"id": "a", "question": "One?"}])
    summary = sharded("agent=closed_book", "dataset=file", "dataset.path=tasks.jsonl", launch=launch)
    assert "tasks and the driver's differ" in summary.stopped and server.calls == 0


def test_lost_tasks_stay_lost_until_a_resume(leadline, server, sharded):
    server.intercept = lambda request: Raw({}, 503)
    summary = sharded("model.attempts=1")
    assert summary.tasks.lost == server.calls == 4 and "was lost" in summary.stopped
    server.intercept = None
    resume_on(Cluster(in_turn, 2), Path("sharded"), {})
    assert [row["status"] for row in rows("sharded/results.jsonl")] == ["ok"] * 4


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["shards=2"], "needs hydra/launcher=ray"),
        (["hydra/launcher=ray", "shards=0"], "from 1 to 999"),
        (["hydra/launcher=ray", "hydra.launcher.ray.init.runtime_env.env_vars.A=b"], "Ray's logs"),
        (["hydra/launcher=ray", "hydra.launcher.ray.init.namespace=${oc.env:A}"], "Ray's logs"),
        (["hydra/launcher=ray"], "pip install '.[ray]'"),
    ],
)
def test_bad_usage_is_refused_before_any_folder_is_made(leadline, server, monkeypatch, overrides, words):
    monkeypatch.setattr("leadline.eval.cli.compose.launcher.find_spec", lambda name: None)
    outcome = leadline("run", *on(server, *overrides))
    assert outcome.code == 2 and words in outcome.err and not names_in(".")


def test_a_secret_in_the_settings_goes_to_no_worker(sharded):
    with pytest.raises(InputError, match=r"model\.headers\.x-api-key holds a secret"):
        sharded("model.headers.x-api-key=typed-on-the-command-line")
