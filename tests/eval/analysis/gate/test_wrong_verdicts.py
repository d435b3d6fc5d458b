"""Ways in which a worse candidate could pass, or a sound one fail."""

import json
import random
import shutil
from pathlib import Path

import pytest

from leadline.agent.common.paths import bundled_folder
from support.cli import on, rows, write_rows
from support.scored_runs import every, first, scored_run

QUICK = ("judge=lexical", "tracking.enabled=false", "fetch.enabled=false")
UNSCORED = (0, 0, 1)


def score_reports(leadline, name, claims, invented=0, key_points=True):
    """Score 100 reports that copy `claims` of their page's 20 facts. The first `invented` cite no readable page."""
    tasks, reports = [], []
    for n in range(100):
        facts = [
            f"Station K{n}x{fact} recorded {100 + 7 * fact} storms in {1900 + fact}" for fact in range(20)
        ]
        url, question = f"https://example.org/{n}", f"What did the stations of district {n} record?"
        tasks.append({"id": n, "question": question} | ({"key_points": facts[:4]} if key_points else {}))
        article = " ".join(f"{fact} [1]." for fact in facts[:claims]) + f"\n\n## References\n\n[1] {url}\n"
        sources = {} if n < invented else {"sources": {url: ". ".join(facts) + "."}}
        reports.append({"id": n, "prompt": question, "article": article, **sources})
    data = ("dataset=file", f"dataset.path={write_rows('tasks.jsonl', tasks)}")
    assert leadline("score", write_rows(f"{name}.jsonl", reports), *data, *QUICK, f"out={name}").code == 0


def test_cutting_reports_short_is_a_regression_and_missing_guards_are_named_first(leadline):
    score_reports(leadline, "old", 20)
    score_reports(leadline, "new", 2)
    verdict = leadline("gate", "old", "new", "--json").json
    assert verdict["exit_code"] == 1
    assert {reason["check"] for reason in verdict["reasons"]} == {"key_point_recall", "effective_citations"}
    same = leadline("gate", "old", "old")
    assert same.code == 0 and "Not guarded" in (line := same.out.splitlines()[2]) and "steps, cost" in line


def test_reports_that_cannot_be_checked_are_no_pass_and_are_not_within_the_margin(leadline, no_plots):
    score_reports(leadline, "old", 3, key_points=False)
    score_reports(leadline, "new", 3, invented=19, key_points=False)
    outcome = leadline("gate", "old", "new")
    assert outcome.code == 2 and "newly unscored" in outcome.out.splitlines()[2]
    for metric in ("task_completion", "citation_accuracy"):
        (conclusion,) = leadline("compare", "old", "new", "--metric", metric, "--json").json["conclusions"]
        assert {s["cell"]: s["finding"] for s in conclusion["standings"]} == {"A": "within", "B": "undecided"}
    assert leadline("gate", "new", "new").code == leadline("gate", "new", "old").code == 0


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        (every({}), first(2, {"citation_accuracy": (0, 0, 10)}), 0),
        (every({}), every({"citation_accuracy": (8, 10, 2)}), 2),
        (every({}), every({"citation_recall": (0.8, 1, 2)}), 2),
        (every({"key_point_recall": 1}), every({"key_point_recall": (1, 1, 1)}), 2),
        (
            first(15, {"task_completion": UNSCORED}),
            lambda n: {"task_completion": UNSCORED if n > 84 else 1},
            2,
        ),
        (every({"effective_citations": 20}), every({"effective_citations": (17, 1, 3)}), 2),
        (every({"effective_citations": 20}), every({"effective_citations": (10, 1, 3)}), 1),
    ],
)
def test_what_is_newly_unscored_matters_where_it_would_change_the_verdict(leadline, before, after, code):
    runs = scored_run(Path("old"), before, 100), scored_run(Path("new"), after, 100)
    assert leadline("gate", *runs).code == code


def test_pages_that_are_unreadable_as_often_as_before_block_nothing(leadline):
    rng = random.Random(0)

    def change(_):
        unread = sum(rng.random() < 0.15 for _ in range(20))
        return {"citation_accuracy": (20 - unread, 20 - unread, unread)}

    assert leadline("gate", *(scored_run(Path(name), change, 100) for name in ("old", "new"))).code == 0


@pytest.mark.parametrize("baseline", ["old", "now.json", "released.json"])
def test_both_costs_are_at_one_date(leadline, server, no_plots, baseline):
    """o3 cost five times as much before June 2025, and gpt-4o now costs a quarter more than it."""
    for out, name, as_of in (
        ("old", "o3", "2025-05-01"),
        ("same", "o3", "2025-09-01"),
        ("new", "gpt-4o", "2025-09-01"),
    ):
        model = (f"model.name={name}", "model.price_provider=openai", f"as_of={as_of}")
        assert (
            leadline(
                "run", *on(server)[:2], *QUICK, *model, "dataset.limit=10", "agent=react", f"out={out}"
            ).code
            == 0
        )
    leadline("promote", "old", "--to", "now.json")
    released = json.loads(Path("now.json").read_text())
    del released["run"]["price_providers"], released["run"]["corpus_copies"]
    Path("released.json").write_text(json.dumps(released))

    def cost(candidate):
        verdict = leadline("gate", baseline, candidate, "--json").json
        (metric,) = (metric for metric in verdict["metrics"] if metric["metric"] == "list_cost_usd")
        return verdict["exit_code"], pytest.approx(metric["after"] / metric["before"], abs=1e-3)

    assert (cost("same"), cost("new")) == ((0, 1), (1, 1.25))
    cells = leadline("compare", "old", "new", "--margin", "0.9", "--json").json
    assert cells["conclusions"][0]["choice"] == "A"


def priced(name, tokens, price=None, path=None, **info):
    model = {"name": name} | ({"price": {"input": price, "output": price}} if price else {})
    costs = {"tokens": tokens, "list_cost_usd": tokens * price / 1e6 if price else UNSCORED}
    return scored_run(Path(path or name), every(costs), 100, settings={"model": model}, **info)


def test_tokens_stand_in_for_cost_only_with_the_same_models(leadline):
    outcome = leadline("gate", priced("small", 1000), priced("large", 2000))
    assert outcome.code == 0 and outcome.out.splitlines()[2].startswith("Not guarded: cost")
    Path("policy.yaml").write_text("metrics: [steps, cost]")
    assert leadline("gate", "small", "large", "--policy", "policy.yaml").code == 2
    assert leadline("gate", "small", priced("small", 2000, path="wordy")).code == 1
    assert leadline("gate", priced("m", 1000, 10), priced("m", 2000, 1, path="discounted")).code == 1


def test_no_cell_is_the_cheapest_among_costs_that_cannot_be_compared(leadline, server, no_plots):
    def choice(*runs):
        comparison = leadline("compare", *runs, "--margin", "0.9", "--json").json
        return comparison["conclusions"][0]["choice"], " ".join(comparison["notes"])

    assert choice(priced("small", 3000, 1), priced("medium", 2000, 3))[0] == "A"
    chosen, notes = choice("small", "medium", priced("large", 1000))
    assert chosen is None and "no price for large" in notes
    files = [priced(name, tokens, 1, overrides=[f"model={name}"]) for name, tokens in (("a", 9), ("b", 5))]
    assert choice(*files)[0] == "B"

    sweep = (*on(server)[:2], *QUICK, "model.name=small,large", "model.price={input: 1, output: 2}")
    assert leadline("run", "-m", *sweep, "agent=closed_book", "dataset.limit=8", "out=sweep").code == 0
    chosen, notes = choice("sweep")
    assert chosen is None and "the same model.price" in notes


def test_a_cache_that_cannot_be_written_does_not_stop_the_verdict(leadline, monkeypatch):
    old, new = scored_run(Path("old")), scored_run(Path("new"))
    link = {"uri": "sqlite:///mlflow.db", "experiment_id": "1", "run_id": "r", "url": "", "seal": "s"}
    (new / "mlflow.json").write_text(json.dumps(link))
    monkeypatch.setenv("LEADLINE_CACHE", "old/run.json/cache")  # not even root can write there
    outcome = leadline("gate", old, new)
    assert outcome.code == 0 and outcome.out.startswith("Pass")


@pytest.mark.parametrize("error", [ZeroDivisionError, MemoryError, KeyboardInterrupt, SystemExit(1)])
def test_no_crash_exits_as_a_regression(leadline, monkeypatch, error):
    def crash(*_, **__):
        raise error

    monkeypatch.setattr("leadline.eval.cli.gate.run_gate", crash)
    assert leadline("gate", "old", "new").code == 2


def test_a_corpus_is_the_same_however_it_was_saved(leadline, server):
    original = bundled_folder("datasets") / "starter/corpus.jsonl"
    shutil.copy(original, "lf.jsonl")
    Path("crlf.jsonl").write_bytes(b"\xef\xbb\xbf" + original.read_bytes().replace(b"\n", b"\r\n"))
    write_rows("reversed.jsonl", rows(original)[::-1])
    write_rows("shorter.jsonl", rows(original)[:-1])
    for name in ("lf", "crlf", "reversed", "shorter"):
        settings = (f"search.path={name}.jsonl", "agent=closed_book", "dataset.limit=2", f"out={name}")
        assert leadline("run", *on(server, *settings)).code == 0
    assert leadline("gate", "lf", "crlf").code == leadline("gate", "crlf", "reversed").code == 0
    assert "corpora differ" in leadline("gate", "lf", "shorter").out

    released = json.loads(Path("lf/run.json").read_text())
    del released["corpus_copies"]
    Path("lf/run.json").write_text(json.dumps(released))
    assert leadline("gate", "lf", "crlf").code == 0
