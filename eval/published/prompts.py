"""The wording of a published metric: ours, or the benchmark's own from a clone."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from leadline.agent.common.files.rows import explain_read_errors
from leadline.agent.dialogue.actions import FormatError
from leadline.agent.dialogue.parsing import json_values
from leadline.agent.errors import InputError
from leadline.agent.prompts import Prompts
from leadline.eval.judges.base import Judge
from leadline.eval.judges.llm import LlmJudge

T = TypeVar("T")

PUBLISHED_PROMPTS = Prompts(Path(__file__).with_name("templates"))

# Each step's placeholders, and its file and variable in Chinese and in English.
_STEPS = {
    "extract": ("report_text", "utils/extract.py:prompt_template", "utils/extract.py:prompt_template_en"),
    "deduplicate": (
        "statements",
        "utils/deduplicate.py:prompt_template",
        "utils/deduplicate.py:prompt_template_en",
    ),
    "validate": (
        "reference statements",
        "utils/validate.py:prompt_template",
        "utils/validate.py:prompt_template_en",
    ),
    "clean": (
        "article",
        "prompt/clean_prompt.py:clean_article_prompt_zh",
        "prompt/clean_prompt.py:clean_article_prompt_en",
    ),
    "race": (
        "task_prompt article_1 article_2 criteria_list",
        "prompt/score_prompt_zh.py:generate_merged_score_prompt",
        "prompt/score_prompt_en.py:generate_merged_score_prompt",
    ),
}
_FIELD = re.compile(r"\{\{|\}\}|\{(\w+)\}")


@dataclass(frozen=True)
class BenchmarkPrompt:
    chinese: str
    english: str

    def filled(self, language: str, **values: str) -> str:
        """Like `str.format`, but a template can reach no attribute."""
        template = self.chinese if language == "zh" else self.english
        return _FIELD.sub(lambda field: values[field[1]] if field[1] else field[0][0], template)


def benchmark_prompts(clone: Path, *steps: str) -> dict[str, BenchmarkPrompt]:
    return {
        step: BenchmarkPrompt(*(_constant(clone, place, _STEPS[step][0]) for place in _STEPS[step][1:]))
        for step in steps
    }


def _constant(clone: Path, place: str, fields: str) -> str:
    """The file is parsed, and never run."""
    file, name = place.split(":")
    path = clone.expanduser() / file
    try:
        with explain_read_errors(path):
            statements = ast.parse(path.read_text("utf-8-sig")).body
    except (SyntaxError, ValueError):
        statements = []
    for statement in reversed(statements):
        match statement:
            case ast.Assign([ast.Name(target)], ast.Constant(str(text))) if target == name:
                if set(_FIELD.findall(text)) - {""} == set(fields.split()):
                    return text
                break
    raise InputError(
        f"{path} has no plain string {name} with the placeholders {fields.replace(' ', ', ')}. "
        "Name a clone of DeepResearch Bench, or use prompts=own."
    )


def json_reply(shape: TypeAdapter[T]) -> Callable[[str], T]:
    """Read the JSON value in a reply to a prompt that asks for one in words."""

    def convert(text: str) -> T:
        fault = "It held no JSON."
        # The longest value is the answer. A marker such as [1] in the prose around it is not.
        for value in sorted(json_values(text), key=lambda value: len(str(value)))[-1:]:
            try:
                return shape.validate_python(value)
            except ValidationError as error:
                first = error.errors()[0]
                fault = f"{'.'.join(map(str, first['loc']))}: {first['msg']}."
        raise FormatError("parameter", f"The reply is not in the form that was asked for. {fault}")

    return convert


def llm_judge(judge: Judge, scorer: str) -> LlmJudge:
    if not isinstance(judge, LlmJudge):
        raise InputError(
            f"The {scorer} scorer needs a chat model as its judge. Add judge=llm with judge.model=PRESET, "
            "or with judge.model.base_url and judge.model.name."
        )
    return judge
