"""Shows a report's blocks in the terminal."""

from collections.abc import Iterable

from rich import box
from rich.table import Table
from rich.text import Text

from leadline.eval.cli.terminal import show
from leadline.eval.compare.document import Block, Bullets, Grid, Heading, clipped, one_line


def show_document(blocks: Iterable[Block]) -> None:
    for place, block in enumerate(blocks):
        match block:
            case Heading(text):
                show(Text(("\n" if place else "") + one_line(text), style="bold"))
            case Bullets(items):
                show(*(f"- {one_line(item)}" for item in items))
            case Grid(headings, rows, labels):
                table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
                for column, heading in enumerate(headings):
                    table.add_column(
                        clipped(heading), justify="left" if column < labels else "right", overflow="fold"
                    )
                for row in rows:
                    table.add_row(*map(clipped, row))
                show(table)
            case _:
                show(one_line(block))
