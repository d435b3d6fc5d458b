"""A question's page in every way that research can go."""

import shlex
import shutil
from contextlib import ExitStack

import pytest

from leadline.experiments.loopback.script import offered, section_in
from leadline.experiments.loopback.server import HANG, Raw
from support.browser import ask, expect, held_at, open_page
from support.cli import on, save
from support.web_app import Inventing, serving

pytestmark = pytest.mark.browser

QUESTION = "Who designed the Tarnwick Bridge?"


@pytest.fixture
def serve(browser, server, leadline, tmp_path, monkeypatch):
    """Start the app with overrides of its own, and return a page on it. `page.app` is its client."""
    monkeypatch.setattr("leadline.eval.runs.execute._GRACE_S", 0)
    with ExitStack() as stack:

        def start(*more, port=0):
            app = stack.enter_context(
                serving("--runs", tmp_path / "my runs", f"--port={port}", *on(server, *more))
            )
            page = stack.enter_context(open_page(browser, app.url, may_fail=True))
            page.app = app
            return page

        yield start


def finish_as_told(page, leadline, *more):
    _, *words = shlex.split(page.locator(".notice pre:visible").inner_text())
    assert leadline(*words, *more).code == 0
    expect(page.get_by_role("link", name="Audit the citations")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_text("")


def test_a_hang_and_a_long_rate_limit_are_shown(serve, server):
    page = serve()
    server.intercept = lambda request: HANG
    ask(page, QUESTION)
    expect(page.locator("[data-slot=wait]")).to_contain_text("Waiting for the planner's model")
    server.intercept = lambda request: Raw({"error": {"message": "Slow down"}}, 429, {"Retry-After": "290"})
    ask(page, QUESTION)
    for _ in range(2):
        expect(page.locator("[data-slot=wait]")).to_contain_text("again in 4 min")
        expect(page.locator("[data-slot=wait]")).to_contain_text("Slow down")
        page.reload()


def test_a_stopped_question_is_finished_by_its_command(serve, server, leadline):
    page, released = serve(), held_at(server, "write_outline")
    ask(page, QUESTION)
    expect(page.locator("[data-slot=searches] li").first).to_be_visible()
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("alert")).to_contain_text("It was stopped from its page.")
    released.set()
    finish_as_told(page, leadline)


def test_a_spent_budget_is_finished_by_its_command_and_the_name_stays(serve, leadline):
    page = serve("model.price={input: 1, output: 1}", "budget_usd=0.000001")
    ask(page, QUESTION)
    expect(page.get_by_role("alert")).to_contain_text("could pass the budget")
    finish_as_told(page, leadline, "model.name=another")
    page.goto("/")
    expect(page.locator("a.name")).to_have_text(QUESTION)


def test_a_question_outlives_its_server(serve, server, leadline):
    page, released = serve(), held_at(server, "write_outline")
    ask(page, QUESTION)
    expect(page.locator("[data-slot=searches] li").first).to_be_visible()
    page.app.stop_server()
    expect(page.locator(".offline")).to_contain_text("The server does not answer")
    expect(page.locator(".notice pre:visible")).to_contain_text("leadline resume")
    released.set()
    serve(port=page.app.url.rpartition(":")[2])
    expect(page.get_by_role("alert")).to_contain_text("The server was shut down.")
    finish_as_told(page, leadline)


def test_a_question_whose_folder_is_deleted_says_so(serve, server, tmp_path):
    page, released = serve(), held_at(server, "write_outline")
    key = ask(page, QUESTION)
    expect(page.locator("[data-slot=searches] li").first).to_be_visible()
    shutil.rmtree(tmp_path / "my runs" / key)
    released.set()
    expect(page.locator("main")).to_contain_text("moved or deleted")


def test_a_report_whose_citations_all_fail_says_so(page, world):
    world.model.script = Inventing()
    ask(page, QUESTION)
    expect(page.get_by_role("alert")).to_contain_text("No claim of this report is supported")
    expect(page.locator(".legend")).to_contain_text("unsupported")
    expect(page.locator(".stages .is-failed")).to_have_text("Check")
    page.locator(".claim.is-unsupported").first.click()
    expect(page.locator("[data-panel]:visible")).to_contain_text("The source lacks 9071")


def test_a_report_that_lost_a_section_names_it(page, world):
    def refuse_one_section(request):
        is_second = "write" in offered(request) and section_in(str(request["messages"])) == "s2"
        return {"content": ""} if is_second else None

    world.model.intercept = refuse_one_section
    ask(page, QUESTION)
    expect(page.get_by_role("alert")).to_contain_text("It lacks 1 section of its outline: Part 2.")
    expect(page.locator(".stages .is-partial")).to_have_text("Write")


def test_the_users_files_are_searched_and_named(serve):
    save("notes/heron facts.md", "# Herons\n\nHerons nest in tall trees by the river, far from the town.")
    save("notes/broken.pdf", "not a PDF")
    page = serve("search.path=notes")
    page.goto("/research")
    expect(page.locator(".unread")).to_contain_text("Skipped 'broken.pdf'")
    expect(page.get_by_label("Source")).not_to_contain_text("corpus")
    reply = page.app.post("/api/research", json={"topic": "Where do herons nest?", "search": "corpus"})
    page.goto(reply.headers["Location"])
    expect(page.locator(".facts")).to_contain_text("your files in notes")
    expect(page.locator("aside li")).to_contain_text("heron facts.md")
    expect(page.locator(".unread")).to_contain_text("Skipped 'broken.pdf'")


def test_the_judges_error_is_shown(serve, server, quick_retries):
    judge = ["judge.model.name=judge", f"judge.model.base_url={server.url}", "judge.model.attempts=1"]
    down = Raw({"error": {"message": "The judge is on fire"}}, 500)
    server.intercept = lambda request: down if request["model"] == "judge" else None
    page = serve("judge=llm", *judge)
    ask(page, QUESTION)
    expect(page.get_by_role("alert")).to_contain_text("The judge's provider failed on 1 report.")
    expect(page.get_by_role("alert")).to_contain_text("The judge is on fire")
    expect(page.locator(".stages .is-done")).to_have_count(3)


def test_asking_again_keeps_the_question_and_the_picks(page, app):
    page.goto(app.post("/api/research", json={"topic": QUESTION, "agent": "react"}).headers["Location"])
    expect(page.locator(".facts")).to_contain_text("the made-up starter documents")
    page.get_by_role("link", name="Ask again").click()
    expect(page.get_by_label("Question")).to_have_value(QUESTION)
    expect(page.get_by_label("Agent")).to_have_value("react")


@pytest.mark.parametrize(
    ("override", "cause"),
    [("search.path=nowhere", "does not exist"), ("model.api_key_env=UNSET_KEY", "UNSET_KEY")],
)
def test_the_set_up_is_checked_at_the_start_with_no_call(serve, server, capsys, override, cause):
    page = serve(override)
    page.goto("/research")
    expect(page.locator(".notice:visible")).to_contain_text(cause)
    assert cause in capsys.readouterr().err and server.calls == 0
