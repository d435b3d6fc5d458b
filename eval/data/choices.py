"""Multiple choice: the options join the question, and a letter or an index becomes the option's text."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase

from leadline.agent.common.files.cells import cell_data, cell_text, is_blank
from leadline.agent.common.files.rows import InputRow
from leadline.agent.common.text.terms import fold
from leadline.eval.data.task_columns import field_cells

_LABEL = re.compile(r"(?:option |choice )?\(?(\w)(?:[.):]\s*(.*))?", re.IGNORECASE | re.DOTALL)
_INLINE_LABEL = re.compile(r"\s\(?([A-Z])[.):]\s")


@dataclass(frozen=True)
class Choices:
    options: Mapping[str, str]  # by label

    def add_to(self, question: str) -> str:
        listed = "\n".join(f"({label}) {text}" for label, text in self.options.items())
        return f"{question}\n\nChoose one, and give its text:\n{listed}"

    def by_text(self, gold: str) -> str | None:
        return next((text for text in self.options.values() if fold(text) == fold(gold)), None)

    def by_label(self, gold: str) -> str | None:
        match = _LABEL.fullmatch(gold)
        text = self.options.get(match[1].upper()) if match else None
        return text if match and (not match[2] or self.by_text(match[2]) == text) else None

    def by_index(self, gold: str, first: int) -> str | None:
        numbered = {str(number): text for number, text in enumerate(self.options.values(), first)}
        return numbered.get(gold.removesuffix(".0"))


_READINGS: dict[str, Callable[[Choices, str], str | None]] = {
    "a choice's text": Choices.by_text,
    "a choice's label": Choices.by_label,
    "an index from 0": lambda choices, gold: choices.by_index(gold, 0),
    "an index from 1": lambda choices, gold: choices.by_index(gold, 1),
}


def split_inline_choices(row: InputRow) -> InputRow:
    """Where the gold is a letter and the question lists `A) ... B) ...`, make those the row's choices."""
    question, gold = row.values.get("question"), row.values.get("answers")
    if field_cells(row, "choices") or not (isinstance(question, str) and isinstance(gold, str)):
        return row
    stem, *parts = _INLINE_LABEL.split(question)
    options = dict(zip(parts[::2], parts[1::2], strict=True))
    is_list = len(options) > 1 and ascii_uppercase.startswith("".join(parts[::2]))
    if not (is_list and stem.strip() and gold.strip(" ().") in options):
        return row
    return replace(row, values={**row.values, "question": stem, "choices": options})


def read_choices(row: InputRow) -> Choices | None:
    """Read a list, `{label: text}`, `{label: [...], text: [...]}`, `[{label, text}]`, or a column each."""
    cells = [cell for cell in field_cells(row, "choices").values() if not is_blank(cell)]
    if not cells:
        return None
    value = cell_data(cells[0]) if len(cells) == 1 else cells
    if isinstance(value, dict) and isinstance(value.get("text"), list):
        value = dict(zip(value.get("label") or ascii_uppercase, value["text"], strict=False))
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        value = {
            cell_text(item.get("label", label)): item.get("text")
            for label, item in zip(ascii_uppercase, value, strict=False)
        }
    elif isinstance(value, str) and not re.search(r"[|\n]", value):
        value = value.split(",")  # as Inspect does
    if isinstance(value, dict):
        options = {
            cell_text(label).upper(): cell_text(text) for label, text in value.items() if not is_blank(text)
        }
    else:
        texts = InputRow({"choices": value}, {}, row.where).texts("choices")
        if len(texts) > len(ascii_uppercase):
            raise row.error(f"it has {len(texts)} choices, and the limit is {len(ascii_uppercase)}.")
        options = dict(zip(ascii_uppercase, texts, strict=False))
    if len(options) == 1:
        raise row.error('it has only one choice. Write them as ["a", "b"], or rename the column.')
    labelled = {label: _LABEL.fullmatch(text) for label, text in options.items()}
    if all(match and match[2] and match[1].upper() == label for label, match in labelled.items()):
        options = {label: match[2] for label, match in labelled.items() if match}
    return Choices(options) if options else None


def resolve_gold(rows: Sequence[tuple[InputRow, Choices, Sequence[str]]]) -> list[str]:
    """Return each row's right choice. A 1 could be text or either index, so the whole file decides."""
    readings = dict(_READINGS)
    for row, choices, gold in rows:
        if len(gold) > 1:
            raise row.error("it marks several choices as right. Keep one, or list them in a rubric.")
        readings = {name: read for name, read in readings.items() if read(choices, gold[0])}
        if not readings:
            raise row.error(
                f"the answer {gold[0][:60]!r} names none of its choices, or not as the rows above do. "
                "Give every row the choice's text, or every row its letter."
            )
    resolved = []
    for row, choices, (gold,) in rows:
        found = {name: read(choices, gold) or "" for name, read in readings.items()}
        if len(set(found.values())) > 1:
            raise row.error(f"the answer {gold!r} could be {' or '.join(found)}. Give the choice's letter.")
        resolved.append(found.popitem()[1])
    return resolved
