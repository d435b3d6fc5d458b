"""The names that a task's columns go by, here and in other tools. Gold under any other name is not lost quietly."""

import re
from difflib import get_close_matches
from functools import lru_cache

from leadline.agent.common.files.cells import is_blank
from leadline.agent.common.files.columns import is_set_aside, plain_name
from leadline.agent.common.files.rows import Columns, InputRow

TASK_COLUMNS = Columns(
    {
        "id": ("task id", "question id", "query id", "qid", "uid", "example id", "request id", "编号"),
        "question": (
            *("questions", "prompt", "query", "input", "instruction", "problem", "question text"),
            *("user input", "user query", "user question", "问题", "inputs", "request", "messages", "vars"),
        ),
        "language": ("lang", "语言"),
        "answers": (
            *("answer", "target", "targets", "expected", "expected answer", "expected answers"),
            *(
                "expected output",
                "expected response",
                "gold",
                "gold answer",
                "gold answers",
                "golden answers",
            ),
            *("ground truth", "ground truths", "reference answer", "correct answer", "accepted answers"),
            *("final answer", "true answer", "answer key", "answers text", "answer value", "ideal", "答案"),
        ),
        "choices": ("options", "answer choices", "answer options", "选项"),
        "key_points": ("key point", "gold statements", "key facts", "expected facts", "nuggets", "要点"),
        "rubric": ("rubrics", "rubric items", "grading criteria", "guidelines", "评分标准"),
        "sources": (
            *("source urls", "source url", "gold sources", "gold urls", "ref urls", "urls"),
            "expected retrieved context",
        ),
        "tags": ("tag",),
        "answerable": ("is answerable",),
        "unanswerable": ("is impossible",),
        "turns": ("earlier questions", "previous questions"),
        "blocked": (),
        "failure": (),
    },
    required=("question",),
    # Beside `ground_truth`, an `answer` is what some system replied.
    weak=("answer", "inputs", "request", "messages", "vars", "requestid", "guidelines"),
    wrappers=("inputs", "input", "request", "expectations", "vars"),  # MLflow and promptfoo
    groups=("paragraphs", "qas"),  # SQuAD
    shared=("defaultTest", "scenarios"),  # promptfoo
)

# Columns that add to a list, as `Answer 2` does.
_MORE = {
    "answers": re.compile(r"answers?\d+|(?:answer)?aliases"),
    "choices": re.compile(r"(?:choice|option)(?:[a-j]|\d+)"),
    "key_points": re.compile(r"keypoints?\d+"),
    "rubric": re.compile(r"rubrics?(?:item)?\d+"),
    "sources": re.compile(r"(?:sources?|url)\d+"),
}
# As often as not these say where the question came from, so they count only where they hold a URL.
_PERHAPS_SOURCES = frozenset(("source", "url", "link", "links", "reference", "references", "citations"))
_OPENS_WITH_URL = re.compile(r"[-*\s\['\"]*\w+://")
_PROMPTFOO_OPTIONS = (
    *("provider", "rubricPrompt", "transform", "transformVars", "prefix", "suffix", "storeOutputAs"),
    *("runSerially", "disableVarExpansion", "disableDefaultAsserts", "disableConversationVar"),
)
_RETRIEVED = frozenset(("contexts", "retrievedcontexts", "retrievedcontext"))  # marks a system's outputs
_NAMES_A_CHOICE = frozenset(
    ("label", "correct", "answerindex", "answeridx", "correctoption", "correctchoice")
)
_SPELLINGS = {"answer": "answers"} | {
    plain_name(field): field for field in ("answers", "key_points", "rubric", "sources", "answerable")
}
_NAMED_AS_GOLD = re.compile(r"gold|truth|^expect|^reference")
_SOUNDS_LIKE_GOLD = re.compile(
    r"answer|gold|truth|expect|^reference|solution|rubric|criteria|keypoint|答案|^(?:a|ans|correct|output|response)$"
)


def settle_columns(row: InputRow) -> InputRow:
    """Place the columns whose meaning depends on the others in the row."""
    named = {TASK_COLUMNS.bare_name(column): column for column in row.others if not is_set_aside(column)}
    options = row.values.get("choices")
    if isinstance(options, dict) and not options.keys().isdisjoint(_PROMPTFOO_OPTIONS):
        row = InputRow(
            {**row.values, "choices": None}, {**row.others, "options": options}, row.where, row.columns
        )
    if "a" in named and "b" in named and "choices" not in row.values:
        letters = [column for name, column in named.items() if re.fullmatch("[a-j]", name)]
        row = _move(row, "choices", letters, {column: row.others[column] for column in letters})
    gold = []
    if "reference" in named and not _adds_to("reference", row.others[named["reference"]]):
        if has_system_answer(row) or row.values.keys().isdisjoint(("answers", "key_points")):
            gold = [named["reference"]]
    elif "answers" not in row.values and field_cells(row, "choices"):
        gold = [column for name, column in named.items() if name in _NAMES_A_CHOICE]
    return _move(row, "answers", gold[:1], row.others[gold[0]]) if gold else row


def has_system_answer(row: InputRow) -> bool:
    """ragas once called a system's reply `answer`, and kept what it retrieved beside it."""
    return plain_name(row.columns.get("answers", "")) == "answer" and _has_outputs(row)


def field_cells(row: InputRow, field: str) -> dict[str, object]:
    """Return the cells that hold a list field, by column: its own, and those that add to it."""
    own = {row.columns.get(field, field): row.values[field]} if field in row.values else {}
    if not row.others:
        return own
    return own | {column: value for column, value in row.others.items() if _adds_to(column, value) == field}


def unread_columns(row: InputRow) -> list[str]:
    return [
        column
        for column, value in row.others.items()
        if not (is_blank(value) or is_set_aside(column) or _adds_to(column, value) or column == "assert")
    ]


def is_named_as_gold(column: str) -> bool:
    return bool(_NAMED_AS_GOLD.search(plain_name(column)))


def check_unread_columns(row: InputRow, has_assertions: bool) -> None:
    """Gold data under an unknown name would leave a task that any supported claim completes."""
    if "canary" in row.others and re.fullmatch(r"[\w+/]{40,}=*", str(row.values["question"])):
        raise row.error("it is encrypted, as BrowseComp is. Use dataset=browsecomp.")
    for column in unread_columns(row):
        name, meant = plain_name(column), _misspelt_field(column)
        is_output = name == "response" and _has_outputs(row)
        if meant and meant not in row.values:
            advice = f"'{meant}'"
        elif _SOUNDS_LIKE_GOLD.search(name) and not (is_output or has_assertions or _has_criteria(row)):
            advice = "'answers' (short answers), 'key_points' (statements), 'rubric' (what to do) or 'sources' (URLs)"
        else:
            continue
        raise row.error(
            f"the column {column!r} looks like gold data, and would not be scored. "
            f"Rename it {advice}, or {'_' + column.rpartition('.')[2]!r} to leave it out."
        )


def _move(row: InputRow, field: str, columns: list[str], value: object) -> InputRow:
    others = {column: cell for column, cell in row.others.items() if column not in columns}
    return InputRow({**row.values, field: value}, others, row.where, {**row.columns, field: columns[0]})


def _has_outputs(row: InputRow) -> bool:
    return not _RETRIEVED.isdisjoint(map(plain_name, row.others))


def _has_criteria(row: InputRow) -> bool:
    """Whether the row has a place for them; an empty cell there is the author's choice."""
    has_place = any(field_cells(row, field) for field in ("answers", "key_points", "rubric"))
    return has_place or not row.flag("answerable", default=True)


def _adds_to(column: str, value: object) -> str | None:
    if plain_name(column) not in _PERHAPS_SOURCES or is_set_aside(column):
        return _numbered_field(column)
    first = value[0] if isinstance(value, list) and value else value
    return "sources" if isinstance(first, str) and _OPENS_WITH_URL.match(first) else None


@lru_cache(maxsize=1024)
def _numbered_field(column: str) -> str | None:
    fields = (field for field, pattern in _MORE.items() if pattern.fullmatch(TASK_COLUMNS.bare_name(column)))
    return None if is_set_aside(column) else next(fields, None)


@lru_cache(maxsize=1024)
def _misspelt_field(column: str) -> str | None:
    name = TASK_COLUMNS.bare_name(column)
    alike = [spelling for spelling in _SPELLINGS if spelling[0] == name[:1] and name not in _PERHAPS_SOURCES]
    close = get_close_matches(name, alike, n=1, cutoff=0.8)
    return _SPELLINGS[close[0]] if close else None
