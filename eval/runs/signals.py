"""Ctrl-C, SIGTERM and SIGHUP: a gentle stop first, and then harder ones for work that does not yield."""

import _thread
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_GENTLE_S = 8.0  # longer than the grace that calls in flight get
_CLEAN_UP_S = 4.0
_HANG_UP = getattr(signal, "SIGHUP", None)


def list_stop_signals() -> list[signal.Signals]:
    """Under `nohup`, SIGHUP stays ignored."""
    hang_up = [_HANG_UP] if _HANG_UP and signal.getsignal(_HANG_UP) != signal.SIG_IGN else []
    return [signal.SIGINT, signal.SIGTERM, *hang_up]


@contextmanager
def stop_on_signals(stop_gently: Callable[[], bool]) -> Iterator[None]:
    """The first signal calls `stop_gently`. If that declines, or at a second, KeyboardInterrupt is raised."""
    ended, received = threading.Event(), list[int]()

    def insist() -> None:
        if not ended.wait(_GENTLE_S):
            _thread.interrupt_main()
            # A busy thread cannot be interrupted. The run's files survive this, as they do `kill -9`.
            if not ended.wait(_CLEAN_UP_S):
                os._exit(1)

    def on_signal(number: int, _: object) -> None:
        if number == _HANG_UP:
            _detach_from_terminal()
            if received:  # a closing terminal sends one, and its shell another
                return
        received.append(number)
        if len(received) == 1 and number != signal.SIGINT:  # nobody is there to send a second
            threading.Thread(target=insist, daemon=True).start()
        if len(received) > 1 or not stop_gently():
            raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    before = {each: signal.signal(each, on_signal) for each in list_stop_signals() if is_main}
    try:
        yield
    finally:
        ended.set()
        for number, handler in before.items():
            signal.signal(number, handler)


def _detach_from_terminal() -> None:
    """Writing to a terminal that has closed is an error."""
    for descriptor in (1, 2):
        try:
            os.write(descriptor, b"")
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
