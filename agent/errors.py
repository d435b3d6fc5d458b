"""Expected errors. Each message gives the cause and the fix, and is shown without a traceback."""


class LeadlineError(Exception):
    exit_code = 1


class InputError(LeadlineError):
    """Bad usage, settings or files."""

    exit_code = 2


class RunStopped(LeadlineError):
    """No task can go on: a wrong key, an empty quota, a spent budget. The run can be resumed."""


class StorageError(RunStopped):
    def __init__(self, path: object, cause: Exception) -> None:
        super().__init__(
            f"{path} cannot be written: {cause}. Free some disk space; all that is stored is kept."
        )


class TaskLost(LeadlineError):
    """The provider or network failed through all retries, which says nothing about the agent."""


class Outage(TaskLost):
    """The provider itself was down or overloaded, so the request is never to blame."""


class TaskFailed(LeadlineError):
    """The agent cannot finish this task. `stop` names why, such as `refusal` or `time_limit`."""

    def __init__(self, stop: str, message: str) -> None:
        super().__init__(message)
        self.stop = stop


class ToolError(LeadlineError):
    """A tool gave a final "no" for these arguments, so asking again would not help."""


class TransientError(LeadlineError):
    """A fault that may pass: a timeout, a dropped connection, a 5xx or a rate limit."""

    def __init__(self, message: str, *, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class Unavailable(TransientError):
    """The server is down or overloaded, whatever is asked of it."""


class RateLimited(Unavailable):
    pass


def make_server_error(status: int, message: str, retry_after_s: float | None) -> TransientError:
    """Return the kind of passing fault that an HTTP status stands for."""
    kinds = {429: RateLimited, 502: Unavailable, 503: Unavailable, 529: Unavailable}
    return kinds.get(status, TransientError)(message, retry_after_s=retry_after_s)
