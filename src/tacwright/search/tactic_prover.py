"""Tactic search as a prover, under the strategies of InternLM2.5-StepProver (arXiv 2410.15700)."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from tacwright.core.errors import LeanFailure
from tacwright.core.models import Briefable, Critic
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.states import Policy, Session
from tacwright.core.target import Target, Unworkable
from tacwright.core.usage import Usage
from tacwright.search.attempt import Attempt, Pass
from tacwright.search.best_first import SearchSettings, best_first
from tacwright.search.frontier import CriticOrder, Guide, Order
from tacwright.search.graph import Graph
from tacwright.search.proof_search import ProofSearch, Strategy, search_with


async def in_session(
    target: Target, usage: Usage, work: Callable[[Session], Awaitable[Attempt]]
) -> Attempt:
    """Turns a target that cannot be opened into an attempt that says why."""
    try:
        async with target.open() as session:
            return await work(session)
    except Unworkable as error:
        return Attempt(error.verdict, usage=usage)
    except LeanFailure as error:
        return Attempt(Verdict(Outcome.CRASHED, str(error)), usage=usage)


@dataclass(frozen=True, slots=True)
class TacticProver:
    policy: Callable[[Pass], Policy]
    settings: SearchSettings
    critic: Critic | None = None
    strategy: str = "best-first"
    """Or "critic"; or "hybrid", whose passes take turns, best-first leading; or `own`'s name."""
    own: Strategy | None = None
    """A strategy that keeps no frontier, such as MCTS."""
    guide: Callable[[Order], Guide] | None = None
    """Makes, for each best-first search, what steers the order of `settings`."""
    patient: bool = False
    """Whether it goes on when the guide would give up."""

    async def attempt(self, target: Target, turn: Pass, usage: Usage) -> Attempt:
        return await in_session(target, usage, partial(self.search, target, turn, usage))

    async def search(
        self,
        target: Target,
        turn: Pass,
        usage: Usage,
        session: Session,
        openings: Sequence[Sequence[str]] = (),
    ) -> Attempt:
        settings, strategy = replace(self.settings, seconds=turn.seconds), "best-first"
        critic = (
            await self.critic.briefed(session)
            if isinstance(self.critic, Briefable)
            else self.critic
        )
        if critic and (
            self.strategy == "critic" or (self.strategy == "hybrid" and turn.number % 2)
        ):
            # A state's value says nothing of its tactics, so they are all tried at once.
            settings = replace(settings, order=CriticOrder(critic), lazy=False)
            strategy = "critic"
        elif self.guide:
            guide = self.guide(settings.order)
            gives_up = settings.gives_up if self.patient else guide.gives_up
            settings = replace(settings, order=guide, gives_up=gives_up)
        parts = session, self.policy(turn), partial(target.audit, session), settings
        random = turn.random(session.name, *await session.goals(session.root))
        memo, stop = turn.memo, turn.stop
        if self.own:
            search = ProofSearch(
                *parts, random=random, memo=memo, stop=stop, usage=usage, critic=critic
            )
            attempt, strategy = await search_with(self.own, search, openings), str(self.strategy)
        else:
            attempt = await best_first(
                *parts, random=random, memo=memo, stop=stop, usage=usage, openings=openings
            )
        if turn.traced and attempt.proof and attempt.graph:
            await _print_siblings(session, attempt.graph)
        return replace(attempt, strategy=strategy, name=session.name)


async def _print_siblings(session: Session, graph: Graph) -> None:
    """A search prints only the states that it expands. The proof stands whatever happens here."""
    with suppress(LeanFailure):
        for node in graph.nodes.values():
            if not node.goals and any(edge.parent.proved for edge in node.parents):
                node.goals = await session.goals(node.state)
