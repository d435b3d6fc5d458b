"""Output. Figures go to standard output, and all else to standard error. Outside text stays text in both."""

import argparse
import io
import logging
import re
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NoReturn, TextIO

import orjson
from pydantic_core import to_jsonable_python
from rich.console import Console, RenderableType

from leadline.agent.common.secrets import conceal
from leadline.agent.errors import InputError

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PROSE = re.compile(r".*[^\s./]\.")
_PIPE_WIDTH = 160

messages = Console(stderr=True, markup=False, highlight=False, emoji=False)
_stdout: ContextVar[TextIO] = ContextVar("stdout")


@contextmanager
def reserve_stdout() -> Iterator[None]:
    """Keep standard output for results. What a user's agent or scorer prints goes to standard error."""
    token = _stdout.set(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _stdout.reset(token)


def write_utf8() -> None:
    """Files and pipes get UTF-8, whatever the code page. A screen shows an escape for what it cannot show."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def printable(text: str) -> str:
    """Drop control characters, with which a report or a page could command the terminal."""
    return _CONTROL.sub("", text)


def print_status(text: str, style: str | None = None) -> None:
    messages.print(_wrap(printable(conceal(text)), messages), style=style, soft_wrap=True)


def show(*parts: RenderableType) -> None:
    """Print results. Put outside text through `printable` before it goes into a table."""
    console = Console(file=_stdout.get(sys.stdout), markup=False, highlight=False, emoji=False, width=width())
    for part in parts:
        if isinstance(part, str):
            console.print(_wrap(printable(part), console), soft_wrap=True)
        else:
            console.print(part)


def width() -> int:
    return Console().width if _stdout.get(sys.stdout).isatty() else _PIPE_WIDTH


def _wrap(text: str, console: Console) -> str:
    """Break sentences between words on a screen. A line that ends in a command or path stays whole, to copy."""
    if not (console.file.isatty() and _PROSE.fullmatch(text)):
        return text
    indent = "  " if text.startswith("- ") else ""
    return textwrap.fill(
        text, console.width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def show_text(text: str) -> None:
    print(text, file=_stdout.get(sys.stdout), flush=True)


def show_json(value: Any) -> None:
    show_text(orjson.dumps(to_jsonable_python(value), option=orjson.OPT_INDENT_2).decode())


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def add_gate_options(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--policy", type=Path, metavar="FILE", help="metrics, tolerances, floors and must-pass tasks"
    )
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="write the verdict for a pull request")
    parser.add_argument("--junit", type=Path, metavar="FILE", help="write the verdict as JUnit XML")


def refuse(message: str) -> NoReturn:
    raise InputError(f"{message[:1].upper()}{message[1:]}. See --help.")


def show_warnings() -> None:
    logging.getLogger("leadline").handlers = [_Warnings(logging.WARNING)]


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_status(record.getMessage(), style="yellow")
