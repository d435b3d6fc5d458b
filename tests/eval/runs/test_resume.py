"""Nothing is lost, and nothing is paid for twice."""

import json
import random
import resource
import shutil
import signal
import subprocess
import threading
from collections import Counter
from pathlib import Path

import pytest

from leadline.agent.common.paths import bundled_folder
from leadline.eval.store.folder import lock_folder
from leadline.experiments.loopback.script import message
from leadline.experiments.loopback.server import HANG, Raw, completion
from support.cli import LEADLINE, on, rows, write_rows
from support.faults import error, recorded

SCENARIOS = {s["name"]: s for s in json.loads((Path(__file__).parents[2] / "fixtures/runs.json").read_text())}
TIMED = ("latency_s", "model_seconds")
ONE_CALL = [
    "agent._target_=support.agents.OneCall",
    "dataset=file",
    "dataset.path=tasks.jsonl",
    "parallel.tasks=1",
]

pytestmark = pytest.mark.usefixtures("quick_retries")


def outcome_of(folder):
    scores = rows(f"{folder}/scores.jsonl")
    return (
        [(row["task_id"], row["status"], row["report"]) for row in rows(f"{folder}/results.jsonl")],
        [{name: tally for name, tally in row["metrics"].items() if name not in TIMED} for row in scores],
        rows(f"{folder}/claims.jsonl"),
    )


def three_tasks():
    write_rows("tasks.jsonl", [{"id": name, "question": name} for name in ("t1", "t2", "t3")])


def asked(server):
    return [request["messages"][0]["content"] for request in server.requests]


def start(server, arguments, at_call):
    """Start Leadline in another process, and return once the server has had `at_call` requests in all."""
    reached = threading.Event()
    server.intercept = lambda _: reached.set() if server.calls >= at_call else None
    process = subprocess.Popen(
        [*LEADLINE, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    assert reached.wait(120), process.communicate()
    return process


def test_kills_repeat_only_the_calls_in_flight(leadline, server):
    """`experiments/reliability/kills.py` does the same at twenty moments."""
    overrides = on(server, "dataset.limit=8", "parallel.calls=4")
    leadline("run", *overrides, "out=unbroken")
    needed = server.calls
    moments = sorted(random.Random(0).sample(range(5, needed - 10), 3))
    for number, moment in enumerate(moments):
        process = start(
            server, ["resume", "run"] if number else ["run", *overrides, "out=run"], needed + moment
        )
        process.kill()
        process.communicate()
    assert leadline("resume", "run").code == 0
    assert outcome_of("run") == outcome_of("unbroken")
    assert server.calls - 2 * needed <= 4 * len(moments)


def test_ctrl_c_keeps_the_calls_in_flight_and_says_how_to_resume(leadline, server):
    server.delay_s = 0.02
    process = start(server, ["run", *on(server, "dataset.limit=8", "parallel.calls=4", "out=my run")], 20)
    process.send_signal(signal.SIGINT)
    assert "leadline resume 'my run'" in process.communicate()[1]
    assert process.returncode == 1
    usage = leadline("resume", "my run", "--json").json["usage"]
    assert usage["paid_calls"] == usage["model_calls"] == server.calls


def test_totals_cover_every_sitting(leadline, server):
    given, expected = (SCENARIOS["totals_on_resume"][part] for part in ("given", "expected"))

    def reply(request):
        tokens = given["tokens_per_task"][request["messages"][0]["content"]]
        usage = {"prompt_tokens": tokens - 1, "completion_tokens": 1, "total_tokens": tokens}
        return Raw(completion(request, {"content": "Done."}) | {"usage": usage})

    three_tasks()
    server.intercept = lambda request: reply(request) if server.calls < 3 else recorded("quota_exhausted")
    assert leadline("run", *on(server, *ONE_CALL, "out=run")).code == 1
    server.requests.clear()
    server.intercept = reply
    usage = leadline("resume", "run", "--json").json["usage"]
    assert asked(server) == expected["tasks_run_after_resume"]
    assert usage["tokens"] == usage["paid_tokens"] == expected["total_tokens"]


def test_a_torn_line_is_redone_from_the_journal(leadline, server):
    three_tasks()
    server.intercept = lambda _: None if server.calls < 3 else recorded("quota_exhausted")
    leadline("run", *on(server, *ONE_CALL, "out=run"))
    results = Path("run/results.jsonl")
    results.write_bytes(results.read_bytes()[:-40])
    server.requests.clear()
    server.intercept = None
    assert leadline("resume", "run").code == 0
    per_task = SCENARIOS["hard_kill"]["expected"]["results_per_task"]
    assert Counter(row["task_id"] for row in rows(results)) == per_task
    assert Counter(row["task_id"] for row in rows("run/scores.jsonl")) == per_task
    assert asked(server) == ["t3"]  # t2 ran again, and its call was already paid for


def test_repeats_differ_and_reuse_pays_nothing(leadline, server):
    given, expected = (SCENARIOS["repeats_with_cache"][part] for part in ("given", "expected"))
    write_rows("tasks.jsonl", [{"question": "Say a word."}])
    server.intercept = lambda _: {"content": given["model_replies_in_order"][server.calls - 1]}
    overrides = on(server, *ONE_CALL, f"repeats={given['repeats']}")
    leadline("run", *overrides, "out=first")
    assert server.calls == expected["requests_first_run"] == len({r["seed"] for r in server.requests})
    second = leadline("run", *overrides, "out=second", "reuse=first", "--json").json
    assert server.calls - expected["requests_first_run"] == expected["requests_second_run"]
    assert len({row["report"] for row in rows("second/results.jsonl")}) == expected["distinct_outputs"]
    assert outcome_of("second") == outcome_of("first")
    assert second["usage"]["paid_tokens"] == 0 and "latency_s" not in second["metrics"]


def test_a_task_lost_twice_fails_only_if_the_provider_is_up(leadline, server):
    three_tasks()
    poison = lambda request: error(500, "no") if "t2" in str(request["messages"]) else None  # noqa: E731
    server.intercept = poison
    assert leadline("run", *on(server, *ONE_CALL, "out=run"), "--json").json["tasks"]["lost"] == 1
    server.intercept = lambda _: error(503, "down")
    assert leadline("resume", "run", "--json").json["tasks"]["lost"] == 1
    server.intercept = poison
    outcome = leadline("resume", "run", "--json")
    assert (outcome.code, outcome.json["tasks"]["failed"], len(rows("run/results.jsonl"))) == (0, 1, 3)


def test_a_full_disk_stops_the_run_and_fails_no_task(leadline, server):
    overrides = on(server, "dataset.limit=6", "parallel.calls=2")
    leadline("run", *overrides, "out=unbroken")

    def little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    full = subprocess.run(
        [*LEADLINE, "run", *overrides, "out=run"], preexec_fn=little_room, capture_output=True, text=True
    )
    assert full.returncode == 1 and "disk space" in full.stderr and "Traceback" not in full.stderr
    assert leadline("resume", "run").code == 0
    assert outcome_of("run") == outcome_of("unbroken")


@pytest.fixture
def half_done(leadline, server):
    shutil.copytree(Path(__file__).parents[3] / "datasets/starter", "set")
    server.intercept = lambda _: None if server.calls < 20 else recorded("quota_exhausted")
    leadline(
        "run",
        *on(server, "dataset=file", "dataset.path=set", "dataset.limit=3", "parallel.calls=1", "out=run"),
    )
    server.intercept = None


@pytest.mark.parametrize("what", ["tasks", "corpus"])
def test_changed_inputs_are_refused(leadline, half_done, what):
    path = Path(f"set/{what}.jsonl")
    path.write_text(path.read_text().replace(" the ", " a "))
    outcome = leadline("resume", "run")
    assert outcome.code == 2 and f"its {what} changed" in outcome.err


def test_changed_prompts_and_settings_are_refused(leadline, half_done, monkeypatch):
    assert "model.name cannot change" in leadline("resume", "run", "model.name=other").err
    monkeypatch.setattr("leadline.agent.prompts.PROMPTS.fingerprint", "edited")
    assert "its prompts changed" in leadline("resume", "run").err


def test_a_run_resumes_from_another_folder_but_not_twice_at_once(leadline, half_done, monkeypatch):
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    with lock_folder(Path("../run")):
        assert "Another Leadline process" in leadline("resume", "../run").err
    assert leadline("resume", "../run").code == 0


def test_someone_elses_run_runs_no_code(leadline, half_done):
    info = json.loads(Path("run/run.json").read_text())
    info["settings"]["agent"] = {"_target_": "os.mkdir", "path": "planted"}
    info["overrides"] += ["agent._target_=os.mkdir", "agent.path=planted"]
    Path("run/run.json").write_text(json.dumps(info))
    outcome = leadline("resume", "run")
    assert outcome.code == 2 and "agent._target_" in outcome.err
    leadline("run", "replay=run")
    assert not Path("planted").exists()


@pytest.mark.parametrize("corpus", ["corpus.jsonl", "documents"])
def test_a_recording_replays_over_a_crlf_copy_of_its_corpus(leadline, server, corpus):
    pages = rows(bundled_folder("datasets") / "starter/corpus.jsonl")
    for copy, ending in (("lf", "\n"), ("crlf", "\r\n")):
        files = {f"documents/{n}.{['md', 'txt'][n % 2]}": page["text"] for n, page in enumerate(pages)}
        files["corpus.jsonl"] = "".join(json.dumps(page) + "\n" for page in pages)
        Path(copy, "documents").mkdir(parents=True)
        for name, text in files.items():
            Path(copy, name).write_text(text, "utf-8", newline=ending)
    settings = on(server, "dataset.limit=4", "search_cache.enabled=true")
    leadline("run", *settings, f"search.path=lf/{corpus}", "out=run")
    calls = server.calls
    outcome = leadline("run", *settings, f"search.path=crlf/{corpus}", "replay=run", "out=again")
    assert (outcome.code, server.calls) == (0, calls), outcome.err
    assert outcome_of("again") == outcome_of("run")
    assert leadline("gate", "run", "again").code == 0


def test_replay_needs_no_server_and_no_key_and_shows_a_change(leadline, server, monkeypatch):
    monkeypatch.setenv("MY_KEY", "a-key-for-the-test")
    leadline("run", *on(server, "dataset.limit=3", "model.api_key_env=MY_KEY", "as_of=2020-01-02", "out=run"))
    monkeypatch.delenv("MY_KEY")
    calls = server.calls
    assert leadline("run", "replay=run", "out=again", "tracking.enabled=false").code == 0
    assert outcome_of("again") == outcome_of("run")
    changed = leadline("run", "replay=run", "model.limits.section_words=77", "tracking.enabled=false")
    assert changed.code == 1 and server.calls == calls
    assert "at most 120 words" in changed.err and "at most 77 words" in changed.err


@pytest.mark.parametrize(
    ("limit", "stop"), [("limits.tokens=500", "token_limit"), ("limits.seconds=0.3", "time_limit")]
)
def test_a_task_limit_fails_the_task_and_counts_its_spend(leadline, server, limit, stop):
    search = [("search", {"query": "bridge"})]
    server.intercept = lambda r: (
        HANG
        if server.calls > 1 and stop == "time_limit"
        else message(r, search)
        if server.calls == 1
        else None
    )
    outcome = leadline("run", *on(server, "dataset.limit=1", limit), "--json")
    assert (outcome.code, outcome.json["stops"]) == (0, {stop: 1})
    assert outcome.json["metrics"]["task_completion"]["value"] == 0
    assert outcome.json["usage"]["tokens"] == outcome.json["usage"]["paid_tokens"]
