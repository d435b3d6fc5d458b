"""A report as plain blocks, written once and shown in a terminal or as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rich.console import Console
from rich.text import Text

from leadline.eval.analysis.compare.terminal_table import FittedTable

_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]+")
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])")
_LINKED = re.compile(r"(@|://|(?<=www)\.|#(?=\d))")  # a forge links these, escaped or not
_LONGEST_CELL = 120
_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Diff:
    lines: Sequence[str]  # of a unified diff

    @property
    def printable(self) -> list[str]:
        return [_BREAKS.sub(lambda gap: " " * len(gap[0]), line) for line in self.lines]


@dataclass(frozen=True)
class Grid:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1  # how many columns hold words; the rest hold figures

    def __rich__(self) -> FittedTable:
        headings, *rows = (list(map(clip_middle, row)) for row in (self.headings, *self.rows))
        return FittedTable(headings, rows, self.labels)


Block = Heading | Bullets | Diff | Grid | str


def flatten_lines(text: str) -> str:
    return _BREAKS.sub(" ", text).strip()


def clip_middle(text: str, most: int = _LONGEST_CELL) -> str:
    text = flatten_lines(text)
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"


def for_terminal(blocks: Iterable[Block]) -> Iterator[Text | Grid | str]:
    for place, block in enumerate(blocks):
        match block:
            case Heading(text):
                yield Text(("\n" if place else "") + flatten_lines(text), style="bold")
            case Bullets(items):
                yield from (f"- {flatten_lines(item)}" for item in items)
            case Diff():
                yield from (Text(line, style=_DIFF_STYLES.get(line[:1], "")) for line in block.printable)
            case Grid():
                yield block
            case _:
                yield flatten_lines(block)


def as_text(blocks: Iterable[Block]) -> str:
    console = Console(width=140, color_system=None, markup=False, highlight=False, emoji=False)
    with console.capture() as captured:
        console.print(*for_terminal(blocks), sep="\n")
    return captured.get()


def as_markdown(blocks: Iterable[Block]) -> str:
    parts: list[str] = []
    for block in blocks:
        match block:
            case Heading(text):
                parts.append(f"{'###' if parts else '##'} {_escape(text)}")
            case Bullets(items):
                parts.append("\n".join(f"- {_escape(item)}" for item in items))
            case Diff():
                text = "\n".join(block.printable)
                fence = "`" + max(["``", *re.findall("`+", text)], key=len)
                parts.append(f"{fence}diff\n{text}\n{fence}")
            case Grid(headings, rows, labels):
                rule = ["---" if place < labels else "--:" for place in range(len(headings))]
                head, *body = ([_escape(clip_middle(cell)) for cell in row] for row in (headings, *rows))
                parts.append("\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body)))
            case _:
                parts.append(_escape(block))
    return "\n\n".join(parts) + "\n"


def _escape(text: str) -> str:
    return _LINKED.sub("\\1\u200b", _MARKUP.sub(r"\\\g<0>", flatten_lines(text)))
