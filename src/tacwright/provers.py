"""Puts together the prover that settings describe."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from tacwright.core.errors import InputError, Notify
from tacwright.core.settings import MODEL_FREE, ProverSettings
from tacwright.core.states import Policy, TacticBudget
from tacwright.models.builtin import BuiltinPolicy
from tacwright.models.mixture import Mixture
from tacwright.models.portfolio import PortfolioPolicy
from tacwright.models.registry import Models
from tacwright.search.attempt import Pass, Prover
from tacwright.search.best_first import SearchSettings
from tacwright.search.disprove import Disprover
from tacwright.search.frontier import Likelihood
from tacwright.search.tactic_prover import TacticProver
from tacwright.search.whole_proof import WholeProofProver

_BUILTIN_TEMPERATURE = 0.5
_LEAN_DEFAULT_HEARTBEATS = 200_000
_MODEL_ALPHA = 0.5
"""That of BFS-Prover's evaluation."""
_CRITIC_WIDTH = 32
"""How many of the built-in policy's tactics a state gets when a critic orders the states."""
_TACTIC_SHARE = 0.25
"""Of the time: the most that one of the built-in policy's tactics may take."""
_SERVED_PER_JOB = 48
_LOCAL_IN_FLIGHT = 8


@dataclass(frozen=True, slots=True)
class Crew:
    """A prover, with what its caller must know to keep it busy."""

    prover: Prover
    models: Models
    settings: ProverSettings

    def in_flight(self, jobs: int) -> int:
        """How many attempts to run at once, so that Lean has work while models answer."""
        if self.settings.concurrency:
            return self.settings.concurrency
        if not self.settings.uses_models:
            return jobs
        return max(jobs, _LOCAL_IN_FLIGHT) if self.models.any_local else jobs * _SERVED_PER_JOB


@asynccontextmanager
async def open_crew(settings: ProverSettings, notify: Notify) -> AsyncIterator[Crew]:
    """Loads or reaches every model first, so that a wrong name stops the run before it starts."""
    async with Models(settings, notify) as models:
        searcher = await _searcher(settings, models) if settings.policies else None
        prover: Prover | None = searcher
        if settings.prover:
            writer = await models.writer(settings.prover)
            if settings.repairs and not writer.can_repair:
                raise InputError(f"--repairs needs a chat model, which {settings.prover} is not")
            prover = WholeProofProver(writer, settings.samples, settings.repairs, searcher)
        assert prover is not None
        yield Crew(Disprover(prover, prover) if settings.disprove else prover, models, settings)


async def _searcher(settings: ProverSettings, models: Models) -> TacticProver:
    named = settings.policies
    sampled = [await models.policy(name) for name in named if name not in MODEL_FREE]
    critic = await models.critic(settings.critic) if settings.critic else None
    return TacticProver(
        _policy(settings, sampled), _search_settings(settings), critic, settings.strategy
    )


def _policy(settings: ProverSettings, sampled: list[Policy]) -> Callable[[Pass], Policy]:
    def choose(turn: Pass) -> Policy:
        policies = list(sampled)
        if "portfolio" in settings.policies:
            policies.append(PortfolioPolicy())
        if "builtin" in settings.policies:
            temperature = settings.temperature
            if sampled or settings.prover or temperature is None:
                temperature = _BUILTIN_TEMPERATURE if turn.number or turn.seed else 0.0
            policies.append(BuiltinPolicy(temperature))
        return policies[0] if len(policies) == 1 else Mixture(policies)

    return choose


def _search_settings(settings: ProverSettings) -> SearchSettings:
    """The papers' search for models, and a lazy one over separate goals for the built-in policy."""
    builtin = "builtin" in settings.policies
    model_free = all(name in MODEL_FREE for name in settings.policies)
    tactic_seconds = TacticBudget().seconds
    if settings.policies == ("builtin",):
        tactic_seconds = max(1.0, settings.timeout * _TACTIC_SHARE)
    width = settings.width if model_free else None  # A model takes --width as its sample count.
    return SearchSettings(
        expansions=settings.expansions,
        width=width
        or (_CRITIC_WIDTH * len(settings.policies) if builtin and settings.critic else None),
        order=Likelihood(
            settings.alpha if settings.alpha is not None else 0.0 if builtin else _MODEL_ALPHA
        ),
        lazy=builtin,
        apart=builtin if settings.split_goals is None else settings.split_goals,
        tactic=TacticBudget(
            settings.tactic_heartbeats or _LEAN_DEFAULT_HEARTBEATS,
            settings.tactic_timeout or tactic_seconds,
        ),
    )
