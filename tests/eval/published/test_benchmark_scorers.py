"""DeepResearch Bench II, SimpleQA, FRAMES and BrowseComp, from their makers' layouts to their metrics."""

import base64
import csv
import hashlib
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from leadline.agent.contract import Report
from leadline.agent.errors import ToolError
from leadline.eval.data.benchmarks import DeepResearchBench2
from leadline.eval.data.blocked import BlockedSource
from leadline.eval.data.short_answers import Frames, SimpleQa
from support.cli import on, rows, write_rows
from support.judging import LEXICAL, JudgeScript, between, judged_by, report, url, values

TITLE = "Tides and Locks of the Varn Canal: A Review of the Records"
SECRET = "Which lock keeper of Zorvath wrote diaries?"


@dataclass
class Judge(JudgeScript):
    def on_grade_report(self, text, schema):
        if "Offers an answer" not in text:
            return super().on_grade_report(text, schema)
        grade = "met" if between("report", text)[0].startswith("It was") else "unmet"
        return [{"grades": [{"criterion": 1, "grade": grade}]}]


@pytest.fixture
def score(leadline, server):
    server.script = Judge()

    def run(dataset, path, reports, *more):
        chosen = judged_by(server, f"dataset={dataset}", f"dataset.path={path}", *more)
        return leadline("score", write_rows("in.jsonl", reports), "--json", *chosen)

    return run


def write_table(path, *lines):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t" if path.endswith("tsv") else ",").writerows(lines)
    return path


def own(found, family):
    return {name.partition("/")[2]: value for name, value in found.items() if name.startswith(f"{family}/")}


def drb2_row(number, **rubric):
    blocked = {"title": TITLE, "authors": ["Ada Quill"], "urls": [url(2)]}
    content = {"task": "Why?", "rubric": rubric, "blocked": blocked}
    return {
        "id": f"task{number}+",
        "idx": number,
        "language": "en",
        "prompt": f"Why {number}?",
        "content": content,
    }


EXAMPLE = drb2_row(
    1,
    info_recall=["It is red", "It is old", "It is wide"],
    analysis=["It is tall", "It leaks badly"],
    presentation=["It is cheap"],
)


@pytest.mark.parametrize("cited", ["[2]", f"([{TITLE}](https://copy.example/a))"])
def test_drb2_worked_example(score, cited):
    """Items 1, 1, 0 / 1, -1 / 0."""
    body = f"It is red [1]. It is old. It is tall [1].\n\nIt leaks badly {cited}."
    write_rows("tasks_and_rubrics.jsonl", [EXAMPLE])
    found = values(score("drb2", ".", [report(body, "It is red.", "It leaks badly.", id="idx-1")]))
    assert own(found, "drb2") == pytest.approx(
        {"info_recall": 2 / 3, "analysis": 1 / 2, "presentation": 0, "total": 1 / 2, "blocked_rate": 1 / 6}
    )


def test_drb2_weighs_tasks_alike_and_counts_one_with_no_report(score):
    write_rows("t.jsonl", [EXAMPLE, *(drb2_row(number, analysis=["It is red"]) for number in (2, 3))])
    outcome = score("drb2", "t.jsonl", [report("It is red.", id=f"idx-{number}") for number in (1, 2)])
    total = outcome.json["metrics"]["drb2/total"]
    assert (total["value"], total["unscored"]) == (pytest.approx((1 / 6 + 1) / 2), 1)
    assert outcome.json["published"]["drb2"]["comparable"] is False


def test_drb2_needs_a_chat_model_before_any_call(leadline, server):
    outcome = leadline("run", *on(server, "dataset=drb2", f"dataset.path={write_rows('t.jsonl', [EXAMPLE])}"))
    assert (outcome.code, server.calls, "judge=llm" in outcome.err) == (2, 0, True)


class Snoop:
    async def research(self, question, session):
        seen = [hit.url for hit in await session.search("Varn canal", 3)]
        for number in (1, 2, 3):
            try:
                seen.append((await session.read(url(number))).url)
            except ToolError:
                seen.append("refused")
        return Report(" ".join(seen))


def test_a_blocked_source_is_neither_found_nor_read(leadline, server):
    server.script = Judge()
    titles = {1: "Canals", 2: "A paper", 3: f"(PDF) {TITLE}"}
    write_rows(
        "c.jsonl",
        [{"url": url(n), "title": title, "text": f"The Varn canal {n}."} for n, title in titles.items()],
    )
    chosen = [
        "dataset=drb2",
        f"dataset.path={write_rows('t.jsonl', [EXAMPLE])}",
        "search.path=c.jsonl",
        "out=run",
    ]
    outcome = leadline("run", *on(server), *judged_by(server, f"agent._target_={__name__}.Snoop", *chosen))
    assert outcome.code == 0, outcome.err
    (result,) = rows("run/results.jsonl")
    assert (result["report"], list(result["sources"])) == (f"{url(1)} {url(1)} refused refused", [url(1)])


@pytest.mark.parametrize(
    ("address", "title", "blocked"),
    [
        ("http://a.example/11/15/htm?utm_source=x#top", "", True),
        ("https://a.example/11/15v2", "", True),
        ("https://a.example/11/152", "", False),
        ("https://b.example/article?type=print&id=7", "", True),
        ("https://b.example/article?id=8", "", False),
        ("https://c.example", "[PDF] Tides and locks of the Varn Canal: a rev...", True),
        ("https://c.example", "Tides and locks of the Varn Canal", False),
    ],
)
def test_which_pages_are_the_blocked_source(address, title, blocked):
    source = BlockedSource(
        title=TITLE, urls=("https://www.a.example/11/15/", "https://b.example/article?id=7")
    )
    assert source.covers(address, title) is blocked


def test_simpleqa_worked_example(score, leadline):
    """Two correct and one incorrect. Not attempted: a refusal, a reply beside the point, and no report."""
    about = "{'topic': 'Art', 'answer_type': 'Person', 'urls': ['https://a.example']}"
    lines = [(about, f"Who {number}?", "Ada Quill") for number in range(6)]
    write_table("simple_qa_test_set.csv", ("metadata", "problem", "answer"), *lines)
    replies = [
        "It was Ada Quill.",
        "Perhaps Ada Quill.",
        "It was Bo Renn.",
        "Je ne sais pas.",
        "Diaries are old.",
    ]
    reports = [report(text, prompt=f"Who {number}?") for number, text in enumerate(replies)]
    found = own(values(score("simpleqa", ".", reports, "out=run", "dataset.tags=art")), "simpleqa")
    correct, attempted = 2 / 6, 2 / 3
    assert found == pytest.approx(
        {
            "correct": correct,
            "incorrect": 1 / 6,
            "not_attempted": 3 / 6,
            "correct_given_attempted": attempted,
            "f_score": 2 * correct * attempted / (correct + attempted),
        }
    )
    assert values(leadline("score", "run", "--json", *LEXICAL))["simpleqa/correct"] == correct


def test_frames_worked_example(score):
    links = "['https://a.example/1, https://a.example/2', 'en.wikipedia.org/wiki/Varn']"
    header = ("", "Prompt", "Answer", "wikipedia_link_1", "reasoning_types", "wiki_links")
    gold = ("Ada Quill", "1\n2", "It was written by Bo Renn.", "4")
    write_table(
        "test.tsv", header, *((n, f"Who {n}?", text, "", "A | B", links) for n, text in enumerate(gold))
    )
    reports = [report("It was Ada Quill.", id=f"frames-{number}") for number in range(3)]
    assert values(score("frames", ".", reports, "out=run"))["frames/accuracy"] == 1 / 4
    tasks = rows("run/tasks.jsonl")
    assert [task["answers"] for task in tasks] == [[text] for text in gold]
    assert tasks[0]["sources"] == [
        "https://a.example/1",
        "https://a.example/2",
        "https://en.wikipedia.org/wiki/Varn",
    ]


def encrypt(text, canary):
    key = hashlib.sha256(canary.encode()).digest()
    return base64.b64encode(bytes(byte ^ key[at % 32] for at, byte in enumerate(text.encode()))).decode()


@pytest.fixture
def browsecomp(leadline):
    gold = {"one": "Åda Quill", "two": "Bo Renn"}
    lines = [
        (encrypt(f"{SECRET} {key}", key), encrypt(answer, key), "Art", key) for key, answer in gold.items()
    ]
    return write_table("browse_comp_test_set.csv", ("problem", "answer", "problem_topic", "canary"), *lines)


REPLY = "Explanation: Zorvath had two keepers [1].\n\nExact Answer: Åda Quill\nConfidence: 80%"
REPLIES = [report(REPLY, "Zorvath had two keepers.", id=f"browsecomp-{number}") for number in range(2)]


def test_browsecomp_worked_example(score, browsecomp, server, leadline):
    assert values(score("browsecomp", browsecomp, REPLIES, "out=run"))["browsecomp/accuracy"] == 1 / 2
    assert SECRET in str(server.requests[0])
    assert values(leadline("score", "run", "--json", *LEXICAL))["browsecomp/accuracy"] == 1 / 2


def test_browsecomps_questions_stay_out_of_what_is_committed_or_shared(score, browsecomp, leadline):
    from mlflow import MlflowClient

    store = f"sqlite:///{Path('mlflow.db').resolve()}"
    score("browsecomp", browsecomp, REPLIES, "out=run", "tracking.enabled=true", f"tracking.uri={store}")
    Path("in.jsonl").unlink()
    assert leadline("promote", "run", "--to", "baseline.json").code == 0
    for command in (
        ["mine", "run"],
        *(["export", "run", "--format", kind] for kind in ("csv", "html", "sft")),
    ):
        outcome = leadline(*command, "--out", "copy")
        assert (outcome.code, "public" in outcome.err) == (2, True)
    assert "public" in leadline("correct", "run", "--out", "copy.jsonl").err
    client = MlflowClient(store)
    (logged,) = client.search_runs([client.get_experiment_by_name("leadline").experiment_id])
    assert logged.data.metrics["browsecomp/accuracy"] == 1 / 2

    subprocess.run(["git", "init", "-q"], check=True)
    files = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], text=True).split(
        "\n"
    )[:-1]
    assert {"run/summary.json", "baseline.json", "mlflow.db"} <= set(files)
    assert [file for file in files for word in (b"Zorvath", b"Renn") if word in Path(file).read_bytes()] == []


@pytest.mark.parametrize(
    ("dataset", "change", "cause"),
    [
        ("browsecomp", "three", "cannot be decrypted"),
        ("simpleqa", "one", "dataset=browsecomp"),
        ("file", "one", "dataset=browsecomp"),
    ],
)
def test_an_encrypted_file_is_never_read_as_noise(score, browsecomp, dataset, change, cause):
    Path(browsecomp).write_text(Path(browsecomp).read_text().replace(",one", f",{change}"))
    outcome = score(dataset, browsecomp, REPLIES)
    assert (outcome.code, cause in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("name", "reader", "folder", "count", "metric"),
    [
        ("drb2", DeepResearchBench2, "DeepResearch-Bench-II", 8, "drb2/total"),
        ("simpleqa", SimpleQa, "SimpleQA", 20, "simpleqa/correct"),
        ("frames", Frames, "FRAMES", 20, "frames/accuracy"),
    ],
)
def test_the_makers_samples_from_end_to_end(
    leadline, server, shared_data, name, reader, folder, count, metric
):
    server.script, path = Judge(), shared_data / "upstream" / folder
    assert len(reader(path=path).load(0).tasks) == count
    chosen = judged_by(server, "agent=closed_book", f"dataset={name}", f"dataset.path={path}", "out=run")
    found = leadline("run", "--json", *on(server), *chosen).json["metrics"][metric]
    assert (found["n"], found["unscored"]) == (count, 0)
    assert leadline("resume", "run").code == 0
