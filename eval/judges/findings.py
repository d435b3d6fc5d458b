"""Asks a chat model about numbered items in one call, and again only until each has a usable ruling."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import Annotated, TypeVar

from pydantic import BeforeValidator

from leadline.agent.common.records import Json
from leadline.agent.dialogue.actions import Action, FormatError
from leadline.agent.dialogue.turns import ask
from leadline.agent.model.settings import ModelSettings
from leadline.agent.model.wire import Message
from leadline.agent.runtime.session import Session
from leadline.eval.judges.base import JudgeFailure, Ruling

A = TypeVar("A", bound=Action)
T = TypeVar("T")

FRAME_TOKENS = 1_200  # instructions, the schema, and an error in estimating tokens
QUOTES_OFFERED = 3  # to a small model, which cannot copy
_MOST_ITEMS = 40
_RULING_TOKENS = 130
_REPAIRS = 2

InAnyCase = Annotated[
    T, BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
]


def split_evenly(items: Sequence[T], model: ModelSettings, most: int = _MOST_ITEMS) -> list[list[T]]:
    """Return the fewest batches whose rulings fit a reply. A small model gets one item at a time."""
    most = 1 if model.is_small else max(min(most, _MOST_ITEMS, model.max_tokens // _RULING_TOKENS), 1)
    size = ceil(len(items) / ceil(len(items) / most))
    return [list(items[start : start + size]) for start in range(0, len(items), size)]


def list_schema(model: ModelSettings, name: str, count: int, fields: Json) -> Json:
    """Narrow a reply to a list of `count` items. `fields` are in order, the number first; None drops one."""
    number = next(iter(fields))
    item: Json = {
        "properties": {field: narrowed for field, narrowed in fields.items() if narrowed != {}}
        | {number: {"minimum": 1, "maximum": count}},
        "required": [field for field, narrowed in fields.items() if narrowed is not None],
    }
    if model.tool_calls == "schema":
        item["additionalProperties"] = False
    return {"properties": {name: {"minItems": count, "maxItems": count, "items": item}}}


async def collect_rulings(
    session: Session,
    messages: Sequence[Message],
    shape: type[A],
    schema: Json,
    noun: str,
    count: int,
    read: Callable[[A, int], Ruling | str],
) -> list[Ruling]:
    """`read` returns what a reply comes to for the item of that number, or what is wrong with it."""
    numbers = range(1, count + 1)
    settled: dict[int, Ruling] = {}
    faults: dict[int, str] = {}

    def check(reply: A) -> None:
        faults.clear()
        for number in numbers:
            outcome = read(reply, number)
            if not isinstance(outcome, str):
                settled[number] = outcome
            elif number not in settled:
                faults[number] = outcome
        if faults:
            feedback = " ".join(f"{noun} {number}: {fault}" for number, fault in faults.items())
            raise FormatError("parameter", feedback, tolerated_after=_REPAIRS)

    await ask(session, "judge", messages, shape, narrow=schema, check=check, whole=True)
    return [
        settled.get(number) or JudgeFailure(reason=f"The judge gave no usable verdict: {faults[number]}")
        for number in numbers
    ]
