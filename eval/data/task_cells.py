"""What a task's cells hold, in the shapes that other tools save: chat messages, nested gold, prose."""

import re
from collections.abc import Callable, Iterator, Sequence

from leadline.agent.common.files.cells import cell_data, cell_text
from leadline.agent.common.files.columns import plain_name, quote_names
from leadline.agent.common.files.rows import InputRow
from leadline.agent.common.text.sentences import split_sentences
from leadline.agent.common.text.terms import HAN
from leadline.eval.data.task_columns import TASK_COLUMNS, field_cells

Warn = Callable[[str], None]  # says how a row was read, where its author may have meant otherwise

# The keys that hold a field's items, where a cell is a mapping. Other fields take every key and value.
_PARTS = {
    "answers": ("text", "value", "answer", "aliases", "humananswers"),
    "key_points": ("text",),
    "sources": ("docuri", "url"),
}
_ASKERS = ("user", "human")
_WORKED_SOLUTION = re.compile(r".*\n#### *(.+)", re.DOTALL | re.ASCII)  # GSM8K's form
_NOT_AN_ITEM = re.compile(r"[:：,;]$|^\d+[.)、](?!\d)|^\|")
_BARS_IN_TEXT = re.compile(r"^\||\|\s*\||\([^()|]*\|[^()]*\)|\|\w+\|\s*[=<>]")
_WORD = re.compile(rf"[{HAN}]{{1,2}}|[^\s{HAN}]+")
_ENDS_A_SENTENCE = re.compile(r"(?:\b[a-z]+|\w{5}|\d|[)%])[.!][\"”]?$|[。！]$")  # "Jr." and "Inc." do not
_VERB = re.compile(r" (?:is|are|was|were|has|have|had) ")
_SHORTEST_SENTENCE, _LONGEST_ANSWER = 4, 15  # words


def read_conversation(row: InputRow, warn: Warn) -> tuple[str, tuple[str, ...]]:
    """Return the question and the earlier ones."""
    messages = row.data("question")
    if not (isinstance(messages, list) and messages and all(isinstance(each, dict) for each in messages)):
        return row.text("question"), row.texts("turns")
    asked = []
    for message in messages:
        if (role := message.get("role") or message.get("type") or "user") in _ASKERS:
            asked.append(_message_text(message.get("content"), row))
        else:
            warn(f"{cell_text(role)[:20]} messages are left out, since the agent gets only the user's.")
    *earlier, question = asked or [""]
    return question, (*row.texts("turns"), *earlier)


def _message_text(content: object, row: InputRow) -> str:
    if isinstance(content, list):
        return "\n".join(_message_text(part, row) for part in content)
    text = content.get("text") if isinstance(content, dict) else content
    if not isinstance(text, str):
        raise row.error("a message holds something other than text, such as an image. Remove it.")
    return cell_text(text)


def read_items(row: InputRow, field: str, warn: Warn) -> tuple[str, ...]:
    """Return a list field, from all the columns that hold it."""
    items: list[str] = []
    for column, cell in field_cells(row, field).items():
        value = cell_data(cell)
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            items += filter(None, map(cell_text, value))
            continue
        if field == "answers" and isinstance(value, str):
            value = _keep_whole(cell_text(value), column, warn)
        elif not isinstance(value, str):
            value = list(_leaves(value, field, row, warn))
        items += InputRow({field: value}, {}, row.where).texts(field)
    return tuple(dict.fromkeys(items))


def _leaves(value: object, field: str, row: InputRow, warn: Warn) -> Iterator[object]:
    if isinstance(value, list):
        yield from (leaf for item in value for leaf in _leaves(item, field, row, warn))
    elif not isinstance(value, dict):
        yield value
    elif field in _PARTS:
        named = {plain_name(str(key)): part for key, part in value.items()}
        if not (parts := [named[key] for key in _PARTS[field] if key in named]) and value:
            raise row.error(
                f"{field} has the keys {quote_names(map(str, value))}. Give text, or a list of it."
            )
        yield from _leaves(parts, field, row, warn)
    elif field == "rubric" and value and all(re.match(r"(?:score\D?)?\d", str(key)) for key in value):
        warn("the rubric is a scale of scores, and a report meets it only at the top one.")
        yield value[max(value, key=lambda key: int(re.findall(r"\d+", str(key))[0]))]
    elif field == "rubric" and (item := value.get("criterion") or value.get("text")):
        if cell_text(value.get("points", value.get("weight"))).startswith("-"):
            raise row.error("a rubric item has negative points. Reword it as what a good report does.")
        yield item
    else:
        for key, part in value.items():
            yield from (f"{key}: {cell_text(leaf)}" for leaf in _leaves(part, field, row, warn) if leaf)


def _keep_whole(text: str, column: str, warn: Warn) -> str | list[str]:
    """Return a list of one where lines or bars are part of the answer, and do not separate accepted ones."""
    if solution := _WORKED_SOLUTION.fullmatch(text):
        return [solution[1]]
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if len(lines) < 2:
        return [text] if _BARS_IN_TEXT.search(text) else text
    is_plural = TASK_COLUMNS.bare_name(column).endswith("s")
    if is_plural and not any(_NOT_AN_ITEM.search(line) or is_sentence(line) for line in lines):
        return text
    warn(
        f"{column!r} has several lines, which are read as one answer. For several accepted ones, write a | b."
    )
    return [" ".join(lines)]


def marks_no_answer(row: InputRow) -> bool:
    """Flat SQuAD 2 has no flag for it: the list of answer spans is empty."""
    answers = row.data("answers")
    spans = (
        answers.get("answer_start") if isinstance(answers, dict) else row.others.get("answers.answer_start")
    )
    return cell_data(spans) == []


def is_sentence(text: str) -> bool:
    count = len(_WORD.findall(text))
    has_form = bool(_ENDS_A_SENTENCE.search(text[-20:]) or _VERB.search(text))
    return count > _LONGEST_ANSWER or (count >= _SHORTEST_SENTENCE and has_form)


def split_points(texts: Sequence[str]) -> list[str]:
    """Make a key point of each sentence. A fragment such as "Yes." stays with its neighbour."""
    points: list[str] = []
    for text in texts:
        own: list[str] = []
        for sentence in split_sentences(text):
            if own and min(len(_WORD.findall(each)) for each in (own[-1], sentence)) < _SHORTEST_SENTENCE:
                own[-1] += f" {sentence}"
            else:
                own.append(sentence)
        points += own
    return points
