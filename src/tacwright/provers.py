"""Puts together the prover that settings describe."""

import functools
import math
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

from tacwright import machine
from tacwright.builtin import mechanisms
from tacwright.builtin.discovery.prover import BuiltinProver
from tacwright.builtin.discovery.tester import Tested
from tacwright.chat.asking import Asker
from tacwright.chat.prover import ChatProver
from tacwright.core.errors import InputError, Notify
from tacwright.core.models import ProofWriter
from tacwright.core.plans import SubgoalStore
from tacwright.core.plugin import Plugin
from tacwright.core.settings import (
    MODEL_FREE,
    EvalSettings,
    ProverSettings,
    ProveSettings,
    RecipeSettings,
    TallySettings,
)
from tacwright.lean.cache import subgoal_folder
from tacwright.models.context import ContextBuilder
from tacwright.models.registry import Models
from tacwright.models.spec import parse_model
from tacwright.planning.cache import SubgoalCache
from tacwright.planning.chat import ChatPlanner
from tacwright.planning.given import GivenPlans
from tacwright.planning.planner import PlannerConfig
from tacwright.planning.prover import PlannedProver
from tacwright.planning.store import cached_subgoals, passing_subgoals
from tacwright.planning.team import Team
from tacwright.plugins.calling import UserCode
from tacwright.plugins.provers import PluginProver, PluginWriter
from tacwright.plugins.roles import (
    PluginPlanner,
)
from tacwright.repair.drafts import DraftReviewer
from tacwright.search.attempt import Prover
from tacwright.search.disprove import Disprover
from tacwright.search.tactic_prover import TacticProver
from tacwright.search.whole_proof import WholeProofProver
from tacwright.searchers import builtin_search, lemma_ranker, mechanisms_off, open_searchers, silent

_SERVED_PER_JOB = 48
_LOCAL_IN_FLIGHT = 16
_PLANNED_PER_JOB = 4
_NAMES_TOLD = 5


@dataclass(frozen=True, slots=True)
class ProverBundle:
    """A prover, with what its caller must know to keep it busy."""

    prover: Prover
    models: Models
    settings: ProverSettings
    planned: PlannedProver | None = None
    """The part of `prover` that follows plans, if the settings have any."""
    wrap: Callable[[Prover], Prover] = lambda prover: prover
    """Adds to that part, or to a plain search, all else that `prover` does."""
    cache: SubgoalCache | None = None
    """That of the planner and of `--model`, if there is either."""

    def replanned(self, **changes: Any) -> Self:
        """The same, with those fields of `planned` changed."""
        assert self.planned
        planned = replace(self.planned, **changes)
        return replace(self, prover=self.wrap(planned), planned=planned)

    def in_flight(self, jobs: int) -> int:
        """How many attempts to run at once, so that Lean has work while models answer."""
        if self.settings.concurrency:
            return self.settings.concurrency
        if not self.settings.searches_with_models:
            searches = jobs * _PLANNED_PER_JOB if self.settings.uses_models else jobs
        elif self.models.any_local or not self.models.any_served:
            searches = max(jobs, _LOCAL_IN_FLIGHT)
        else:
            searches = jobs * _SERVED_PER_JOB
        return max(1, searches // self.settings.provers)

    def places(self, jobs: int) -> int:
        """How many sessions those attempts may have open, for `Pool.share`."""
        return self.in_flight(jobs) * self.settings.provers


@asynccontextmanager
async def open_prover(
    settings: ProverSettings,
    notify: Notify,
    subgoals: SubgoalStore | None = None,
    models: Models | None = None,
) -> AsyncIterator[ProverBundle]:
    """Loads or reaches every model first, so that a wrong name stops the run before it starts.

    Without a store for `subgoals`, a planner keeps them in the user's cache.
    """
    off = mechanisms_off(settings)
    given = GivenPlans.read(settings.plan) if settings.plan else None
    async with models or Models(settings, notify) as models:
        models.context = ContextBuilder(
            settings.context_tokens, lemma_ranker(settings), settings.borrow
        )
        with ExitStack() as stack:
            for_people = isinstance(settings, ProveSettings)
            discovers = settings.discovers and mechanisms.PLANNER not in off
            shares = settings.plans or settings.model
            if not subgoals and (shares or (discovers and for_people)):
                subgoals = stack.enter_context(_subgoals(settings, notify))
            cache = SubgoalCache(subgoals) if subgoals and shares else None
            provers = await _provers(settings, models, notify)
            flat, planned = provers[0], None
            if discovers and isinstance(flat, TacticProver):
                provers = [BuiltinProver(flat, off, subgoals if for_people else None)]
            if cache and settings.plans:
                planner = await _planner(settings, models, notify)
                planned = _planned(settings, planner, provers[1:] or provers, cache, given)
            chat = await _chat(settings, models, cache) if settings.model else None

            def wrap(prover: Prover) -> Prover:
                prover = _tested(Disprover(prover, flat) if settings.disprove else prover, off)
                return chat(prover) if chat else prover

            yield ProverBundle(wrap(planned or provers[0]), models, settings, planned, wrap, cache)
    if given and given.unused and isinstance(settings, ProveSettings):
        notify(
            f"{settings.plan}: no hole took the plan for {', '.join(given.unused[:_NAMES_TOLD])}"
        )


def _subgoals(settings: ProverSettings, notify: Notify) -> AbstractContextManager[SubgoalStore]:
    return (
        passing_subgoals() if settings.starts_afresh else cached_subgoals(subgoal_folder(), notify)
    )


def _tested(prover: Prover, off: frozenset[str]) -> Prover:
    return prover if mechanisms.TESTER in off else Tested(prover)


async def _chat(
    settings: ProverSettings, models: Models, cache: SubgoalCache | None
) -> Callable[[Prover], Prover]:
    """Puts `--model` after a prover."""
    model, sampling = await models.chat_model(settings.model or "")
    asks_others = settings.planner or settings.searches_with_models
    bounds = settings.hole_requests, settings.hole_tokens
    return functools.partial(
        ChatProver,
        own_seconds=math.inf if asks_others else settings.search_timeout,
        reviewer=_reviewer(settings, cache),
        asker=Asker(model, sampling, not settings.max_tokens, *bounds),
        context=models.context,
        turns=settings.turns,
        depth=settings.depth,
        outlasts_budget=not isinstance(settings, EvalSettings),
    )


def _reviewer(settings: ProverSettings, cache: SubgoalCache | None = None) -> DraftReviewer:
    """The gaps go to the built-in prover, whichever policies the settings name."""
    own = {"policy": ("builtin",), "timeout": min(settings.timeout, settings.search_timeout)}
    unset = ["prover", "critic", "order", "alpha", "temperature", "split_goals"]
    if set(settings.policies) - set(MODEL_FREE):
        unset.append("width")  # It is then the number of a model's samples.
    plain = settings.model_copy(update={**own, **dict.fromkeys(unset), "strategy": "best-first"})
    searcher, off = builtin_search(plain, silent), mechanisms_off(settings)
    discovers = plain.discovers and mechanisms.PLANNER not in off
    prover = _tested(BuiltinProver(searcher, off) if discovers else searcher, off)
    return DraftReviewer(
        prover, searcher.policy, plain.timeout, cache, mechanisms.TESTER not in off
    )


async def _provers(settings: ProverSettings, models: Models, notify: Notify) -> list[Prover]:
    searchers = await open_searchers(settings, models, notify)
    if not settings.prover:
        return list(searchers)
    writer: ProofWriter
    if not isinstance(settings.prover, Plugin):
        writer = await models.writer(settings.prover)
    elif not (code := UserCode(settings.prover, "prover", notify)).has("attempt"):
        writer = PluginWriter(code)
    elif settings.policy or settings.critic or settings.repairs:
        raise InputError(
            f"--prover {settings.prover} makes whole attempts by itself, so it has no use for "
            "--policy, --critic or --repairs"
        )
    else:
        return [PluginProver(code)]
    if settings.repairs and not writer.can_repair:
        raise InputError(f"--repairs needs a chat model, which {settings.prover} is not")
    tally = isinstance(settings, TallySettings)
    # A recipe's samples are its paper's, and the model's own.
    is_plain = settings.isabelle or isinstance(settings, RecipeSettings)
    reviewer = None if is_plain else _reviewer(settings)
    alone = WholeProofProver(writer, settings.samples, settings.repairs, None, tally, reviewer)
    return [replace(alone, finisher=searcher) for searcher in searchers] or [alone]


async def _planner(
    settings: ProverSettings, models: Models, notify: Notify
) -> PlannerConfig | None:
    name, limits = (
        settings.planner,
        (settings.replans, settings.plan_requests, settings.plan_tokens),
    )
    if not name:
        return None
    if isinstance(name, Plugin):
        return PlannerConfig(PluginPlanner(UserCode(name, "planner", notify)), name, *limits)
    chat = ChatPlanner(
        await models.language_model(name), models.context, _reviewer(settings).policy
    )
    return PlannerConfig(chat, parse_model(name, "--planner").model, *limits)


def _planned(
    settings: ProverSettings,
    planner: PlannerConfig | None,
    provers: list[Prover],
    cache: SubgoalCache,
    given: GivenPlans | None,
) -> PlannedProver:
    size = settings.provers
    # A prover that waits for a model leaves its worker to another.
    lanes = size if settings.searches_with_models else settings.jobs or machine.default_jobs()
    team = Team([provers[number % len(provers)] for number in range(size)], min(size, lanes))
    for_people = isinstance(settings, ProveSettings)
    tests = mechanisms.TESTER not in mechanisms_off(settings)
    return PlannedProver(team, cache, planner, given, settings.spread, for_people, tests)
