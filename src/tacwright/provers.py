"""Puts together the prover that settings describe."""

import functools
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

from tacwright import machine
from tacwright.builtin import BuiltinPolicy, mechanisms, turned_off
from tacwright.builtin.discovery.prover import BuiltinProver
from tacwright.builtin.discovery.tester import Tested
from tacwright.builtin.learnt import Learnt
from tacwright.builtin.ranking import Ranking
from tacwright.core.defaults import HEARTBEATS
from tacwright.core.errors import InputError, Notify
from tacwright.core.models import Critic, ProofWriter
from tacwright.core.plans import SubgoalStore
from tacwright.core.plugin import Plugin
from tacwright.core.settings import (
    MODEL_FREE,
    AssessmentSettings,
    ProverSettings,
    ProveSettings,
    RecipeSettings,
    StudiedSettings,
    TallySettings,
)
from tacwright.core.states import Policy, Session, TacticBudget
from tacwright.lean.cache import subgoal_folder
from tacwright.models.mixture import Mixture
from tacwright.models.portfolio import PortfolioPolicy
from tacwright.models.registry import Models
from tacwright.models.spec import parse_model
from tacwright.planning.cache import SubgoalCache
from tacwright.planning.chat import ChatPlanner
from tacwright.planning.given import GivenPlans
from tacwright.planning.planner import PlannerConfig
from tacwright.planning.prover import PlannedProver
from tacwright.planning.store import cached_subgoals
from tacwright.planning.team import Team
from tacwright.plugins.calling import UserCode
from tacwright.plugins.provers import PluginProver, PluginWriter
from tacwright.plugins.roles import (
    PluginCritic,
    PluginOrder,
    PluginPlanner,
    PluginPolicy,
    PluginStrategy,
)
from tacwright.search.attempt import Pass, Prover
from tacwright.search.best_first import SearchSettings
from tacwright.search.disprove import Disprover
from tacwright.search.frontier import Likelihood, Order
from tacwright.search.mcts import Mcts
from tacwright.search.proof_search import Strategy
from tacwright.search.tactic_prover import TacticProver
from tacwright.search.whole_proof import WholeProofProver

_BUILTIN_TEMPERATURE = 0.5
_MODEL_ALPHA = 0.5
"""That of BFS-Prover's evaluation."""
_EAGER_WIDTH = 32
"""How many of the built-in policy's tactics a state gets at a time, if the search is not lazy."""
_TACTIC_SHARE = 0.25
"""Of the time: the most that one of the built-in policy's tactics may take."""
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
            searches = jobs * _PLANNED_PER_JOB if self.settings.planner else jobs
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
    off = _off(settings)
    given = GivenPlans.read(settings.plan) if settings.plan else None
    async with models or Models(settings, notify) as models:
        provers = await _provers(settings, models, notify)
        flat, planned = provers[0], None

        def wrap(prover: Prover) -> Prover:
            prover = Disprover(prover, flat) if settings.disprove else prover
            return prover if mechanisms.TESTER in off else Tested(prover)

        with ExitStack() as stack:
            for_people = isinstance(settings, ProveSettings)
            discovers = settings.discovers and mechanisms.PLANNER not in off
            if settings.plans or (discovers and for_people):
                subgoals = subgoals or stack.enter_context(
                    cached_subgoals(subgoal_folder(), notify)
                )
            if discovers and isinstance(flat, TacticProver):
                provers = [BuiltinProver(flat, off, subgoals if for_people else None)]
            if subgoals and settings.plans:
                planner = await _planner(settings, models, notify)
                planned = _planned(settings, planner, provers[1:] or provers, subgoals, given)
            yield ProverBundle(wrap(planned or provers[0]), models, settings, planned, wrap)
    if given and given.unused and isinstance(settings, ProveSettings):
        notify(
            f"{settings.plan}: no hole took the plan for {', '.join(given.unused[:_NAMES_TOLD])}"
        )


def builtin_search(settings: ProverSettings, notify: Notify) -> TacticProver:
    """The tactic search of settings that name no model."""
    learnt = _learnt(settings, notify)
    policy = _policy(settings, [], learnt.ranking, notify)
    return TacticProver(policy, _search_settings(settings), guide=learnt.guide)


def plain_search(settings: ProveSettings) -> TacticProver:
    """The built-in search with the user's choice of rules, whichever prover the settings name."""
    kept = settings.model_dump(include={"without", "borrow", "hint", "timeout", "expansions"})
    return builtin_search(ProveSettings(**kept), lambda _: None)


async def likely_lemmas(session: Session, settings: ProveSettings) -> list[str]:
    """The full names of those that the built-in policy ranks first for a session's goal."""
    ranking = _learnt(settings, lambda _: None).ranking
    policy = BuiltinPolicy(borrow=settings.borrow, ranking=ranking, without=settings.without)
    return [lemma.full_name for lemma in (await policy.lemmas(session, session.root)).lemmas]


def _learnt(settings: ProverSettings, notify: Notify) -> Learnt:
    path = settings.learnt_weights
    learnt = Learnt.read(path, _off(settings))
    if path and not isinstance(settings, RecipeSettings | AssessmentSettings):
        notify(f"Using what was learnt in {path}; --no-learnt leaves it out")
    return learnt


def _off(settings: ProverSettings) -> frozenset[str]:
    """A recipe's searches are its paper's, which neither test statements nor discover lemmas."""
    plain = isinstance(settings, RecipeSettings) or settings.isabelle
    extras = ("testing", "discovery", mechanisms.GIVING_UP)
    return turned_off([*settings.without, *(extras if plain else ())])


async def _provers(settings: ProverSettings, models: Models, notify: Notify) -> list[Prover]:
    searchers = await _searchers(settings, models, notify)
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
    alone = WholeProofProver(writer, settings.samples, settings.repairs, tally=tally)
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
    chat = ChatPlanner(await models.language_model(name))
    return PlannerConfig(chat, parse_model(name, "--planner").model, *limits)


def _planned(
    settings: ProverSettings,
    planner: PlannerConfig | None,
    provers: list[Prover],
    subgoals: SubgoalStore,
    given: GivenPlans | None,
) -> PlannedProver:
    size = settings.provers
    # A prover that waits for a model leaves its worker to another.
    lanes = size if settings.searches_with_models else settings.jobs or machine.default_jobs()
    team = Team([provers[number % len(provers)] for number in range(size)], min(size, lanes))
    for_people = isinstance(settings, ProveSettings)
    cache, tests = SubgoalCache(subgoals), mechanisms.TESTER not in _off(settings)
    return PlannedProver(team, cache, planner, given, settings.spread, for_people, tests)


async def _searchers(
    settings: ProverSettings, models: Models, notify: Notify
) -> list[TacticProver]:
    """One that mixes the policies; then one for each, if there are provers enough to go round."""
    named = settings.policies
    sampled: list[tuple[str, Policy]] = []
    for name in named:
        if isinstance(name, Plugin):
            sampled.append((name, PluginPolicy(UserCode(name, "policy", notify), settings.width)))
        elif name not in MODEL_FREE:
            sampled.append((name, await models.policy(name)))
    critic: Critic | None = None
    if isinstance(settings.critic, Plugin):
        critic = PluginCritic(UserCode(settings.critic, "critic", notify))
    elif settings.critic:
        critic = await models.critic(settings.critic)
    order, own = _order(settings.order, notify), _own_strategy(settings.strategy, notify)
    learnt = _learnt(settings, notify)

    def searcher(settings: ProverSettings) -> TacticProver:
        models = [policy for name, policy in sampled if name in settings.policies]
        policy = _policy(settings, models, learnt.ranking, notify)
        search = _search_settings(settings, order)
        # The learnt critic knows only the built-in policy's own searches.
        is_own = settings.policies == ("builtin",) and search.lazy and not critic
        guide = learnt.guide if is_own else None
        return TacticProver(policy, search, critic, settings.strategy, own, guide)

    apart = named if settings.provers >= len(named) > 1 else ()
    singles = [searcher(settings.model_copy(update={"policy": (name,)})) for name in apart]
    return [searcher(settings), *singles] if named else []


def _order(name: str | None, notify: Notify) -> Order | None:
    return PluginOrder(UserCode(name, "order", notify)) if isinstance(name, Plugin) else None


def _own_strategy(name: str, notify: Notify) -> Strategy | None:
    if isinstance(name, Plugin):
        return PluginStrategy(UserCode(name, "strategy", notify))
    return Mcts() if name == "mcts" else None


def _policy(
    settings: ProverSettings, sampled: list[Policy], ranking: Ranking, notify: Notify
) -> Callable[[Pass], Policy]:
    notify_once = functools.cache(notify)

    def choose(turn: Pass) -> Policy:
        policies = list(sampled)
        if "portfolio" in settings.policies:
            policies.append(PortfolioPolicy())
        if "builtin" in settings.policies:
            temperature = settings.temperature
            if sampled or settings.prover or temperature is None:
                temperature = _BUILTIN_TEMPERATURE if turn.number or turn.seed else 0.0
            policies.append(
                BuiltinPolicy(
                    temperature,
                    borrow=settings.borrow,
                    ranking=ranking,
                    without=_off(settings),
                    tactics=settings.tactic,
                    hints=(*settings.hint, *turn.hints),
                    notify=notify_once,
                    studied=isinstance(settings, StudiedSettings),
                )
            )
        return policies[0] if len(policies) == 1 else Mixture(policies)

    return choose


def _search_settings(settings: ProverSettings, order: Order | None = None) -> SearchSettings:
    """The papers' search for models, and a lazy one over separate goals for the built-in policy."""
    builtin = "builtin" in settings.policies
    model_free = all(name in MODEL_FREE for name in settings.policies)
    tactic_seconds = TacticBudget().seconds
    if settings.policies == ("builtin",):
        tactic_seconds = max(1.0, settings.timeout * _TACTIC_SHARE)
    width = settings.width if model_free else None  # A model takes --width as its sample count.
    eager = settings.critic or order or not settings.has_frontier
    alpha = settings.alpha if settings.alpha is not None else 0.0 if builtin else _MODEL_ALPHA
    apart = builtin or not settings.has_frontier
    return SearchSettings(
        expansions=settings.expansions,
        width=width or (_EAGER_WIDTH * len(settings.policies) if builtin and eager else None),
        order=order or Likelihood(alpha),
        lazy=builtin and order is None,
        apart=apart if settings.split_goals is None else settings.split_goals,
        tactic=TacticBudget(
            settings.tactic_heartbeats or HEARTBEATS,
            settings.tactic_timeout or tactic_seconds,
        ),
    )
