"""Turns a view into HTML. Every value is escaped, unless it comes from `markup`."""

import shlex
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from leadline.agent.common.wording import pluralize
from leadline.eval.analysis.compare.document import Block, Bullets, Diff, Grid, Heading
from leadline.eval.scoring.catalogue import describe
from leadline.eval.scoring.spend import describe_spend
from leadline.eval.web import wording
from leadline.eval.web.links import Links
from leadline.eval.web.markup import web_address

STATIC = Path(__file__).parent / "static"


@dataclass(frozen=True)
class View:
    template: str
    title: str = ""
    values: dict[str, Any] = field(default_factory=dict)


def render(view: View, links: Links) -> Markup:
    template = _templates().get_template(f"{view.template}.html")
    return Markup(template.render(view.values, title=view.title, links=links))


def sections(blocks: Iterable[Block]) -> dict[str, list[Block]]:
    """Group a command's own report by its headings."""
    grouped: defaultdict[str, list[Block]] = defaultdict(list)
    title = ""
    for block in blocks:
        if isinstance(block, Heading):
            title = block.text
        else:
            grouped[title].append(block)
    return dict(grouped)


def compile_templates() -> None:
    for name in _templates().list_templates():
        _templates().get_template(name)


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(describe=describe, describe_spend=describe_spend, wording=wording)
    environment.filters.update(
        number="{:,}".format,
        pluralize=pluralize,
        seconds=wording.seconds,
        along=lambda share: f"{min(max(share, 0), 1):.2%}",
        web_address=web_address,
        as_place=wording.name_place,
        for_shell=lambda value: shlex.quote(str(value)),
    )
    environment.tests.update(
        grid=lambda block: isinstance(block, Grid),
        bullets=lambda block: isinstance(block, Bullets),
        diff=lambda block: isinstance(block, Diff),
    )
    return environment
