"""Turns the spelling of a model into something that can play a role."""

from typing import Self

from tacwright.core.errors import InputError, Notify
from tacwright.core.models import Critic, ProofWriter
from tacwright.core.settings import ProverSettings
from tacwright.core.states import Policy


class Models:
    """The models of one run. A model that is named for two roles is opened once."""

    def __init__(self, settings: ProverSettings, notify: Notify) -> None:
        self.any_local = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None: ...

    async def policy(self, name: str) -> Policy:
        raise InputError(f"--policy {name}: no such policy")

    async def critic(self, name: str) -> Critic:
        raise InputError(f"--critic {name}: no such critic")

    async def writer(self, name: str) -> ProofWriter:
        raise InputError(f"--prover {name}: no such prover")

    def describe(self) -> dict[str, object]:
        """For a run's record: each role's model, format and sampling. It never holds a key."""
        return {}
