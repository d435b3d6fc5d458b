"""Auditing and labelling, as a person does them."""

import asyncio
import itertools
import re
import shutil
from pathlib import Path

import pytest

from leadline.eval.cli.main import main
from leadline.eval.store.folder import RunFolder, lock_folder
from leadline.eval.web.guard import RequestGuard
from leadline.experiments.loopback.server import LoopbackServer
from support.browser import expect, open_page
from support.cli import on, rows, write_rows
from support.judging import LEXICAL, JudgeScript, judged_by, report
from support.web_app import HOSTILE, serving

pytestmark = pytest.mark.browser

FILLER = "Gulls circle over the quay on most days. " * 30
TOWN = {
    "url": "https://example.org/town",
    "title": "Orlhaven census",
    "text": f"[Home](/) [Census](/c)\n\n{FILLER}\n\n## Figures\n\n- [Harbour](/h) ward: **4,100** residents[3]\n"
    f"- Hill ward: 900\n\n{FILLER}\n\n| Year | Output |\n|---|---|\n| 2020 | 540 GWh |\n\n{FILLER}",
}
TOWN_REPORT = (
    "The Orlhaven census gives Harbour ward 4,100 residents [1]. Output in the year 2020 was 540 GWh [1]. "
    "Nobody has counted the cats of this town.\n\n**结论：**港区的居民最多[1]。\n\n"
    f"## References\n\n[1] {TOWN['url']}\n"
)


def depots():
    """Of each report's three claims one is true, and the lexical judge also passes the one that is turned round."""
    for n in range(40):
        page = f"Depot K{n} stores barley. The quarry owns depot K{n}. {FILLER} {HOSTILE}"
        body = f"Depot K{n} stores barley [1]. Depot K{n} owns the quarry [1]. Penguins {n} migrate at night [1]."
        yield report(body, page, id=f"d{n}")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    home = tmp_path_factory.mktemp("audit")
    task = {"id": "town", "question": "How many live in Harbour ward?", "answers": ["4,100"]}
    task |= {"key_points": ["Nobody has counted the cats", "Fish pass."], "rubric": ["Says: 540 GWh"]}
    pair = report("Depot K1 stores barley [1][2].", *["Depot K1 stores barley."] * 2)
    with LoopbackServer() as model, pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        patch.setenv("LEADLINE_CACHE", str(home / "cache"))
        write_rows("set/tasks.jsonl", [task])
        write_rows("set/corpus.jsonl", [TOWN])
        town = [
            write_rows("town.jsonl", [{"id": "town", "article": TOWN_REPORT}]),
            "dataset=file",
            "dataset.path=set",
        ]
        model.script = JudgeScript()
        priced = judged_by(model, "judge.model.price={input: 1, output: 2}")
        for name, command in {
            "town": ["score", *town, *LEXICAL],
            "graded": ["score", *town, *priced],
            "depots": ["score", write_rows("depots.jsonl", depots()), *LEXICAL],
            "rescored": ["score", "runs/depots", *LEXICAL],
            "pair": ["score", write_rows("pair.jsonl", [pair]), *LEXICAL],
            "agent": ["run", *on(model)[:3], *priced, "dataset.limit=1"],
        }.items():
            assert main([*map(str, command), f"out=runs/{name}"]) == 0
    return home / "runs"


@pytest.fixture
def page(browser, made, tmp_path, monkeypatch):
    """A laptop's window on a copy of the runs, which is the working folder."""
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "runs"))
    with serving("--runs", ".", "judge=lexical") as app, open_page(browser, app.url, 1366, 650) as opened:
        yield opened


@pytest.fixture
def late_replies(monkeypatch):
    """Every request takes 300 ms, and every other label longer, so that the next one overtakes it."""
    answer, delays = RequestGuard.__call__, itertools.cycle([0.7, 0.3])

    async def delayed(guard, request, call_next):
        if request.method == "POST":
            await request.body()
        if not request.url.path.startswith("/static"):
            await asyncio.sleep(next(delays) if request.method == "POST" else 0.3)
        return await answer(guard, request, call_next)

    monkeypatch.setattr(RequestGuard, "__call__", delayed)


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)


def expect_labels(page, *labels):
    expect(page.locator(".sign[data-yours]")).to_have_count(len(list(filter(None, labels))))
    for number, label in enumerate(labels, 1):
        expect(page.locator(f'[data-panel="{number}"]')).to_have_attribute("data-label", label)


def is_uncovered(element):
    """Whether the middle of each of its lines is what the reader sees at that spot."""
    return element.evaluate("""one => [...one.getClientRects()].every(
        (line) => document.elementFromPoint(line.x + line.width / 2, line.y + line.height / 2) === one)""")


def test_a_title_a_list_item_and_a_table_row_are_marked_in_full(page):
    page.goto("/runs/town/report?task=town#claim-1")
    marks = page.locator("[data-panel]:visible mark")
    expect(marks).to_have_text(["Orlhaven census", "Harbour ward: 4,100 residents"])
    page.keyboard.press("j")
    expect(marks).to_have_text(["| Year | Output |\n| 2020 | 540 GWh |"])
    page.keyboard.press("k")
    page.get_by_role("link", name="Read the whole source").click()
    expect(page.locator("mark")).to_have_text(["Orlhaven census", "Harbour ward: 4,100 residents"])


def test_stars_beside_chinese_punctuation_are_emphasis(page):
    page.goto("/runs/town/report?task=town")
    expect(page.locator(".prose strong")).to_have_text("结论：")
    expect(page.locator("main")).not_to_contain_text("**")


def test_a_report_with_no_prompt_is_refused_and_the_regression_set_stays_usable(page):
    page.goto("/runs/depots/report?task=d0")
    page.keyboard.press("r")
    expect(page.locator(".toast.is-failed")).to_contain_text("came with no prompt")
    assert not Path("regressions").exists() and "400" in page.problems.pop()
    page.goto("/runs/graded/report?task=town")
    page.keyboard.press("r")
    expect(page.get_by_role("button", name="In the regression set")).to_be_visible()


def test_quick_labels_and_changes_of_mind_are_all_saved_though_replies_are_late(late_replies, page):
    page.goto("/runs/depots/report?task=d0#claim-1")
    press(page, "31ja1j32n")  # a label given twice stays
    page.wait_for_url("**task=d1")
    page.go_back()
    expect_labels(page, "supported", "supported", "partial")
    page.wait_for_timeout(1000)  # for a label that was overtaken
    assert sorted((row["claim"], row["label"]) for row in rows("labels.jsonl")) == [
        ("Depot K0 owns the quarry.", "supported"),
        ("Depot K0 stores barley.", "supported"),
        ("Penguins 0 migrate at night.", "partial"),
    ]


def test_labels_show_after_back_and_in_a_rescored_run_and_count_once(page):
    page.goto("/runs/depots/report?task=d0#claim-1")
    press(page, "1j3j2")
    expect(page.locator("[data-saving]")).to_have_text("✓ Saved")
    page.get_by_role("link", name="Research").click()
    page.go_back()
    expect_labels(page, "supported", "unsupported", "partial")
    page.goto("/runs/rescored/report?task=d0#claim-2")
    expect_labels(page, "supported", "unsupported", "partial")
    press(page, "2j0")
    expect(page.locator("[data-saving]")).to_have_text("✓ Saved")
    assert [row["label"] for row in rows("labels.jsonl")] == ["supported", "partial"]


def test_a_label_that_cannot_be_saved_says_so_and_one_that_can_wait_is_sent_again(page):
    page.goto("/runs/depots/report?task=d0#claim-1")
    status = page.locator("[data-saving]")
    Path("labels.jsonl").mkdir()
    page.keyboard.press("1")
    expect(status).to_have_text("Not saved")
    expect(page.locator(".toast.is-failed")).to_contain_text("labels.jsonl")
    expect_labels(page, "")
    Path("labels.jsonl").rmdir()
    page.context.set_offline(True)
    page.keyboard.press("2")
    expect(status).to_contain_text("Not saved yet")
    page.context.set_offline(False)
    expect(status).to_have_text("✓ Saved")
    assert [row["label"] for row in rows("labels.jsonl")] == ["partial"]
    page.problems[:] = [each for each in page.problems if "Failed to load resource" not in each]


@pytest.mark.parametrize("size", [(1366, 650), (390, 760)], ids=["laptop", "phone"])
def test_the_passage_is_in_view_and_the_next_button_stays_put(page, size):
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    page.goto("/runs/town/report?task=town#claim-1")
    button = page.get_by_role("button", name="Next claim")
    box, seen = button.bounding_box(), 0
    for number in (2, 3, 4, 1, 2):
        page.mouse.click(box["x"] + 5, box["y"] + 5)
        expect(page.locator("[data-panel]:visible")).to_have_attribute("data-panel", str(number))
        expect(button).to_be_focused()
        assert button.bounding_box() == box
        for mark in page.locator("[data-panel]:visible mark").all()[: 1 if size[0] < 400 else None]:
            seen += 1
            assert is_uncovered(mark)
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
    assert seen >= 3 and page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_answers_key_points_and_rubric_items_show_their_verdicts(page):
    page.goto("/runs/graded/report?task=town")
    page.get_by_role("button", name="Meets 3 of 4 criteria").click()
    criteria = page.locator("[data-criterion]")
    expect(criteria.first).to_be_in_viewport()
    expect(criteria.locator(".badge")).to_have_text(["✓met", "✓met", "✕unmet", "✓met"])
    expect(criteria.locator("mark")).to_have_text(["4,100", "Nobody has counted the cats", "540 GWh"])


def test_a_claim_leads_to_the_call_that_wrote_it_and_the_judge_s_calls_add_up(page):
    claims, usage = rows("agent/claims.jsonl"), RunFolder(Path("agent")).summary().usage
    page.goto(f"/runs/agent/report?task={claims[0]['task_id']}#claim-{len(claims)}")
    page.keyboard.press("c")
    call = page.locator("details[open]")
    expect(call.locator("summary")).to_contain_text("writer")
    expect(call.locator(".is-reply mark")).to_contain_text(claims[-1]["text"].rstrip("."))
    expect(page.locator("#written")).to_be_in_viewport()

    judge, both = (page.locator(".totals tr", has_text=name).locator("td") for name in ("Judge", "Both"))
    assert usage.judge_calls > 1
    expect(judge).to_have_text(
        ["Judge", str(usage.judge_calls), "0", f"{usage.judge_tokens:,}", re.compile(r"\$0.00\d")]
    )
    expect(both.nth(3)).to_have_text(f"{usage.paid_tokens:,}")
    asked = page.locator("[data-judge-trace] details", has_text="give_verdicts").first
    asked.locator("summary").click()
    expect(asked.locator(".is-reply")).to_contain_text('"verdict"')
    page.keyboard.press("Escape")
    expect(page.locator("[data-panel]:visible")).to_contain_text(claims[-1]["text"])


def label_truly(page, first, last):
    for place in range(first, last + 1):
        expect(page.locator("[data-counter]")).to_contain_text(f"{place} of")
        page.keyboard.press("1" if "barley" in page.locator(".statement").inner_text() else "3")


def test_the_blind_queue_narrows_the_corrected_estimate(page):
    folder = RunFolder(Path("depots"))
    folder.write_info(folder.info.model_copy(update={"id": "fixed"}))  # it seeds the sample
    page.goto("/runs/depots/report?task=d0#claim-1")
    page.keyboard.press("3")  # picked by hand, so it is no part of the sample
    expect(page.locator("[data-saving]")).to_have_text("✓ Saved")
    page.goto("/runs/depots")
    page.get_by_role("link", name="Label a sample").click()
    estimate = page.locator(".estimate")
    expect(estimate).to_contain_text("after 20 more labels")
    expect(page.locator(".sheet mark").first).to_be_attached()
    assert not re.search("supported|partial|terms|lacks", page.locator(".sheet").inner_html())
    page.get_by_label("Claims to label").select_option("50")
    expect(page.locator("[data-counter]")).to_have_text("1 of 50")
    page.keyboard.press("j")  # a claim cannot be skipped
    label_truly(page, 1, 20)
    expect(estimate).to_contain_text("20 of 50 labelled")
    early = folder.summary().metrics["citation_accuracy_corrected"]
    expect(page.locator("[data-interval]")).to_have_text(f"{early.low:.1%} to {early.high:.1%}")

    page.reload()
    label_truly(page, 21, 50)
    expect(page.locator(".sheet")).to_contain_text("50 claims labelled")
    late = folder.summary().metrics["citation_accuracy_corrected"]
    assert late.n == 50 and late.low < 1 / 3 < late.high < 2 / 3
    expect(page.locator(".sheet")).to_contain_text(
        f"says 66.7%. With the labels, citation accuracy is {late.value:.1%}"
    )
    now, before = map(int, re.findall(r"(\d+) (?:points|at)", page.locator("[data-widths]").inner_text()))
    assert now < before == round(100 * (early.high - early.low))
    page.get_by_role("link", name="Back to the run").click()
    expect(page.locator("main")).to_contain_text(f"50 random claims, citation accuracy is {late.value:.1%}")


def test_the_queue_keeps_up_with_late_replies_and_a_change_of_mind(late_replies, page):
    page.set_viewport_size({"width": 390, "height": 760})
    page.goto("/runs/depots/queue")
    given = {}
    for place, key in ((1, "1"), (2, "1"), (3, "k"), (2, "4"), (3, "2")):
        expect(page.locator("[data-counter]")).to_have_text(f"{place} of 100")
        given[place] = page.locator("[data-id]").get_attribute("data-id")
        page.keyboard.press(key)
    page.reload()
    expect(page.locator("[data-counter]")).to_have_text("4 of 100")
    expect(page.locator("[data-id]")).to_be_visible()
    page.dispatch_event("body", "keydown", {"key": "1", "repeat": True})  # a key that is held labels nothing
    expect(page.locator("[data-counter]")).to_have_text("4 of 100")
    stored = {row["id"]: row["label"] for row in rows("depots/sample-labels.jsonl")}
    assert stored == dict(zip(given.values(), ("supported", "unclear", "partial"), strict=True))
    page.get_by_role("button", name="Previous claim").click()
    expect(page.locator("[data-blind][aria-pressed=true]")).to_contain_text("Partial")
    page.get_by_role("button", name="Whole source").click()
    expect(page.locator("blockquote:visible")).to_contain_text("<script>window.pwned=1</script>")
    assert page.evaluate("!window.pwned && document.documentElement.scrollWidth <= innerWidth")


def test_the_queue_returns_to_a_refused_label_and_counts_an_idle_source_as_wrong(page):
    page.goto("/runs/pair/queue")
    idle = page.get_by_label("Adds nothing").last
    with lock_folder(Path("pair")):
        idle.check()
        page.keyboard.press("1")
        expect(page.locator(".toast.is-failed")).to_contain_text("A label was not saved")
    assert "400" in page.problems.pop()
    idle.check()
    page.keyboard.press("1")
    expect(page.locator(".sheet")).to_contain_text("With the labels, citation accuracy is 50.0%")
