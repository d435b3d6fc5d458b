import json
import shutil
from pathlib import Path

import pytest

from leadline.agent.errors import InputError
from leadline.eval import api
from leadline.eval.analysis.failures.mining import add_task
from leadline.experiments.loopback.server import Raw
from support.cli import on, rows, write_rows
from support.judging import LEXICAL, report
from support.web import Reply, WebServer, html_page

TEXTS = {
    "bridge": "The Tarnwick Bridge was designed by Ilse Marrowby.",
    "ferry": "The Selby ferry carries ninety cars on each sailing.",
    "moth": "Copper moths feed on marsh bellwort in the reserve.",
    "moth-2": "Copper prices fell, and moths ate the wool of the traders there.",
    "comet": "Halloran returns once in 143 years, astronomers say.",
    "private": "Salaries rose by nine percent during spring.",
}

pytestmark = pytest.mark.usefixtures("no_plots")


def url(name):
    return f"https://example.org/{name}"


def task(name, question, answer, source, **more):
    return {"id": name, "question": question, "answers": [answer], "sources": [url(source)], **more}


TASKS = [
    task("ferry", "How many cars does the Selby ferry carry?", "ninety", "ferry", tags=["sea"]),
    task("bridge", "Who designed the Tarnwick Bridge?", "Marrowby", "bridge", tags=["land"]),
    task("missed", "When do copper moths see the comet?", "143", "comet", tags=["land"]),
    task("left-out", "What colour is the Selby ferry?", "green", "ferry"),
    task("left-out-2", "How long is the Tarnwick Bridge?", "1,340", "bridge"),
]


@pytest.fixture
def run(leadline, server):
    write_rows("data/corpus.jsonl", [{"url": url(name), "text": text} for name, text in TEXTS.items()])

    def make(out, tasks=TASKS, *overrides):
        write_rows("data/tasks.jsonl", tasks)
        quick = ["agent.max_rounds=1", "model.limits.pages=1", "model.limits.reads=false"]
        leadline("run", *on(server, *quick, "dataset=file", "dataset.path=data", f"out={out}", *overrides))
        return api.RunFolder.open(Path(out))

    return make


@pytest.fixture
def mine(leadline):
    def call(*arguments):
        outcome = leadline("mine", *arguments, "--out", "set", "--json")
        assert outcome.code == 0, outcome.err
        return outcome.json

    return call


def mined():
    return {row["id"]: row for row in rows("set/tasks.jsonl")}


def urls():
    return {row["url"] for row in rows("set/corpus.jsonl")}


def files():
    return {path.name: path.read_bytes() for path in Path("set").iterdir()}


def failures(folder):
    return {score.task_id: score.failure and score.failure.type for score in folder.scores}


def test_a_mined_set_fails_in_the_same_way_with_nothing_else_at_hand(run, mine):
    first = run("a")
    assert mine("a")["types"] == {"omission": 2, "retrieval": 1}
    assert mined()["missed"]["failure"] | {"reason": ""} == {
        **{"type": "retrieval", "step": 2, "expected": "143", "reason": "", "run": first.info.id},
        **{"actual": mined()["missed"]["failure"]["actual"], "flaky": None, "cause": "", "fix": ""},
    }
    assert mined()["missed"]["failure"]["actual"].startswith("Copper")
    assert mined()["bridge"]["tags"] == ["land", "anchor"]
    assert {url("comet"), url("moth"), url("moth-2")} <= urls()  # gold, read, and only listed
    assert url("private") not in urls()
    shutil.rmtree("data")
    assert failures(run("b", [], "dataset.path=set")) == failures(first)


def test_edits_deletions_and_own_columns_last_and_a_second_mining_changes_nothing(run, mine):
    run("a")
    mine("a")
    before = files()
    assert mine("a", "a")["already_there"] == 3
    assert files() == before

    kept = mined()
    del kept["left-out"], kept["ferry"]
    kept["missed"] |= {"question": "Reworded?", "id": "renamed", "owner": "我们"}
    edited = "\r\n".join(json.dumps(row) for row in kept.values()).encode()
    Path("set/tasks.jsonl").write_bytes(edited)
    Path("set/tasks.jsonl").chmod(0o600)
    assert mine("a")["deleted"] == 2
    assert Path("set/tasks.jsonl").read_bytes() == edited

    run("b", [task("new", "Where is the Selby ferry moored?", "Hull", "ferry")])
    mine("a", "b")
    assert Path("set/tasks.jsonl").read_bytes().startswith(edited)
    assert Path("set/tasks.jsonl").stat().st_mode & 0o777 == 0o600
    assert set(mined()) == {"renamed", "left-out-2", "bridge", "new"}


def test_questions_and_not_ids_decide_what_is_a_duplicate(run, mine):
    one = run("a", [TASKS[3]])
    respelt = TASKS[3] | {"id": "x", "question": "what  colour is the selby ferry"}
    other = run("b", [respelt, TASKS[4] | {"id": "left-out"}])
    mine("a", "b")
    first, second = mined().values()
    assert (first["failure"]["run"], first["failure"]["flaky"]) == (f"{one.info.id},{other.info.id}", False)
    assert (second["id"][:9], second["question"]) == ("left-out-", TASKS[4]["question"])


def test_a_limit_balances_types_takes_steady_failures_first_and_matches_anchors(run, mine, server):
    run("a", TASKS, "repeats=2")
    server.intercept = lambda request: {"content": "?"} if "How many cars" in str(request) else None
    run("b", [TASKS[0]])
    assert mine("a", "b", "--limit", 1)["over_limit"] == 3
    assert [row["failure"]["flaky"] for row in mined().values() if "failure" in row] == [False]
    assert mine("a", "b", "--limit", 3)["types"] == {"retrieval": 1, "parameter": 1}
    assert mined()["ferry"]["failure"]["flaky"] is True
    assert mine("a", "b", "--limit", 3)["added"] == []


def test_an_anchor_is_like_its_failure(run, mine):
    run("a", TASKS[:3])
    mine("a")
    assert list(mined()) == ["missed", "bridge"]


def test_lost_tasks_are_not_failures(run, mine, server, quick_retries):
    server.intercept = lambda _: Raw("down", 503)
    assert run("a", TASKS[:1], "model.attempts=1").summary().tasks.lost == 1
    assert mine("a")["total"] == 0
    assert not Path("set").exists()


def test_a_sweep_is_mined_as_its_cells(run, mine):
    with pytest.raises(InputError, match="is a sweep"):
        run("sweep", [TASKS[3]], "-m", "seed=1,2")
    mine("sweep")
    assert len(mined()["left-out"]["failure"]["run"].split(",")) == 2


@pytest.mark.parametrize("change", ["foreign", "edited"])
def test_a_corpus_that_is_not_surely_the_runs_own_is_not_read(run, mine, change):
    info = run("a").info
    if change == "foreign":
        Path("planted.py").write_text("open('ran', 'w')")
        settings = info.settings | {"search": {"_target_": "planted.Search", "path": "data/corpus.jsonl"}}
        Path("a/run.json").write_text(info.model_copy(update={"settings": settings}).model_dump_json())
    else:
        write_rows("data/corpus.jsonl", [*rows("data/corpus.jsonl"), {"url": "x", "text": "More."}])
    assert "_missing_sources" in mine("a")["warnings"][0]
    assert url("comet") not in urls()
    assert mined()["missed"]["_missing_sources"] == [url("comet")]
    assert not Path("ran").exists()
    assert run("b", [], "dataset.path=set").summary().tasks.ok == 5


def test_a_foreign_run_gets_its_pages_from_a_corpus_that_the_user_names(run, mine):
    info = run("a").info
    Path("a/run.json").write_text(info.model_copy(update={"seal": ""}).model_dump_json())
    assert mine("a", "--corpus", "data")["warnings"] == []
    assert {url("comet"), url("moth-2")} <= urls()


def test_a_web_run_brings_its_pages_and_the_snippets_of_those_not_read(run, mine):
    with WebServer() as web:
        hits = [{"url": f"{web.url}/{name}", "title": name, "content": f"On the {name}."} for name in TEXTS]
        page = Reply(html_page("Bridge", TEXTS["bridge"]), headers={"content-type": "text/html"})
        web.routes = {"/search": Reply({"results": hits[:2]}), "/bridge": page}
        engine = ["search=searxng", f"search.base_url={web.url}", "search.reader.allow_private=true"]
        run("a", [{"question": "How long is the bridge?", "answers": ["1,340"]}], *engine)
    mine("a")
    whole, snippet = rows("set/corpus.jsonl")
    assert TEXTS["bridge"] in whole["text"]
    assert snippet["text"] == "On the ferry."


def test_one_task_can_be_added_even_after_it_was_deleted(run):
    folder = run("a")
    assert add_task(folder, "missed", Path("set")).types == {"retrieval": 1}
    assert add_task(folder, "missed", Path("set")).already_there == 1
    Path("set/tasks.jsonl").write_text("")
    add_task(folder, "missed", Path("set"))
    add_task(folder, "ferry", Path("set"))
    assert [row["tags"] for row in mined().values()] == [["land"], ["sea", "anchor"]]
    with pytest.raises(InputError, match="no scored task"):
        add_task(folder, "nope", Path("set"))


LOG = """Task,Expected result,Actual result,Failing step,Failure type,Root cause,Fix,Ticket link
Who designed the Tarnwick Bridge?,Ilse Marrowby,Nobody,step 3,Argument error,No schema,Validate,https://t.test/1
who designed the Tarnwick bridge,Marrowby,Nobody,3,timeout,,,
What do moths eat?,Copper moths feed on marsh bellwort in the reserve,Wool,search,wrong tool,,,
"""


def test_a_hand_kept_log_becomes_a_set_that_runs(run, mine):
    Path("log.csv").write_text(LOG)
    mine("log.csv", "--corpus", "data", "--keep", "ticket link")
    first, second = mined().values()
    assert (first["answers"], first["_Ticket link"]) == (["Ilse Marrowby"], "https://t.test/1")
    noted = {"type": "parameter", "step": 3, "actual": "Nobody", "cause": "No schema", "fix": "Validate"}
    assert noted.items() <= first["failure"].items()
    assert (second["failure"]["type"], second["_step"], len(second["key_points"])) == (
        "selection",
        "search",
        1,
    )
    assert run("b", [], "dataset.path=set").summary().tasks.ok == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere --out set", "does not exist"),
        ("data --out set", "not a run folder"),
        ("bad.csv --out set", "row 2: the failure type 'gremlins'"),
        ("total.csv --out set", "row 3: it says nothing of a failure"),
        ("log.csv --out set --limit 0", "1 or more"),
        ("log.csv --out log.csv", "cannot be made"),
        ("log.csv --out data", "Save it as tasks.jsonl"),
        ("log.csv --out a", "holds a run"),
    ],
)
def test_bad_input_is_refused_with_its_cause(leadline, arguments, message):
    Path("log.csv").write_text(LOG)
    Path("bad.csv").write_text("task,type\nWhy?,gremlins\n")
    Path("total.csv").write_text("task,step,type\nWhy?,3,loop\nTotal,3,\n")
    write_rows("data/tasks.csv", [])
    write_rows("a/run.json", [])
    outcome = leadline("mine", *arguments.split())
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err
    assert not Path("set").exists()


def test_reports_with_no_prompt_are_never_mined(leadline):
    invented = report("Penguins migrate at night [1].", "The ferry carries cars.")
    leadline("score", write_rows("none.jsonl", [invented]), *LEXICAL, "out=none")
    assert (
        "no prompt are left out" in leadline("mine", "none", "--out", "set").err and not Path("set").exists()
    )
    some = write_rows("some.jsonl", [invented, invented | {"prompt": "When do penguins migrate?"}])
    leadline("score", some, *LEXICAL, "out=some")
    assert "no prompt are left out" in leadline("mine", "some", "--out", "set").err
    assert [row["question"] for row in rows("set/tasks.jsonl")] == ["When do penguins migrate?"]
