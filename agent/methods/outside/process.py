"""Runs a program to its end, within limits, and leaves none of its processes behind."""

import asyncio
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import cast

from leadline.agent.common.clock import read_clock, timeout_at
from leadline.agent.errors import Outage, TaskFailed
from leadline.agent.runtime.session import Session

_ERROR_BYTES = 2000
_TRY_AGAIN = 75  # EX_TEMPFAIL


async def run_program(
    words: Sequence[str],
    given: str,
    environment: Mapping[str, str],
    timeout_s: float,
    max_output_mb: int,
    session: Session,
) -> str:
    """Write `given` to its standard input, and return its standard output."""
    transport, child = await asyncio.get_running_loop().subprocess_exec(
        lambda: _Child(max_output_mb * 2**20), *words, env=environment, start_new_session=True
    )
    try:
        stdin = cast("asyncio.WriteTransport", transport.get_pipe_transport(0))
        stdin.write(given.encode())
        stdin.close()
        ends = read_clock() + timeout_s
        async with timeout_at(lambda: ends + session.held_up_s):
            await child.closed.wait()
    except TimeoutError:
        message = f"The command ran past agent.timeout_s, {timeout_s:g} s. {child.last_words}"
        raise TaskFailed("time_limit", message.strip()) from None
    finally:
        child.kill()
        await child.exited.wait()
        transport.close()
    if child.overflowed:
        message = f"The command printed more than agent.max_output_mb, {max_output_mb} MB."
        raise TaskFailed("report_too_large", message)
    if (code := transport.get_returncode()) == _TRY_AGAIN:
        raise Outage(f"The command exited with {code}, to be tried again. {child.last_words}".strip())
    if code:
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
