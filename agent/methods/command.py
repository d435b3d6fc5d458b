"""Any program as the agent: the question on its standard input, the report on its standard output."""

import asyncio
import os
import re
import shlex
import shutil
import signal
import sys
from contextlib import suppress
from typing import ClassVar, cast

import orjson
from pydantic import PositiveFloat, PositiveInt, ValidationError, field_validator

from leadline.agent.common.clock import timeout
from leadline.agent.common.records import Options, Record
from leadline.agent.common.secrets import remember_env_files
from leadline.agent.contract import Question, Report
from leadline.agent.errors import InputError, TaskFailed
from leadline.agent.runtime.session import Session
from leadline.agent.search.base import Page

_ERROR_BYTES = 2000


class _Row(Record):
    article: str
    sources: dict[str, str] | None = None


class Command(Options):
    """It runs afresh for every task and is never journaled, since nothing tells whether its code changed."""

    roles: ClassVar = ()
    searches: ClassVar = False

    command: str | tuple[str, ...]  # a string is split as a shell would, and no shell runs it
    timeout_s: PositiveFloat = 600.0
    max_output_mb: PositiveInt = 32

    @field_validator("command")
    @classmethod
    def _names_a_program(cls, command: str | tuple[str, ...]) -> str | tuple[str, ...]:
        if not _split(command):
            raise ValueError("name a program, such as agent.command='python my_agent.py'")
        return command

    def before_run(self) -> None:
        remember_env_files(word.rpartition("=")[2] for word in _split(self.command))
        program = _split(self.command)[0]
        if not shutil.which(program):
            raise InputError(
                f"agent.command starts with {program!r}, which is not a program that can be run here. Check "
                "its path, and that it is executable; a script may need its interpreter first."
            )

    async def research(self, question: Question, session: Session) -> Report:
        session.services.limiter.check()
        environment = os.environ | {
            "LEADLINE_TASK_ID": session.task_id,
            "LEADLINE_REPEAT": str(session.repeat),
            "LEADLINE_SEED": str(session.services.seed),
            "LEADLINE_AS_OF": session.services.as_of.isoformat(),
            "LEADLINE_LANGUAGE": question.language,
            "LEADLINE_TURNS": orjson.dumps(question.turns).decode(),
        }
        return _report(await self._run(question.text + "\n", environment), session)

    async def _run(self, given: str, environment: dict[str, str]) -> str:
        transport, child = await asyncio.get_running_loop().subprocess_exec(
            lambda: _Child(self.max_output_mb * 2**20),
            *_split(self.command),
            env=environment,
            start_new_session=True,
        )
        try:
            stdin = cast("asyncio.WriteTransport", transport.get_pipe_transport(0))
            stdin.write(given.encode())
            stdin.close()
            async with timeout(self.timeout_s):
                await child.closed.wait()
        except TimeoutError:
            message = f"The command ran past agent.timeout_s, {self.timeout_s:g} s. {child.last_words}"
            raise TaskFailed("time_limit", message.strip()) from None
        finally:
            child.kill()
            await child.exited.wait()
            transport.close()
        if child.overflowed:
            message = f"The command printed more than agent.max_output_mb, {self.max_output_mb} MB."
            raise TaskFailed("report_too_large", message)
        if code := transport.get_returncode():
            raise TaskFailed("exception", f"The command exited with {code}. {child.last_words}".strip())
        return child.output.decode("utf-8-sig", errors="replace")


class _Child(asyncio.SubprocessProtocol):
    def __init__(self, most_bytes: int) -> None:
        self.output = bytearray()
        self.exited = asyncio.Event()
        self.closed = asyncio.Event()  # it has exited, and all that it printed is in
        self._most_bytes = most_bytes
        self._errors = b""
        self._killed = False

    @property
    def overflowed(self) -> bool:
        return len(self.output) > self._most_bytes

    @property
    def last_words(self) -> str:
        return self._errors.decode(errors="replace").strip()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.SubprocessTransport", transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._errors = (self._errors + data)[-_ERROR_BYTES:]
        elif not self.overflowed:
            self.output += data
        if self.overflowed:
            self.kill()

    def process_exited(self) -> None:
        self.kill()  # what it left running would hold its output open
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    def kill(self) -> None:
        """End its whole process group, once: the number may later be another's."""
        if self._killed:
            return
        self._killed = True
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._transport.kill()
            else:
                os.killpg(self._transport.get_pid(), signal.SIGKILL)


def _split(command: str | tuple[str, ...]) -> list[str]:
    return shlex.split(command) if isinstance(command, str) else list(command)


def _report(output: str, session: Session) -> Report:
    # A broken row must not be scored as if it were prose.
    if not re.match(r'\s*\{\s*"', output):
        return Report(output, sources_known=False)
    try:
        row = _Row.model_validate_json(output)
    except ValidationError as error:
        first = error.errors()[0]
        fault = " ".join([*map(str, first["loc"]), first["msg"]])
        raise TaskFailed(
            "invalid_reply",
            f"The command printed JSON that is no report row: {fault}. "
            'Print one object, {"article": TEXT, "sources": {URL: TEXT}}, and logs on standard error.',
        ) from None
    for url, text in (row.sources or {}).items():
        session.keep(Page(url=url, text=text))
    return Report(row.article, sources_known=row.sources is not None)
