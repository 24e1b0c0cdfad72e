"""Puts together the tactic searches that settings describe."""

import functools
from collections.abc import Awaitable, Callable, Sequence

from tacwright.builtin import BuiltinPolicy, mechanisms, turned_off
from tacwright.builtin.learnt import Learnt
from tacwright.builtin.ranking import Ranking
from tacwright.core.defaults import HEARTBEATS
from tacwright.core.errors import Notify
from tacwright.core.goal import Lemma
from tacwright.core.models import Critic
from tacwright.core.plugin import Plugin
from tacwright.core.settings import (
    MODEL_FREE,
    AssessmentSettings,
    ProverSettings,
    ProveSettings,
    RecipeSettings,
    StudiedSettings,
)
from tacwright.core.states import Policy, Session, State, TacticBudget
from tacwright.models.mixture import Mixture
from tacwright.models.portfolio import PortfolioPolicy
from tacwright.models.registry import Models
from tacwright.plugins.calling import UserCode
from tacwright.plugins.roles import (
    PluginCritic,
    PluginOrder,
    PluginPolicy,
    PluginStrategy,
)
from tacwright.search.attempt import Pass
from tacwright.search.best_first import SearchSettings
from tacwright.search.frontier import Likelihood, Order
from tacwright.search.mcts import Mcts
from tacwright.search.proof_search import Strategy
from tacwright.search.tactic_prover import TacticProver

_BUILTIN_TEMPERATURE = 0.5
_MODEL_ALPHA = 0.5
"""That of BFS-Prover's evaluation."""
_EAGER_WIDTH = 32
"""How many of the built-in policy's tactics a state gets at a time, if the search is not lazy."""
_TACTIC_SHARE = 0.25
"""Of the time: the most that one of the built-in policy's tactics may take."""


def builtin_search(settings: ProverSettings, notify: Notify) -> TacticProver:
    """The tactic search of settings that name no model."""
    learnt = _learnt(settings, notify)
    policy = _policy(settings, [], learnt.ranking, notify)
    return TacticProver(policy, _search_settings(settings), guide=learnt.guide)


def plain_search(settings: ProveSettings) -> TacticProver:
    """The built-in search with the user's choice of rules, whichever prover the settings name."""
    kept = settings.model_dump(include={"without", "borrow", "hint", "timeout", "expansions"})
    return builtin_search(ProveSettings(**kept), silent)


def lemma_ranker(
    settings: ProverSettings,
) -> Callable[[Session, State], Awaitable[Sequence[Lemma]]]:
    """Gives the lemmas that the built-in policy would draw on at a state, the likeliest first."""

    async def ranked(session: Session, state: State) -> Sequence[Lemma]:
        policy = BuiltinPolicy(borrow=settings.borrow, ranking=ranking(), without=settings.without)
        return (await policy.lemmas(session, state)).lemmas

    ranking = functools.cache(lambda: _learnt(settings, silent).ranking)
    return ranked


async def likely_lemmas(session: Session, settings: ProveSettings) -> list[str]:
    """The full names of those that the built-in policy ranks first for a session's goal."""
    return [one.full_name for one in await lemma_ranker(settings)(session, session.root)]


def _learnt(settings: ProverSettings, notify: Notify) -> Learnt:
    path = settings.learnt_weights
    learnt = Learnt.read(path, mechanisms_off(settings))
    if path and not isinstance(settings, RecipeSettings | AssessmentSettings):
        notify(f"Using what was learnt in {path}; --no-learnt leaves it out")
    return learnt


def mechanisms_off(settings: ProverSettings) -> frozenset[str]:
    """A recipe's searches are its paper's, which neither test statements nor discover lemmas."""
    plain = isinstance(settings, RecipeSettings) or settings.isabelle
    extras = ("testing", "discovery", mechanisms.GIVING_UP)
    return turned_off([*settings.without, *(extras if plain else ())])


async def open_searchers(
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
                    without=mechanisms_off(settings),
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


def silent(_: str) -> None:
    """For what has been said already."""
