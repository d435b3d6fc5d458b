import json
import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

from leadline.eval import api
from leadline.eval.analysis.gate.policy import Policy
from support.cli import on
from support.scored_runs import FAILED, every, first, scored_run


def test_a_baseline_file_gives_its_run_s_verdict_and_names_no_machine(leadline, tmp_path):
    settings = {
        "dataset": {"path": "/home/ada lovelace/sets/tasks.jsonl"},
        "agent": {"command": "python /home/ada/agent.py"},
        "model": {
            "headers": {"x-team": "private"},
            "name": "org/model",
            "base_url": "http://private.example/v1",
        },
        "out": "private",
    }
    scored_run(
        tmp_path / "old", first(3, FAILED | {"failure": {"type": "timeout"}}), repeats=2, settings=settings
    )
    scored_run(tmp_path / "new", first(20, {"citation_accuracy": (1, 9, 1)}), settings=settings)
    assert leadline("promote", "old", "--to", "ci/baseline.json").code == 0
    text = (tmp_path / "ci/baseline.json").read_text()
    assert not any(word in text for word in ("ada", "private", "latency_s"))
    assert "org/model" in text and json.loads(text)["format"] == 1
    assert sum('"task_id"' in line for line in text.splitlines()) == 80
    from_file = leadline("gate", "ci/baseline.json", "new", "--json")
    assert (from_file.code, from_file.json) == (1, leadline("gate", "old", "new", "--json").json)


def test_bad_baseline_files_are_refused(leadline, tmp_path):
    scored_run(tmp_path / "run", tasks=3)
    leadline("promote", "run", "--to", "good.json")
    good = json.loads((tmp_path / "good.json").read_text())
    for values, told in [
        (good | {"format": 99}, "Upgrade"),
        (good | {"results": good["results"][1:]}, "should hold 3"),
        (good | {"results": good["results"] * 2}, "twice"),
        ([], "not a baseline"),
    ]:
        (tmp_path / "bad.json").write_text(json.dumps(values))
        outcome = leadline("gate", "bad.json", "run")
        assert outcome.code == 2 and told in outcome.err
    assert leadline("promote", "run", "--to", "run/run.json").code == 2
    assert leadline("promote", "run", "--to", "good.json").code == 0


def test_outside_text_stays_text(leadline, tmp_path):
    odd = "a|b <img src=x> [x](y) @team\n# \x1b[31m"

    def change(steps):
        return lambda number: {"task_id": f"{odd}{number}", "tags": [odd], "steps": steps}

    scored_run(tmp_path / "old", change(10))
    scored_run(tmp_path / "new", change(20), name=odd)
    outcome = leadline("gate", "old", "new", "--markdown", "out/gate.md", "--junit", "out/gate.xml")
    markdown = (tmp_path / "out/gate.md").read_text()
    assert outcome.code == 1 and "\x1b" not in outcome.out + markdown
    assert r"a\|b \<img src=x\> \[x\](y)" in markdown and "@team" not in markdown and "\n# " not in markdown
    suite = ElementTree.parse(tmp_path / "out/gate.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("7", "1", "0")
    assert [case.get("name") for case in suite.findall("testcase[failure]")] == ["steps"]


def test_the_gate_imports_nothing_slow(tmp_path):
    old, new = scored_run(tmp_path / "old"), scored_run(tmp_path / "new", every({"steps": 20}))
    code = (
        "import sys; from leadline.eval.cli.main import main; assert main(['gate', *sys.argv[1:]]) == 1;"
        "assert not {'hydra', 'openai', 'scipy.stats', 'mlflow', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, old, new], check=True, capture_output=True)


def test_real_runs_pass_unchanged_and_fail_with_a_wasted_round(leadline, server):
    for out, rounds in (("old", 1), ("same", 1), ("new", 2)):
        settings = ("dataset.limit=8", "agent.stop_early=false", f"agent.max_rounds={rounds}", f"out={out}")
        assert leadline("run", *on(server, *settings)).code == 0
    assert leadline("gate", "old", "same").code == 0
    outcome = leadline("gate", "old", "new")
    assert outcome.code == 1 and "The planner runs more rounds" in outcome.out


def test_real_judge_noise_is_no_alarm_and_a_worse_agent_is(leadline, shared_data):
    repeats = [f"repeats/run_{number}" for number in range(1, 10)]
    for name in (*repeats, "race"):
        assert (
            leadline("score", shared_data / "drb" / name, f"out={name}", "tracking.enabled=false").code == 0
        )
    policy = Policy(metrics=["race/overall"])
    assert sum(api.gate(*runs, policy).exit_code != 0 for runs in combinations(repeats, 2)) <= 3
    assert api.gate(repeats[0], "race", policy).status == "regression"
