"""One HTTP exchange with an OpenAI-compatible server, through the `openai` SDK."""

import base64
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

import httpx2
import openai

from leadline.agent.errors import TaskFailed, TransientError
from leadline.agent.model.settings import ModelSettings
from leadline.agent.secrets import conceal, redact, remember

LARGEST_REPLY_BYTES = 8_000_000
_CONNECT_S = 10


class Unreachable(TransientError):
    pass


@dataclass(frozen=True, slots=True)
class Exchange:
    status: int
    text: str
    retry_after: str | None


class _Client(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        # The SDK would add OpenAI's organization, project and custom headers from the environment,
        # whatever the server.
        return {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": self.user_agent,
        }


class Endpoint:
    def __init__(self, model: ModelSettings, base_url: str, key: str | None) -> None:
        address = urlsplit(base_url)
        self._headers: dict[str, str | openai.Omit] = {"Authorization": openai.Omit()}
        if address.password:
            login = f"{unquote(address.username or '')}:{unquote(address.password)}"
            token = base64.b64encode(login.encode()).decode()
            remember(token)
            self._headers["Authorization"] = f"Basic {token}"
        if key:
            self._headers[model.api_key_header or "Authorization"] = (
                key if model.api_key_header else f"Bearer {key}"
            )
        self._headers |= model.headers
        self._url = address._replace(netloc=address.netloc.rpartition("@")[2], query="").geturl()
        is_local = address.hostname in ("127.0.0.1", "localhost", "::1")
        self._client = _Client(
            base_url=self._url,
            api_key="unused",  # given no key, the SDK would send OPENAI_API_KEY to any server
            default_query=dict(parse_qsl(address.query)),
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=_CONNECT_S),
            http_client=openai.DefaultAioHttpClient(follow_redirects=False, trust_env=not is_local),
        )

    async def post(self, body: bytes) -> Exchange:
        try:
            response = await self._client.post(
                "/chat/completions",
                cast_to=httpx2.Response,
                content=body,
                options={"headers": self._headers},
                stream=True,
            )
            assert isinstance(response, httpx2.Response)
            content = await _read_bounded(response)
        except openai.APIStatusError as error:
            response, content = error.response, error.response.content
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            cause = error.__cause__ or error
            kind = (
                Unreachable
                if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout)
                else TransientError
            )
            raise kind(
                conceal(f"The connection to {self._url} failed: {str(cause) or type(cause).__name__}")
            ) from None
        text = redact(content.decode(errors="replace"))
        return Exchange(response.status_code, text, response.headers.get("retry-after"))

    async def aclose(self) -> None:
        await self._client.close()


async def _read_bounded(response: httpx2.Response) -> bytes:
    content = bytearray()
    try:
        async for chunk in response.aiter_bytes():
            content += chunk
            if len(content) > LARGEST_REPLY_BYTES:
                raise TaskFailed(
                    "reply_too_large", f"A reply passed the limit of {LARGEST_REPLY_BYTES:,} bytes."
                )
    finally:
        await response.aclose()
    return bytes(content)
