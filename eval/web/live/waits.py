"""What a question is waiting for, so that a silent provider does not look like a dead page."""

import time

from leadline.agent.runtime.services import is_judge
from leadline.agent.runtime.trace import Span, Wait

_USUAL_S = 3.0  # a shorter wait is not worth a word


class Waits:
    """The research's thread writes, and the server's reads."""

    def __init__(self) -> None:
        self._set_up_since: float | None = time.monotonic()
        self._calls: dict[int, tuple[float, Wait]] = {}  # the latest news of each open call, and its time

    def end_set_up(self) -> None:
        self._set_up_since = None

    def add(self, wait: Wait) -> None:
        self._calls[id(wait.span)] = time.monotonic() + wait.retry_in_s, wait

    def remove(self, span: Span) -> None:
        self._calls.pop(id(span), None)

    def describe(self) -> str:
        """Tell of a call that failed, or else of the slowest. Empty while all is quick."""
        now = time.monotonic()
        if self._set_up_since and now - self._set_up_since > _USUAL_S:
            return f"Loading the models and the source: {_format(now - self._set_up_since)} so far."
        calls = self._calls.copy().values()
        if not calls:
            return ""
        sent, wait = min(calls, key=lambda call: (not call[1].error, call[0]))
        subject = _name(wait.span)
        if sent > now:
            return f"Trying {subject} again in {_format(sent - now)}. {wait.error}"
        if wait.error:
            return f"Trying {subject} again: {_format(now - sent)} so far. {wait.error}"
        return f"Waiting for {subject}: {_format(now - sent)} so far." if now - sent > _USUAL_S else ""


def _name(span: Span) -> str:
    if span.kind == "tool":
        return f"the {span.name} tool"
    return "the judge's model" if is_judge(span.role) else f"the {span.role}'s model"


def _format(duration_s: float) -> str:
    minutes, seconds = divmod(round(duration_s), 60)
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
