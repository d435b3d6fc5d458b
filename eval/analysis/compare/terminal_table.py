"""A table for a terminal of any width, in which no word or figure is cut."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions
from rich.table import Table
from rich.text import Text

_GAP = 2  # between columns


@dataclass(frozen=True)
class FittedTable:
    """Labels wrap between words, and figures that do not fit go into a further table with the same labels."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1  # how many columns hold words; the rest hold figures

    def __rich_console__(self, _: Console, options: ConsoleOptions) -> Iterator[Table | Text]:
        columns = list(zip(self.headings, *self.rows, strict=True))
        whole = [max(1, *map(cell_len, column)) for column in columns]
        least = [max(map(cell_len, " ".join(column).split()), default=1) for column in columns[: self.labels]]
        room = options.max_width + _GAP
        if _span(least) + max(whole[self.labels :], default=-_GAP) + _GAP > room:
            yield from self._stacked()
            return

        beside = min(max(room - _span(whole[: self.labels]), room // 3), room - _span(least))
        parts: list[list[int]] = [[]]
        for place in range(self.labels, len(columns)):
            if parts[-1] and _span([whole[other] for other in (*parts[-1], place)]) > beside:
                parts.append([])
            parts[-1].append(place)
        for part in parts:
            figures = [whole[place] for place in part]
            widths = [*_widen(least, whole, room - _span([*least, *figures])), *figures]
            places = [*range(self.labels), *part]
            table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
            for place, width in zip(places, widths, strict=True):
                heading = Text(self.headings[place])
                table.add_column(heading, width=width, justify="right" if place in part else "left")
            for row in self.rows:
                table.add_row(*(Text(row[place]) for place in places))
            yield from (table,) if part is parts[0] else (Text(), table)

    def _stacked(self) -> Iterator[Text]:
        """For words too long to stand side by side: a line for each cell."""
        for first, *cells in self.rows:
            yield Text(first)
            for heading, cell in zip(self.headings[1:], cells, strict=True):
                if cell:
                    yield Text(f"  {heading}: {cell}" if heading else f"  {cell}")


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + _GAP * len(widths)


def _widen(least: Sequence[int], whole: Sequence[int], spare: int) -> list[int]:
    """Share the spare room evenly. A column that needs less than its share leaves the rest to the others."""
    widths = list(least)
    neediest_last = sorted(range(len(least)), key=lambda place: whole[place] - least[place])
    for served, place in enumerate(neediest_last):
        more = min(whole[place] - least[place], spare // (len(least) - served))
        widths[place] += more
        spare -= more
    return widths
