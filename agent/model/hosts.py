"""Remote and embedded model hosts, and the pool that keeps one client and one loaded copy of each."""

import asyncio
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

from leadline.agent.common.records import digest
from leadline.agent.common.secrets import conceal, read_key
from leadline.agent.model.client import ModelClient
from leadline.agent.model.settings import ModelSettings

if TYPE_CHECKING:
    from leadline.agent.inference.gguf_weights import Weights
    from leadline.agent.inference.llama_server import EmbeddedServer
    from leadline.agent.model.endpoint import Endpoint


class Host:
    """A server at a base URL. Nothing connects before the first call that the journal cannot answer."""

    turn: asyncio.Lock | None = None

    def __init__(self, model: ModelSettings, setting: str) -> None:
        self._model = model
        self._setting = setting
        self._endpoint: Endpoint | None = None

    @cached_property
    def identity(self) -> str:
        return f"{conceal(self._model.base_url).rstrip('/')} {self._model.name}"

    def prepare(self) -> None:
        """Find the key or the weights, so that a missing one is an error before any call is paid for."""
        _ = self._key

    @cached_property
    def _key(self) -> str | None:
        variable = self._model.api_key_env
        return read_key(variable, setting=f"{self._setting}.api_key_env") if variable else None

    async def connect(self) -> "Endpoint":
        if self._endpoint is None:
            from leadline.agent.model.endpoint import Endpoint

            self._endpoint = Endpoint(self._model, *self._address())
        return self._endpoint

    def _address(self) -> tuple[str, str | None]:
        assert self._model.base_url
        return self._model.base_url, self._key

    async def aclose(self) -> None:
        if self._endpoint:
            await self._endpoint.aclose()
            self._endpoint = None


class EmbeddedHost(Host):
    def __init__(self, model: ModelSettings, setting: str, turn: asyncio.Lock) -> None:
        super().__init__(model, setting)
        self.turn = turn
        self._server: EmbeddedServer | None = None

    @cached_property
    def identity(self) -> str:
        return f"weights {self._weights.fingerprint}"  # the port changes with every start

    def prepare(self) -> None:
        _ = self._weights

    @cached_property
    def _weights(self) -> "Weights":
        from leadline.agent.inference.gguf_weights import resolve_weights

        assert self._model.weights
        return resolve_weights(self._model.weights, self._model.quantization)

    def _address(self) -> tuple[str, str | None]:
        from leadline.agent.inference.llama_server import EmbeddedServer

        self._server = EmbeddedServer(self._weights, self._model.context_tokens, 1, self._model.threads)
        return self._server.base_url, self._server.api_key

    async def aclose(self) -> None:
        await super().aclose()
        if self._server:
            self._server.close()
            self._server = None


class ModelPool:
    """Shared by the roles of a run and the cells of a sweep, so that they share rate limits and weights."""

    def __init__(self) -> None:
        self._clients: dict[str, ModelClient] = {}
        self._embedded: dict[str, Host] = {}
        self._processor = asyncio.Lock()  # two embedded models at once are slower than one after the other

    def client(self, model: ModelSettings, setting: str, as_of: date) -> ModelClient:
        key = digest(model.model_dump(), as_of)
        if key not in self._clients:
            self._clients[key] = ModelClient(model, self._host(model, setting), setting, as_of)
        return self._clients[key]

    def _host(self, model: ModelSettings, setting: str) -> Host:
        if not model.weights:
            return Host(model, setting)
        key = digest(model.weights, model.quantization, model.context_tokens, model.threads)
        return self._embedded.setdefault(key, EmbeddedHost(model, setting, self._processor))

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.host.aclose()
