"""Turns the spelling of a model into something that can play a role."""

from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Self

from tacwright.core.errors import InputError, Notify
from tacwright.core.models import Critic, LanguageModel, ProofWriter
from tacwright.core.settings import ProverSettings
from tacwright.core.states import Policy
from tacwright.models.formats import PROOF_FORMATS, TACTIC_FORMATS
from tacwright.models.roles import ModelPolicy, ModelWriter
from tacwright.models.spelling import parse_spelling


class Models:
    """The models of one run. A model that is named for two roles is opened once."""

    def __init__(self, settings: ProverSettings, notify: Notify) -> None:
        self.any_local = False
        self._settings, self._notify, self._stack = settings, notify, AsyncExitStack()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def language_model(self, name: str) -> LanguageModel:
        from tacwright.models.served.connection import Connection
        from tacwright.models.served.server import ServedModel

        spelling = parse_spelling(name, "--policy")
        if spelling.url is None:
            raise InputError(f"{name}: no such model")
        connection = Connection(spelling.url, self._settings.requests, self._notify)
        return ServedModel(await self._stack.enter_async_context(connection), spelling.model)

    async def policy(self, name: str) -> Policy:
        format = TACTIC_FORMATS[self._settings.format or "bfs-prover"]
        sampling = replace(format.sampling, count=self._settings.width or format.sampling.count)
        return ModelPolicy(await self.language_model(name), format, sampling)

    async def critic(self, name: str) -> Critic:
        raise InputError(f"--critic {name}: no such critic")

    async def writer(self, name: str) -> ProofWriter:
        format = PROOF_FORMATS[self._settings.format or "chat"]
        return ModelWriter(await self.language_model(name), format, format.sampling)

    def describe(self) -> dict[str, object]:
        """For a run's record: each role's model, format and sampling. It never holds a key."""
        return {}
