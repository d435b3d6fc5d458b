"""What a reader knows on reaching a claim."""

from dataclasses import dataclass

from leadline.eval.claims.lines import Line, LineKind


@dataclass(frozen=True, slots=True)
class Context:
    """It says what a claim is about, and is never evidence for it."""

    question: str = ""
    heading: str = ""  # the section's, and after " > " the paragraph's bold label
    before: str = ""  # the sentence before; for a list item or table row, the one that leads into it
    cells: tuple[tuple[str, str], ...] = ()  # a table row: each cell after its column's header


class Position:
    """Follows a report block by block, and gives each sentence its context."""

    def __init__(self) -> None:
        self._heading = self._label = self._before = ""
        self._leads: list[tuple[int, str]] = []  # the last sentence at each depth of nesting

    def start_section(self, heading: str) -> None:
        self._heading, self._before, self._leads = heading, "", []

    def start_block(self, block: Line, label: str) -> None:
        depth = block.indent + 1 if block.kind in (LineKind.ITEM, LineKind.TABLE_ROW) else 0
        while self._leads and self._leads[-1][0] >= depth:
            self._leads.pop()
        if depth:
            self._before = self._leads[-1][1] if self._leads else ""
        self._label = label
        self._leads.append((depth, label))

    def read(self, sentence: str, cells: tuple[tuple[str, str], ...]) -> Context:
        heading = " > ".join(filter(None, (self._heading, self._label)))
        context = Context(heading=heading, before=self._before, cells=cells)
        self._before = sentence
        self._leads[-1] = (self._leads[-1][0], sentence)
        return context
