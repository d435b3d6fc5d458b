from types import SimpleNamespace

import pytest

from leadline.eval.cli.main import main
from leadline.experiments.loopback.script import Script
from leadline.experiments.loopback.server import LoopbackServer
from support.cli import on
from support.web_app import HOSTILE, Inventing, hostile_set, serving


class Hostile(Script):
    def on_write(self, text, schema):
        return [call | {"content": f"{call['content']} {HOSTILE}"} for call in super().on_write(text, schema)]

    def on_write_outline(self, text, schema):
        (call,) = super().on_write_outline(text, schema)
        return [{"outline": [section | {"title": HOSTILE[:66]} for section in call["outline"]]}]


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """A good run, a worse one, a hostile one and a sweep, and the app over them."""
    home = tmp_path_factory.mktemp("web")
    runs, task = home / "runs", hostile_set(home / "hostile")
    with LoopbackServer() as model, pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEADLINE_CACHE", str(home / "cache"))
        hostile = ["dataset=file", f"dataset.path={home / 'hostile'}"]
        for name, script, more in (
            ("good", Script(), ["dataset.limit=12"]),
            ("bad", Inventing(), ["dataset.limit=12"]),
            ("hostile", Hostile(), hostile),
            ("sweep", Script(), ["-m", "dataset.limit=2", "agent=webweaver,todo"]),
        ):
            model.script = script
            assert main(["run", *on(model, *more, f"out={runs / name}")]) == 0
        model.script = Script()
        with serving("--runs", runs, *on(model)) as client:
            patch.undo()
            yield SimpleNamespace(client=client, runs=runs, model=model, hostile_task=task, Hostile=Hostile)


@pytest.fixture
def app(world):
    yield world.client
    world.model.intercept, world.model.script = None, Script()


@pytest.fixture(scope="module")
def browser():
    from support.browser import launch_browser

    with launch_browser() as running:
        yield running


@pytest.fixture
def page(browser, app):
    from support.browser import open_page

    with open_page(browser, app.url) as opened:
        yield opened
