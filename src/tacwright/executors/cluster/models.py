"""A run's models on a cluster. The driver reads their names and files, and hosts ask them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast
from urllib.parse import SplitResult

from ray import cloudpickle

from tacwright.core.errors import Notify
from tacwright.core.models import Completion, LanguageModel, Prompt, Sampling
from tacwright.core.plugin import PLUGGABLE, Plugin
from tacwright.core.settings import MODEL_FREE, MODEL_ROLES, ProverSettings
from tacwright.core.usage import Usage
from tacwright.executors.cluster.dispatch import Dispatcher
from tacwright.executors.cluster.replica import Kind, ModelRef
from tacwright.executors.cluster.wire import Peer
from tacwright.models.account import Admission
from tacwright.models.format_choice import Role
from tacwright.models.formats import CriticFormat
from tacwright.models.registry import Models
from tacwright.models.roles import Scorer
from tacwright.models.served.connection import Connection
from tacwright.models.spec import ModelSpec, parse_model
from tacwright.models.transcript import Exchange
from tacwright.plugins.loading import portable

S = TypeVar("S", bound=ProverSettings)

Formats = dict[tuple[str, str], str]
"""For a role and a model."""

_FOLDER = "folder:"
"""Marks a path of the driver's, which a host must not look for."""


def _alias(spec: ModelSpec) -> str:
    is_path = spec.url is None and spec.model.startswith(("/", "./", "../"))
    return _FOLDER * is_path + str(spec)


def for_hosts(settings: S) -> S:
    def renamed(role: str, name: Any) -> Any:
        if isinstance(name, tuple):
            return tuple(renamed(role, each) for each in name)
        if isinstance(name, Plugin):
            return portable(name, role, cloudpickle.dumps)
        is_model = role in MODEL_ROLES and name and name not in MODEL_FREE
        return _alias(parse_model(name, f"--{role}")) if is_model else name

    roles = {*PLUGGABLE, *MODEL_ROLES}
    return settings.model_copy(update={r: renamed(r, getattr(settings, r)) for r in roles})


@dataclass(frozen=True, slots=True)
class _Remote:
    """Implements `LanguageModel` or `Scorer`, as its kind says."""

    wanted: ModelRef
    dispatcher: Dispatcher

    async def generate(self, prompt: Prompt, sampling: Sampling, usage: Usage) -> list[Completion]:
        answer = await self.dispatcher.ask(self.wanted, (prompt, sampling), usage)
        return cast(list[Completion], answer)

    async def score(self, prompt: Prompt, usage: Usage) -> float:
        return cast(float, await self.dispatcher.ask(self.wanted, (prompt,), usage))


class _ClusterModels(Models):
    def __init__(self, settings: ProverSettings, notify: Notify, dispatcher: Dispatcher) -> None:
        super().__init__(settings, notify)
        self._dispatcher = dispatcher
        self.wanted: set[ModelRef] = set()

    def _remote(self, kind: Kind, spec: ModelSpec) -> _Remote:
        wanted = ModelRef(kind, spec.model.removeprefix(_FOLDER))
        self.wanted.add(wanted)
        self.any_local = True
        return _Remote(wanted, self._dispatcher)

    async def _model(self, spec: ModelSpec, sampling: Sampling | None = None) -> LanguageModel:
        if spec.url is None:
            return self._remote("generate", spec)
        return await super()._model(spec, sampling)

    async def _scorer(self, spec: ModelSpec, format: CriticFormat) -> Scorer:
        if spec.url is None:
            return self._remote("score", spec)
        return await super()._scorer(spec, format)


class DriverModels(_ClusterModels):
    """Checks and describes the models, and loads none."""

    def __init__(self, settings: ProverSettings, notify: Notify) -> None:
        super().__init__(settings, notify, Dispatcher())
        self.formats: Formats = {}

    async def _format(self, role: Role, spec: ModelSpec) -> str:
        self.formats[role, _alias(spec)] = await super()._format(role, spec)
        return self.formats[role, _alias(spec)]

    def turn_at(self, url: str, slots: int) -> AbstractAsyncContextManager[None]:
        """The limit on requests is kept here, for all hosts together."""
        return self._servers[url].connection.turn(slots, Usage())


class NodeModels(_ClusterModels):
    def __init__(
        self,
        settings: ProverSettings,
        notify: Notify,
        formats: Formats,
        dispatcher: Dispatcher,
        peer: Peer,
        job_id: int,
    ) -> None:
        super().__init__(settings, lambda text: notify(text.replace(_FOLDER, "")), dispatcher)
        self._formats, self._peer, self._job_id = formats, peer, job_id
        self.account = _DriversAccount(peer, job_id)

    def _name_host(self, url: SplitResult) -> None:
        """The driver has done so."""

    async def _format(self, role: Role, spec: ModelSpec) -> str:
        return self._formats[role, str(spec)]

    def _connection(self, url: str) -> Connection:
        connection = _Admitted(url, self._settings.requests, self._notify)
        connection.peer, connection.job_id = self._peer, self._job_id
        return connection


class _Admitted(Connection):
    """Waits for its turn at the driver, and then goes to the server by itself."""

    peer: Peer
    job_id: int

    @asynccontextmanager
    async def turn(self, slots: int, usage: Usage) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            with usage.waiting:
                await stack.enter_async_context(
                    _held(self.peer, "turn", self.job_id, self.url, slots)
                )
            yield


@dataclass(frozen=True, slots=True)
class _DriversAccount:
    """Implements `Account`. The bounds and the transcript are kept for all hosts together."""

    peer: Peer
    job_id: int

    def admit(self, request: Exchange, tokens: int) -> AbstractAsyncContextManager[Admission]:
        return _held(self.peer, "admit", self.job_id, _on_driver(request), tokens)

    def record(self, exchange: Exchange) -> None:
        self.peer.tell("exchange", self.job_id, _on_driver(exchange))


def _on_driver(exchange: Exchange) -> Exchange:
    return replace(exchange, model=exchange.model.removeprefix(_FOLDER))


@asynccontextmanager
async def _held(peer: Peer, method: str, *arguments: object) -> AsyncIterator[Any]:
    """What the driver grants, for as long as the call to it lasts."""
    granted = asyncio.get_running_loop().create_future()
    call = peer.ask(method, *arguments, hear=granted.set_result)
    try:
        await asyncio.wait([granted, call.result], return_when=asyncio.FIRST_COMPLETED)
        if call.result.done():
            call.result.result()
        yield granted.result()
    finally:
        call.cancel()
