import os
import subprocess
from pathlib import Path

from support.tracking import edit, read


def commit(date):
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    command = ["git", *author, "commit", "--quiet", "--allow-empty", "-m", date]
    subprocess.run(command, check=True, env=os.environ | {"GIT_COMMITTER_DATE": f"{date}T12:00:00Z"})
    return subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()


def test_lines_follow_commits_and_never_join_unlike_runs(leadline, make_run, logged):
    make_run("no-commit")
    subprocess.run(["git", "init", "--quiet"], check=True)
    old, new = commit("2024-01-01"), commit("2024-02-01")
    runs = {"new": [], "old": [], "model": ["model.name=other"], "tasks": ["dataset.limit=1"], "judge": []}
    for name, overrides in runs.items():
        make_run(name, *overrides)
    edit("old/run.json", git={"commit": old, "dirty": True})  # run last, on the earlier commit
    edit("judge/run.json", fingerprints=read("judge/run.json")["fingerprints"] | {"judge": "another"})
    for name in ("no-commit", *runs):
        leadline("log", name, "tracking.traces=0")

    history = leadline("history", "--metric", "tokens,steps", "--out", "plot.svg", "--json").json
    assert (history["commits"], history["runs_without_commit"]) == ([old, new], 1)
    lines = sorted((series["points"] for series in history["series"]), key=len)
    assert [len(line) for line in lines] == [1, 1, 1, 2]
    assert [(point["commit"], point["dirty"]) for point in lines[-1]] == [(old, True), (new, False)]
    assert lines[-1][1]["metrics"]["tokens"] == read("new/summary.json")["metrics"]["tokens"]
    assert old[:7] in Path("plot.svg").read_text()

    unknown = leadline("history", "--metric", "tokns")
    assert unknown.code == 2 and "No run has the metric tokns" in unknown.err


def test_an_empty_store_is_said_to_be_so(leadline):
    outcome = leadline("history")
    assert outcome.code == 2 and "no finished run" in outcome.err and not list(Path().iterdir())
