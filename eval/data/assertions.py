"""promptfoo's assertions as gold. All of a test's assertions must hold, and one that cannot be judged is refused."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from leadline.agent.common.files.cells import cell_data, cell_text
from leadline.agent.common.files.rows import InputRow
from leadline.eval.data.task_cells import Warn

# The value is what a right reply says. The judge decides, not a string distance or its threshold.
_REFERENCE = (
    *("equals", "contains", "icontains", "contains-any", "icontains-any", "contains-all", "icontains-all"),
    *("similar", "factuality", "model-graded-factuality", "levenshtein", "rouge-n", "bleu", "gleu", "meteor"),
)
_RUBRIC = {
    **dict.fromkeys(("llm-rubric", "grade", "g-eval", "model-graded-closedqa"), "{}"),
    "not-llm-rubric": "This is not true of the report: {}",
    "starts-with": 'The report starts with "{}".',
    "not-equals": 'The answer is not "{}".',
    **dict.fromkeys(
        ("not-contains", "not-icontains", "not-contains-any", "not-icontains-any"),
        'The report does not say "{}".',
    ),
}
# These hold no gold, and Leadline has its own metrics of cost, speed and support.
_MEASURES = (
    *("cost", "latency", "perplexity", "perplexity-score", "answer-relevance"),
    *("context-faithfulness", "context-relevance", "context-recall"),
)
_CODE = ("regex", "javascript", "python", "ruby", "fn", "eval")
_COLUMN = re.compile(r"__expected\d*", re.IGNORECASE)
_TYPED = re.compile(r"([a-z][a-z\d-]*)(?::(?:cosine|dot|euclidean))?(\([\d.]+\))?(?::(?!//)(.*))?", re.DOTALL)
_NEEDS_NO_VALUE = re.compile(r"(?:not-)?(?:is-|contains-|moderation$|guardrails$)")
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")


@dataclass
class Assertions:
    required: list[tuple[str, ...]] = field(default_factory=list)  # a report says one text of each
    rubric: list[str] = field(default_factory=list)
    refuses: bool = False

    def __bool__(self) -> bool:
        return bool(self.required or self.rubric or self.refuses)


def is_assertion(text: str) -> bool:
    """For a cell in an ordinary column of answers, where only a known type counts."""
    typed = _TYPED.fullmatch(text)
    return bool(typed and typed[3] and typed[1] != "grade" and typed[1] in (*_REFERENCE, *_RUBRIC, *_CODE))


def read_assertions(row: InputRow, typed: list[str], warn: Warn) -> Assertions:
    """Read `assert`, `defaultTest.assert`, the `__expected` columns, and the cells in `typed`."""
    if not (typed or row.others):
        return Assertions()
    if row.others.get("scenarios"):
        raise row.error("promptfoo's scenarios are not read. Write each as a test.")
    default = row.others.get("defaultTest") or {}
    if not isinstance(default, dict):
        raise row.error("defaultTest is in another file, which is not read. Copy it into this one.")
    given = (default.get("options"), row.others.get("options"))
    options = {str(key): value for each in given if isinstance(each, dict) for key, value in each.items()}
    if changing := [key for key in options if key.startswith("transform")]:
        raise row.error(f"options.{changing[0]} runs code, and cannot be honoured. Remove it.")
    inherited = None if cell_text(options.get("disableDefaultAsserts")) == "true" else default.get("assert")
    cells = [cell_text(cell) for column, cell in row.others.items() if _COLUMN.fullmatch(column)]
    listed = [
        *_flatten(inherited, row),
        *_flatten(cell_data(row.others.get("assert")), row),
        *(_parse_cell(cell) for cell in (*typed, *cells) if cell),
    ]
    if len(listed) > 1 and any(
        map(cell_text, (default.get("threshold"), *map(row.others.get, ("threshold", "__threshold"))))
    ):
        raise row.error("a threshold on several assertions cannot be honoured. Remove it, and all must hold.")
    found = Assertions()
    for assertion in listed:
        kind = cell_text(assertion.get("type")).partition(":")[0]
        if kind in _MEASURES or cell_text(assertion.get("weight")) == "0":
            warn(f"the assertion {kind!r} is not checked.")
        elif kind == "is-refusal":
            found.refuses = True
        elif kind not in (*_REFERENCE, *_RUBRIC) or assertion.get("transform"):
            raise row.error(
                f"the assertion {kind[:40]!r}{' with a transform' if assertion.get('transform') else ''} cannot be "
                "honoured. Remove it, or use equals, contains, contains-any, contains-all, factuality or llm-rubric."
            )
        elif kind in _RUBRIC:
            found.rubric += map(_RUBRIC[kind].format, _values(assertion, kind, row, default))
        else:
            values = _values(assertion, kind, row, default)
            found.required += [(value,) for value in values] if kind.endswith("-all") else [values]
    return found


def _flatten(assertions: object, row: InputRow) -> Iterator[dict[str, Any]]:
    for each in assertions if isinstance(assertions, list) else filter(None, [assertions]):
        if not isinstance(each, dict) or "type" not in each:
            raise row.error("each assertion needs its type, and a $ref is not followed. Write it out.")
        if each["type"] == "assert-set" and not each.get("threshold"):
            yield from _flatten(each.get("assert"), row)
        else:
            yield each


def _parse_cell(text: str) -> dict[str, Any]:
    """A cell is `type: value`, `type(0.8): value`, a type that needs no value, or text to equal."""
    typed = _TYPED.fullmatch(text)
    if typed and (typed[2] or typed[3] is not None or typed[1] in _MEASURES or _NEEDS_NO_VALUE.match(text)):
        return {"type": typed[1], "value": typed[3]}
    return {"type": "equals", "value": text}


def _values(assertion: dict[str, Any], kind: str, row: InputRow, default: dict[str, Any]) -> tuple[str, ...]:
    shared = default["vars"] if isinstance(default.get("vars"), dict) else {}
    cells = {**{row.columns.get(name, name): cell for name, cell in row.values.items()}, **row.others}
    variables = {
        **shared,
        **{name.removeprefix("vars."): cell for name, cell in cells.items()},
    }

    def fill(value: object) -> list[str]:
        if isinstance(value, list):
            return [text for item in value for text in fill(item)]
        text = cell_text(value)
        if (whole := _VARIABLE.fullmatch(text)) and isinstance(variables.get(whole[1]), list):
            return list(map(cell_text, variables[whole[1]]))
        text = _VARIABLE.sub(lambda name: cell_text(variables.get(name[1], name[0])), text)
        if not text or isinstance(value, dict) or re.search(r"^(?:file://|package:)|\{[{%]", text):
            raise row.error(
                f"the assertion {kind!r} has the value {text[:60]!r}. Write it out as plain text."
            )
        return [text]

    value = assertion.get("value")
    texts = fill(value)
    if kind.endswith(("-any", "-all")) and isinstance(value, str) and len(texts) == 1:
        parts = re.findall(r'\s*(?:"([^"]*)"|([^,]+))', texts[0])
        texts = [part for quoted, plain in parts if (part := (quoted or plain).strip())]
    return tuple(texts)
