"""A running service as the agent: one POST for each task."""

from functools import cache, reduce
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import urlsplit

import httpx2
import orjson
from pydantic import Field, JsonValue, PositiveFloat, PositiveInt, field_validator

from leadline.agent.common.clock import timeout
from leadline.agent.common.records import Options
from leadline.agent.common.retry import with_retries
from leadline.agent.common.secrets import conceal, read_key
from leadline.agent.contract import Question, Report
from leadline.agent.errors import Outage, RunStopped, TaskFailed, TransientError, make_server_error
from leadline.agent.methods.outside.exchange import check_budget, describe_task, read_output
from leadline.agent.methods.outside.outages import means_try_again
from leadline.agent.model.wire import LONGEST_WAIT_S, seconds_until
from leadline.agent.runtime.session import Session
from leadline.agent.search.addresses import LOOPBACK_HOSTS

if TYPE_CHECKING:
    import ssl

_QUESTION = "{question}"
_CONNECT_S = 10


class Http(Options):
    roles: ClassVar = ()
    searches: ClassVar = False

    url: str
    api_key_env: str | None = None
    api_key_header: str | None = None  # where the key goes, if not in "Authorization: Bearer"
    headers: dict[str, str] = Field(default_factory=dict)
    body: dict[str, JsonValue] | None = None  # in place of the standard one, with {question} in some text
    report_path: str | None = None  # where the report is in a JSON reply, such as messages.-1.content
    timeout_s: PositiveFloat = 600.0
    attempts: PositiveInt = 5
    max_output_mb: PositiveInt = 32

    @field_validator("url")
    @classmethod
    def _names_a_service(cls, url: str) -> str:
        address = urlsplit(url)
        if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
            raise ValueError("it must start with http:// or https:// and name a host")
        return url

    @field_validator("body")
    @classmethod
    def _holds_the_question(cls, body: dict[str, JsonValue] | None) -> dict[str, JsonValue] | None:
        if body is not None and _QUESTION not in str(body):
            raise ValueError(f"write {_QUESTION}, in quotes, where the question goes")
        return body

    def before_run(self) -> None:
        self._build_headers()

    async def research(self, question: Question, session: Session) -> Report:
        body = orjson.dumps({"question": question.text, **describe_task(question, session)})
        if self.body is not None:
            escaped = orjson.dumps(question.in_context().text)[1:-1]
            body = orjson.dumps(self.body).replace(_QUESTION.encode(), escaped)

        async def attempt(_: int) -> str:
            check_budget(session)
            return await self._post(body)

        try:
            text = await with_retries(
                attempt, self.attempts, rate_limits=self.attempts - 1, on_wait=lambda _, s: session.hold(s)
            )
        except TransientError as error:
            raise Outage(f"The service gave no report, after agent.attempts. {error}") from None
        return read_output(self._pick_report(text) if self.report_path else text, session)

    def _build_headers(self) -> dict[str, str]:
        headers = {"Content-Type": "application/json"}
        if self.api_key_env:
            key = read_key(self.api_key_env, setting="agent.api_key_env")
            headers[self.api_key_header or "Authorization"] = key if self.api_key_header else f"Bearer {key}"
        return headers | self.headers

    async def _post(self, body: bytes) -> str:
        client = httpx2.AsyncClient(  # it follows no redirect, which would carry the key elsewhere
            trust_env=urlsplit(self.url).hostname not in LOOPBACK_HOSTS,
            timeout=httpx2.Timeout(None, connect=_CONNECT_S),
            verify=_load_certificates(),
        )
        content = bytearray()
        try:
            async with (
                timeout(self.timeout_s),
                client,
                client.stream("POST", self.url, content=body, headers=self._build_headers()) as response,
            ):
                async for chunk in response.aiter_bytes():
                    content += chunk
                    if len(content) > self.max_output_mb * 2**20:
                        message = f"The service sent more than agent.max_output_mb, {self.max_output_mb} MB."
                        raise TaskFailed("report_too_large", message)
        except TimeoutError:
            raise TaskFailed(
                "time_limit", f"The service ran past agent.timeout_s, {self.timeout_s:g} s."
            ) from None
        except httpx2.HTTPError as error:
            cause = str(error) or type(error).__name__
            raise TransientError(conceal(f"The connection to {self.url} failed: {cause}")) from None
        text = content.decode(response.charset_encoding or "utf-8", errors="replace").removeprefix("\ufeff")
        _check_status(response, text)
        return str(orjson.loads(text)) if _is_json_string(response, text) else text

    def _pick_report(self, text: str) -> object:
        def descend(value: Any, part: str) -> Any:
            return value[int(part) if isinstance(value, list) else part]

        try:
            reply = orjson.loads(text)
            found = reduce(descend, str(self.report_path).split("."), reply)
        except (LookupError, TypeError, ValueError):
            message = f"The reply has nothing at agent.report_path, {self.report_path}: {text[:300]!r}"
            raise TaskFailed("invalid_reply", message) from None
        return reply | {"article": found} if isinstance(reply, dict) and isinstance(found, str) else found


def _check_status(response: httpx2.Response, text: str) -> None:
    status = response.status_code
    said = conceal(f"The service answered HTTP {status}: {' '.join(text[:4000].split())}")[:400]
    if means_try_again(status):
        wait_s = seconds_until(response.headers.get("retry-after"))
        raise make_server_error(status, said, wait_s and min(wait_s, LONGEST_WAIT_S))
    if status in (401, 402, 403):
        raise RunStopped(f"{said} Check the key in the variable that agent.api_key_env names.")
    if status in (404, 405) or 300 <= status < 400:
        raise RunStopped(f"{said} Check agent.url.")
    if status >= 400:
        raise TaskFailed("exception", said)


def _is_json_string(response: httpx2.Response, text: str) -> bool:
    """A web framework sends a handler's plain string in this way."""
    return "json" in response.headers.get("content-type", "") and text.startswith('"')


@cache
def _load_certificates() -> "ssl.SSLContext":
    return httpx2.create_ssl_context()
