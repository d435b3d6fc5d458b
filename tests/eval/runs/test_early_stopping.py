import json
from pathlib import Path

import pytest

from leadline.eval.analysis.gate.interim import is_settled
from leadline.eval.analysis.gate.policy import Policy
from leadline.eval.scoring.stats.sequential import plan_samples
from leadline.experiments.gate.stopping import SWEEPS, measure_against, measure_pruning
from leadline.experiments.gate.worlds import World, make_snapshot
from support.cli import on, rows, save, write_rows

TASKS = 60


@pytest.fixture
def run(leadline, server, no_plots):
    write_rows(
        "t.jsonl", [{"id": n, "question": f"What is item {n}?", "answers": ["barley"]} for n in range(TASKS)]
    )
    common = on(server, "dataset=file", "dataset.path=t.jsonl", "agent._target_=support.agents.Tier")
    return lambda *more: leadline("run", *common, *more)


def summary(path):
    return json.loads(Path(path, "summary.json").read_text())


def test_an_unchanged_agent_passes_on_a_sample_that_can_be_finished(leadline, run, server):
    run("out=old")
    leadline("promote", "old", "--to", "baseline.json")
    outcome = run("out=new", "--against", "baseline.json", "--json", "--markdown", "gate.md")
    assert (outcome.code, outcome.json["sample_of"], outcome.json["candidate"]["tasks"]) == (0, TASKS, 24)
    assert server.calls == TASKS + 24 and "random sample of 24" in Path("gate.md").read_text()
    assert outcome.json["changed"] == [] and "leadline resume new" in outcome.err
    assert (summary("new")["status"], summary("new")["stopped_early"]) == ("incomplete", "sample")
    assert leadline("promote", "new", "--to", "b.json").code == leadline("gate", "old", "new").code == 2

    assert leadline("resume", "new").code == leadline("gate", "old", "new").code == 0
    assert server.calls == 2 * TASKS and summary("new")["stopped_early"] is None
    assert [row["report"] for row in rows("new/results.jsonl")] == [
        row["report"] for row in rows("old/results.jsonl")
    ]


def test_a_large_drop_is_called_early_and_a_close_one_by_the_whole_run(leadline, run):
    run("out=old")
    early = run("out=bad", "agent.wrong_every=1", "--against", "old", "--json")
    assert (early.code, early.json["candidate"]["tasks"]) == (1, 12)
    close = run("out=close", "agent.wrong_every=8", "--against", "old", "--json")
    assert close.json == leadline("gate", "old", "close", "--json").json and close.json["sample_of"] is None


def test_must_pass_tasks_run_first_and_an_exception_settles_it(run):
    run("out=old")
    late = next(n for n in range(TASKS) if str(n) not in plan_samples(map(str, range(TASKS)), 0)[-1])
    save("policy.yaml", f"must_pass: [{late}]")
    outcome = run(
        "out=new", f"agent.crashes_on={late}", "--against", "old", "--policy", "policy.yaml", "--json"
    )
    assert (outcome.code, outcome.json["candidate"]["tasks"]) == (1, 12)


def test_what_cannot_be_gated_costs_no_call_and_a_run_cut_short_is_no_verdict(run, server):
    run("out=old")
    save("policy.yaml", "must_pass: [nobody]")
    for more in (["dataset.limit=30"], ["--policy", "policy.yaml"], ["-m", "seed=1,2"], ["--prune"]):
        assert run("out=new", "--against", "old", *more).code == 2
    assert server.calls == TASKS and not Path("new").exists()
    broke = run(
        "out=new", "model.price={input: 1000, output: 1000}", "budget_usd=0.000001", "--against", "old"
    )
    assert broke.code == 2 and "incomplete" in broke.out


TIERS = """cells:
  poor: [agent.wrong_every=1]
  enough: [agent.padding=50]
  dear: [agent.padding=500]
"""
PRUNED = ("+experiment=three.yaml", "-m", "--prune", "--margin", "0.3", "out=sweep")


def test_pruning_keeps_the_choice_says_why_and_can_be_undone(leadline, run, server):
    save("three.yaml", TIERS)
    outcome = run(*PRUNED, "--json")
    poor, enough, dear = outcome.json["cells"]
    assert (outcome.code, outcome.json["conclusions"][0]["choice"], enough["status"]) == (0, "B", "finished")
    assert "100 points behind" in poor["stopped"] and "enough is within 30 points" in dear["stopped"]
    assert any("Pruned, they took" in note for note in outcome.json["notes"])
    assert server.calls <= TASKS + 12 + 18
    shown = leadline("compare", "sweep")
    assert (
        shown.code == 0
        and "B (enough) is the cheapest" in shown.out
        and "C (dear): Pruned after" in shown.out
    )

    assert (
        leadline("resume", "sweep/2-dear").code == 0 and summary("sweep/0-poor")["stopped_early"] == "pruned"
    )
    whole = leadline("resume", "sweep", "--json").json
    assert {cell["status"] for cell in whole["cells"]} == {"finished"} and server.calls == 3 * TASKS
    assert whole["conclusions"][0]["choice"] == "B"


def test_a_pruning_sweep_that_is_cut_short_goes_on_pruning(leadline, run):
    save("three.yaml", TIERS)
    assert run(*PRUNED, "model.price={input: 1, output: 1}", "budget_usd=0.000001").code == 1
    resumed = leadline("resume", "sweep", "budget_usd=100", "--json")
    assert [cell["status"] for cell in resumed.json["cells"]] == ["pruned", "finished", "pruned"]


def test_cells_with_other_tasks_cannot_be_pruned(run):
    assert "same tasks" in run("-m", "dataset.limit=20,30", "--prune").err and not Path("runs").exists()


@pytest.mark.parametrize(
    ("policy", "settled"), [(None, True), ({"citation_accuracy": {"floor": 0.79}}, False)]
)
def test_a_sample_near_a_floor_settles_nothing(policy, settled):
    scores = make_snapshot("a", (100, 1), {"citation_accuracy": ([[10], [6]] * 50, 10)})
    assert is_settled(scores, scores, Policy(metrics=policy), 0.5) == settled


def test_stopping_saves_tasks_and_spend_in_simulation():
    _, alarms, share = measure_against(World(200, run_sd=0.5), 30)
    assert alarms <= 0.1 and share < 0.75
    _, caught, share = measure_against(World(200, accuracy=(0.8, 0.6), run_sd=0.5), 10)
    assert caught == 1 and share < 1 / 3
    _, same, spend = measure_pruning(SWEEPS[0], 15)
    assert same > 0.9 and spend < 0.5
