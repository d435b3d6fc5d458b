"""GPT Researcher, run by uv in an environment of its own, on the run's model and search."""

import logging
import os
import subprocess
from collections.abc import Awaitable
from pathlib import Path
from typing import Literal

from pydantic import PositiveInt

from leadline.agent.contract import Question
from leadline.agent.errors import InputError
from leadline.agent.methods.command import Command, split_command
from leadline.agent.methods.outside.process import run_program
from leadline.agent.runtime.session import Session

_log = logging.getLogger(__name__)

_OFFLINE = {"UV_OFFLINE": "1"}  # so uv keeps to the versions that it has, on which a recording depends
_LAUNCHER = Path(__file__).with_name("launchers") / "run_gpt_researcher.py"
_IS_INSTALLED = "import importlib.metadata as m; m.version('gpt-researcher')"
_LANGUAGES = {"en": "english", "zh": "chinese"}


class GptResearcher(Command):
    # A Python that has the package. On 3.11, an older release would be chosen that loses its sources' URLs.
    command: str | tuple[str, ...] = (
        "uv run --quiet --isolated --no-project --python >=3.12,<3.15 --with gpt-researcher==0.16.1 python"
    )
    gateway: Literal[True] = True
    max_iterations: PositiveInt = 3  # queries, besides the question itself
    total_words: PositiveInt = 1200

    def before_run(self) -> None:
        """Install it now, so that the download counts against no task's time."""
        advice = "It needs uv, or agent.command naming a Python 3.12 or later that has gpt-researcher."
        words = [*split_command(self.command), "-c", _IS_INSTALLED]
        try:
            if subprocess.run(words, capture_output=True, env=os.environ | _OFFLINE).returncode:
                if words[0] == "uv":
                    _log.warning("Installing GPT Researcher, about 1 GB, in uv's cache.")
                subprocess.run(words, capture_output=True, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            said = (
                error if isinstance(error, OSError) else error.stderr.decode(errors="replace")[-500:].strip()
            )
            raise InputError(f"GPT Researcher cannot be started: {said}\n{advice}") from None

    def _run(self, question: Question, environment: dict[str, str], session: Session) -> Awaitable[str]:
        settings = {
            "RETRIEVER": "custom",
            "RETRIEVER_ENDPOINT": f"{environment['LEADLINE_GATEWAY_URL']}/search",
            "STRATEGIC_LLM": "openai:planner",
            "FAST_LLM": "openai:reader",
            "SMART_LLM": "openai:writer",
            "CONTEXT_FILTER": "keyword",  # the other filters call services of their own
            "MAX_ITERATIONS": str(self.max_iterations),
            "TOTAL_WORDS": str(self.total_words),
            "LANGUAGE": _LANGUAGES.get(question.language, f"that of the ISO 639 code {question.language}"),
            "LANGSMITH_TRACING_V2": "false",  # the first that is read of its four switches
            **_OFFLINE,
        }
        words, given = [*split_command(self.command), str(_LAUNCHER)], question.in_context().text
        return run_program(words, given, environment | settings, self.timeout_s, self.max_output_mb, session)
