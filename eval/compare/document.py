"""A report as plain blocks, written once and shown in a terminal or as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, JustifyMethod
from rich.table import Table
from rich.text import Text

_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]+")
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])")
_LINKED = re.compile(r"(@|://|(?<=www)\.|#(?=\d))")  # a forge links these, escaped or not
_LONGEST_CELL = 120
_GAP = 2  # between columns


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Grid:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1  # how many columns hold words; the rest hold figures

    def __rich_console__(self, _: Console, options: ConsoleOptions) -> Iterator[Table | str]:
        """Figures that do not fit go into a further table with the same labels, so that none is broken."""
        columns = [
            [clipped(cell) for cell in column] for column in zip(self.headings, *self.rows, strict=True)
        ]
        widths = [max(map(cell_len, column)) + _GAP for column in columns]
        room = max(options.max_width + _GAP - sum(widths[: self.labels]), options.max_width // 3)
        parts: list[list[int]] = [[]]
        for place in range(self.labels, len(columns)):
            if parts[-1] and sum(widths[other] for other in (*parts[-1], place)) > room:
                parts.append([])
            parts[-1].append(place)
        for part in parts:
            places = [*range(self.labels), *part]
            table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
            for place in places:
                justify: JustifyMethod = "right" if place in part else "left"
                table.add_column(
                    Text(columns[place][0]), justify=justify, overflow="fold", no_wrap=place in part
                )
            for row in zip(*(columns[place][1:] for place in places), strict=True):
                table.add_row(*map(Text, row))
            yield from (table,) if part is parts[0] else ("", table)


Block = Heading | Bullets | Grid | str


def one_line(text: str) -> str:
    return _BREAKS.sub(" ", text).strip()


def clipped(text: str, most: int = _LONGEST_CELL) -> str:
    text = one_line(text)
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"


def for_terminal(blocks: Iterable[Block]) -> Iterator[Text | Grid | str]:
    for place, block in enumerate(blocks):
        match block:
            case Heading(text):
                yield Text(("\n" if place else "") + one_line(text), style="bold")
            case Bullets(items):
                yield from (f"- {one_line(item)}" for item in items)
            case Grid():
                yield block
            case _:
                yield one_line(block)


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
                parts.append(f"{'###' if parts else '##'} {_escaped(text)}")
            case Bullets(items):
                parts.append("\n".join(f"- {_escaped(item)}" for item in items))
            case Grid(headings, rows, labels):
                rule = ["---" if place < labels else "--:" for place in range(len(headings))]
                head, *body = ([_escaped(clipped(cell)) for cell in row] for row in (headings, *rows))
                parts.append("\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body)))
            case _:
                parts.append(_escaped(block))
    return "\n\n".join(parts) + "\n"


def _escaped(text: str) -> str:
    return _LINKED.sub("\\1\u200b", _MARKUP.sub(r"\\\g<0>", one_line(text)))
