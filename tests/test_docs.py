"""The manual's links lead somewhere, and its commands are ones that Leadline accepts."""

import re
import shlex
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from leadline.eval.cli.compose.cells import build_cells
from leadline.eval.cli.log import tracking_changes
from leadline.eval.cli.main import COMMANDS, parse_arguments
from leadline.eval.cli.overrides import LAUNCHER_SETTING

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SAVED_MODULE = re.compile(r"as `(\w+\.py)`(?:.*\n)*?```python\n((?:.*\n)*?)```")


def tokens(page):
    for token in MarkdownIt("js-default").parse(page.read_text("utf-8")):
        yield from (token, *(token.children or ()))


def anchors(page):
    """As GitHub makes them from headings."""
    found = list(tokens(page))
    titles = [found[place + 1].content for place, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def dead_links(page):
    links = (token.attrGet("href") or token.attrGet("src") for token in tokens(page))
    for link in map(urlsplit, filter(None, links)):
        if not link.scheme:
            target = page.parent / unquote(link.path) if link.path else page
            if not target.exists() or (link.fragment and link.fragment not in anchors(target)):
                yield link.geturl()


def commands():
    for page in PAGES:
        for block in (token.content for token in tokens(page) if token.type in ("fence", "code_block")):
            for line in re.findall(r"^(?:uv run )?leadline (.*)", block.replace("\\\n", " "), re.MULTILINE):
                words = shlex.split(line, comments=True)
                yield pytest.param(page, words, id=f"{page.stem}: {' '.join(words)[:60]}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_and_anchors_resolve(page):
    assert list(dead_links(page)) == []


def test_dead_links_are_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `llm` judge\n\n[a](#the-llm-judge) [b](page.md#gone) ![c](gone.png) `[d](code)`")
    assert list(dead_links(page)) == ["page.md#gone", "gone.png"]


def test_the_readme_lists_every_page():
    linked = {token.attrGet("href") for token in tokens(PAGES[0])}
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= linked


def test_every_command_has_an_example():
    assert {example.values[1][0] for example in commands()} == set(COMMANDS)


@pytest.mark.parametrize(("page", "words"), list(commands()))
def test_a_command_parses_and_its_settings_compose(page, words, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for name, source in SAVED_MODULE.findall(page.read_text("utf-8")):
        Path(name).write_text(source)

    command, *rest = words
    arguments = parse_arguments(command, rest)
    overrides = getattr(arguments, "overrides", [])
    if command in ("run", "resume"):  # Ray is an optional extra, so its settings are only told from the rest
        overrides = [item for item in overrides if not LAUNCHER_SETTING.fullmatch(item)]
    if command in ("log", "history"):
        tracking_changes(overrides)
    assert not overrides or build_cells(overrides, sweep=getattr(arguments, "multirun", False))
