"""Any program as the agent: the question on its standard input, the report on its standard output."""

import os
import shlex
import shutil
from collections.abc import Awaitable

import orjson
from pydantic import PositiveFloat, PositiveInt, field_validator

from leadline.agent.common.records import Options
from leadline.agent.common.secrets import remember_env_files
from leadline.agent.contract import Question, Report
from leadline.agent.errors import InputError
from leadline.agent.methods.outside.exchange import check_budget, describe_task, read_output
from leadline.agent.methods.outside.gateway.relay import GATEWAY_ROLES
from leadline.agent.methods.outside.process import run_program
from leadline.agent.runtime.session import Session


class Command(Options):
    """It runs afresh for every task, since nothing tells whether its code changed. Only its calls are reused."""

    command: str | tuple[str, ...]  # a string is split as a shell would, and no shell runs it
    gateway: bool = False  # serve its model calls and searches
    timeout_s: PositiveFloat = 600.0
    max_output_mb: PositiveInt = 32

    @field_validator("command")
    @classmethod
    def _names_a_program(cls, command: str | tuple[str, ...]) -> str | tuple[str, ...]:
        if not split_command(command):
            raise ValueError("name a program, such as agent.command='python my_agent.py'")
        return command

    @property
    def roles(self) -> tuple[str, ...]:
        return GATEWAY_ROLES if self.gateway else ()

    @property
    def searches(self) -> bool:
        return self.gateway

    def before_run(self) -> None:
        remember_env_files(word.rpartition("=")[2] for word in split_command(self.command))
        program = split_command(self.command)[0]
        if not shutil.which(program):
            raise InputError(
                f"agent.command starts with {program!r}, which is not a program that can be run here. Check "
                "its path, and that it is executable; a script may need its interpreter first."
            )

    async def research(self, question: Question, session: Session) -> Report:
        check_budget(session)
        environment = os.environ | {
            f"LEADLINE_{name.upper()}": value if isinstance(value, str) else orjson.dumps(value).decode()
            for name, value in describe_task(question, session).items()
        }
        if not self.gateway:
            return read_output(await self._run(question, environment, session), session)

        from leadline.agent.methods.outside.gateway.server import open_gateway  # FastAPI is slow to import

        async with open_gateway(question, session) as gateway:
            program = self._run(question, gateway.redirect(environment), session)
            output = await gateway.supervise(program, self.timeout_s)
        return gateway.relay.add_sources(read_output(output, session))

    def _run(self, question: Question, environment: dict[str, str], session: Session) -> Awaitable[str]:
        words = split_command(self.command)
        return run_program(
            words, question.text + "\n", environment, self.timeout_s, self.max_output_mb, session
        )


def split_command(command: str | tuple[str, ...]) -> list[str]:
    return shlex.split(command) if isinstance(command, str) else list(command)
