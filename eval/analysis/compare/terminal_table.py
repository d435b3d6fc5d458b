"""A table for a terminal of any width, in which no word or figure is cut."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

_GAP = 2  # between columns
_BOLD = Style(bold=True)


@dataclass(frozen=True)
class FittedTable:
    """Labels wrap between words, and figures that do not fit go into a further table with the same labels."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1  # how many columns hold words; the rest hold figures

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment | Text]:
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
            if part is not parts[0]:
                yield Segment.line()
            yield from self._lay_out(console, dict(zip([*range(self.labels), *part], widths, strict=True)))

    def _lay_out(self, console: Console, widths: Mapping[int, int]) -> Iterator[Segment]:
        """`widths` is by column. Rich's own table would measure each cell again, which is slow."""

        def fill(text: str, place: int) -> list[str]:
            width = widths[place]
            if cell_len(text) > width:
                return [set_cell_size(line.plain, width) for line in Text(text).wrap(console, width)]
            padding = " " * (width - cell_len(text))
            return [text + padding if place < self.labels else padding + text]

        for row in (self.headings, *self.rows):
            for line in zip_longest(*(fill(row[place], place) for place in widths)):
                cells = (cell or " " * width for cell, width in zip(line, widths.values(), strict=True))
                yield Segment((" " * _GAP).join(cells), _BOLD if row is self.headings else None)
                yield Segment.line()
            if row is self.headings:
                yield from (Segment("─" * (_span(list(widths.values())) - _GAP)), Segment.line())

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
