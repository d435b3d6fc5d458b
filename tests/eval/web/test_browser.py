import shutil
from urllib.parse import urlencode

import pytest

from leadline.eval.store.folder import lock_folder
from support.browser import ask, expect, held_at
from support.cli import rows
from support.web_app import HOSTILE

pytestmark = pytest.mark.browser


def test_from_a_question_to_a_corrected_verdict_and_a_regression_case(page, world):
    question = "What programming language is Quillbase written in?"
    released = held_at(world.model, "write")
    key = ask(page, question)
    for _ in range(2):
        page.reload()
        expect(page.locator("[data-slot=outline] li")).to_have_count(2)
        expect(page.locator("[data-slot=searches] li").first).to_contain_text(question)
        expect(page.locator("[data-stage][aria-current]")).to_have_text("Write")
    assert key in world.client.get("/?show=running").text  # pages answer while it researches
    released.set()
    page.get_by_role("link", name="Audit the citations").click()

    claim = rows(world.runs / key / "claims.jsonl")[1]
    assert claim["verdict"] == "supported"
    page.locator('.claim[data-claim="2"]').first.click()
    panel = page.locator("[data-panel]:visible")
    expect(panel.locator("mark").first).to_have_text(claim["passage"])
    expect(panel).to_contain_text(claim["reason"])
    page.keyboard.press("d")
    expect(page.locator('.sign[data-claim="2"]').first).to_have_attribute("data-yours", "unsupported")
    page.reload()
    expect(panel.locator("[aria-pressed=true]")).to_contain_text("unsupported")
    page.keyboard.press("k")
    page.keyboard.press("a")
    expect(page.locator('.sign[data-claim="1"]').first).to_have_attribute("data-yours", "supported")
    expect(page.locator("[data-saving]")).to_have_text("✓ Saved")
    corrected, agreed = rows(world.runs / "labels.jsonl")
    assert (corrected["claim"], corrected["label"], agreed["label"]) == (
        claim["text"],
        "unsupported",
        "supported",
    )

    page.get_by_role("button", name="Add to regression set").click()
    expect(page.get_by_role("button", name="In the regression set")).to_be_visible()
    assert [task["question"] for task in rows(world.runs / "regressions/tasks.jsonl")] == [question]

    page.keyboard.press("t")
    page.locator("summary", has_text="planner").first.click()
    expect(page.locator("details[open]")).to_contain_text(question)


def test_two_ticked_runs_are_compared(page):
    page.goto("/")
    for key in ("good", "bad"):
        page.locator(f'[type=checkbox][value="{key}"]').check()
    page.get_by_role("button", name="Compare these two").click()
    expect(page.locator(".verdict h2")).to_contain_text("Regression")
    page.locator("#worse a").first.click()
    page.locator(".claim.is-unsupported").first.click()
    expect(page.locator("[data-panel]:visible")).to_contain_text("The source lacks 9071")


def test_a_running_run_updates_in_the_list(page, world):
    going = shutil.copytree(
        world.runs / "good", world.runs / "going", ignore=shutil.ignore_patterns("summary*")
    )
    with lock_folder(going):
        page.goto("/?q=going")
        expect(page.locator("tbody")).to_contain_text("running")
        shutil.copy(world.runs / "good/summary.json", going)
    expect(page.locator("tbody")).not_to_contain_text("running")
    shutil.rmtree(going)


def test_hostile_text_stays_text_in_a_narrow_window(page, world):
    def is_harmless():
        expect(page.locator("main")).to_contain_text("<script>window.pwned=1</script>")
        assert page.locator('main :is(script, img, [href^="javascript" i])').count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page.evaluate("window.pwned") is None

    page.set_viewport_size({"width": 390, "height": 800})
    world.model.script = world.Hostile()
    ask(page, f"What is Quillbase? {HOSTILE}")
    expect(page.get_by_role("link", name="Audit the citations")).to_be_visible()
    assert is_harmless()
    task = urlencode({"task": world.hostile_task})
    for url in ("/", "/runs/hostile", f"/runs/hostile/trace?{task}", f"/runs/hostile/report?{task}"):
        page.goto(url)
        assert is_harmless(), url
    page.locator(".sign").first.click()
    page.get_by_role("link", name="Read the whole source").first.click()
    assert is_harmless()


def test_a_saved_sweep_works_from_its_file_alone(page, world, leadline, tmp_path):
    assert leadline("export", world.runs / "sweep", "--format", "html", "--out", "sweep.html").code == 0
    text = (tmp_path / "sweep.html").read_text("utf-8")
    assert ' href="/' not in text and str(world.runs) not in text
    page.goto((tmp_path / "sweep.html").as_uri())
    expect(page.locator(".verdict:visible")).to_contain_text("Conclusion")
    assert page.locator(".plots img").first.evaluate("image => image.naturalWidth") > 0
    for _ in ("a cell", "its first task"):
        page.locator("td a.name:visible").first.click()
    page.locator(".sign:visible").last.click()
    expect(page.locator("[data-panel]:visible mark").first).to_be_visible()
    assert page.get_by_role("button", name="Agree").count() == 0
    page.keyboard.press("t")
    expect(page.get_by_role("heading", name="Timeline")).to_be_visible()
