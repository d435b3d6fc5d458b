import html
import random
import re
from collections import Counter
from pathlib import Path

from leadline.eval.store.folder import RunFolder
from leadline.experiments.judge.examples import CLAIMS
from support.cli import rows, write_rows
from support.judging import LEXICAL, report
from support.web_app import serving


def test_the_audit_marks_every_passage_and_shows_each_criterion(leadline):
    page = "The [dam](https://x.test/a) opened in 1987.[4]\n\nVisitors come daily.\n\n**Ada Quill** built the gates."
    task = {
        "id": "t",
        "question": "When?",
        "answers": ["1987"],
        "key_points": ["<b>Fish</b> pass."],
        "rubric": ["Is brief."],
    }
    write_rows("tasks.jsonl", [task])
    write_rows(
        "in.jsonl", [report("The dam opened in 1987 and Ada Quill built the gates [1].", page, id="t")]
    )
    assert (
        leadline("score", "in.jsonl", *LEXICAL, "dataset=file", "dataset.path=tasks.jsonl", "out=run").code
        == 0
    )
    with serving("--runs", ".", "judge=lexical") as app:
        audit = app.get("/runs/run/report", params={"task": "t"}).text
    assert re.findall(r'data-criterion="(\w+)" data-verdict="(\w+)"', audit) == [
        ("answer", "met"),
        ("key_point", "unmet"),
        ("rubric", "unscored"),
    ]
    assert re.findall("<mark>(.*?)</mark>", audit) == [
        "The dam opened in 1987 and Ada Quill built the gates.",
        "The dam opened in 1987.",
        "Ada Quill built the gates.",
    ]
    assert "A rubric needs judge=llm." in audit and "<b>Fish" not in audit


def test_spans_that_miss_their_passage_are_found_again_and_a_part_that_is_absent_is_named(leadline):
    page = "Visitors come daily. The dam opened in the spring of 1987."
    leadline(
        "score",
        write_rows("in.jsonl", [report("The dam opened in 1987 [1].", page, id="t")]),
        *LEXICAL,
        "out=run",
    )
    (claim,) = RunFolder(Path("run")).claims
    (check,) = claim.citations
    with serving("--runs", ".", "judge=lexical") as app:
        for change in ({"spans": ()}, {"spans": ((0, 38),)}, {"passage": f"Site menu {check.passage}"}):
            changed = claim.model_copy(update={"citations": (check.model_copy(update=change),)})
            Path("run/claims.jsonl").write_text(changed.model_dump_json() + "\n")
            audit = app.get("/runs/run/report", params={"task": "t"}).text
            assert re.findall("<mark>(.*?)</mark>", audit) == [check.passage]
            assert ("The judge quoted: " in audit) == ("passage" in change)


def write_real_claims(data, count):
    """Reports of ten claims each, and a corpus of the pages that they cite."""
    written = [
        row
        for name in ("fit-en", "fit-zh")
        for row in rows(CLAIMS / f"{name}.jsonl")
        if not row.get("header")
    ]
    claims = random.Random(0).sample(written, count)
    cited = {url for claim in claims for url in claim["urls"]}
    corpora = (rows(data / "tasks" / name / "corpus.jsonl") for name in {claim["corpus"] for claim in claims})
    write_rows(
        "pages.jsonl",
        {page["url"]: page for pages in corpora for page in pages if page["url"] in cited}.values(),
    )

    def article(batch):
        urls = list(dict.fromkeys(url for claim in batch for url in claim["urls"]))
        lines = [
            claim["claim"] + "".join(f"[{urls.index(url) + 1}]" for url in claim["urls"]) for claim in batch
        ]
        return "\n\n".join([*lines, "## References", *(f"[{n}] {url}" for n, url in enumerate(urls, 1))])

    batches = (claims[start : start + 10] for start in range(0, count, 10))
    write_rows("in.jsonl", [{"prompt": batch[0]["question"], "article": article(batch)} for batch in batches])


def list_passages(app, run):
    """Return each stored passage, and what the audit marks of its source."""
    claims, shown = rows(run + "/claims.jsonl"), []
    for task in dict.fromkeys(claim["task_id"] for claim in claims):
        shown += app.get(f"/runs/{run}/report", params={"task": task}).text.split('<div class="source"')[1:]
    checks = [check for claim in claims for check in claim["citations"]]
    return [
        (check["passage"], html.unescape(" ".join(re.findall("<mark>(.*?)</mark>", source, re.DOTALL))))
        for check, source in zip(checks, shown, strict=True)
        if check["passage"]
    ]


def is_marked_in_full(passage, marked):
    wanted, found = (re.findall(r"[^\W_]+", text.lower()) for text in (passage, marked))
    letters = "".join(found)
    return Counter("".join(wanted)) == Counter(letters) and all(word in letters for word in wanted)


def test_every_passage_of_500_claims_on_real_pages_is_marked_in_full(leadline, shared_data):
    write_real_claims(shared_data, 540)
    assert leadline("score", "in.jsonl", *LEXICAL, "search.path=pages.jsonl", "out=run").code == 0
    with serving("--runs", ".", "judge=lexical") as app:
        passages = list_passages(app, "run")
    assert sum(bool(claim["passage"]) for claim in rows("run/claims.jsonl")) >= 500
    assert [pair for pair in passages if not is_marked_in_full(*pair)] == []
