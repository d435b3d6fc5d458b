"""Prompt templates. An undefined variable is an error, and values are never evaluated as templates."""

from functools import cached_property
from pathlib import Path

import jinja2

from leadline.agent.common.records import digest


class Prompts:
    def __init__(self, folder: Path, *fallbacks: Path) -> None:
        """A template that `folder` lacks is looked for in `fallbacks`."""
        self.folder = folder
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader([folder, *fallbacks]),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )

    def render(self, name: str, /, **values: object) -> str:
        return self._templates.get_template(f"{name}.jinja").render(values).strip()

    @cached_property
    def fingerprint(self) -> str:
        files = self.folder.rglob("*.jinja")
        return digest({file.relative_to(self.folder).as_posix(): file.read_text("utf-8") for file in files})


PROMPTS = Prompts(Path(__file__).parent)
