"""The default prover: a short search, then lemma discovery, then the search again."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from tacwright.builtin.discovery.handover import CaseSearch
from tacwright.builtin.discovery.planner import BuiltinPlanner, LemmaPool
from tacwright.core.errors import LeanFailure
from tacwright.core.outcomes import Outcome
from tacwright.core.plans import SubgoalStore
from tacwright.core.target import Target, Unworkable
from tacwright.core.usage import Usage
from tacwright.planning.cache import SubgoalCache
from tacwright.planning.planner import PlannerConfig
from tacwright.planning.prover import PlannedProver
from tacwright.planning.store import passing_subgoals
from tacwright.planning.team import Team
from tacwright.search.attempt import Attempt, Pass
from tacwright.search.memo import Memo
from tacwright.search.tactic_prover import TacticProver

_DIRECT_SHARE, _DIRECT_SECONDS = 0.1, 3.0
_RECURSIVE_SHARE, _ITERATIVE_SHARE, _PLAIN_SHARE = 0.85, 0.5, 0.2
"""Of the time that is then left, for planning: by what the user's definitions are like."""
_LEAST_PLANNING_SECONDS = 0.5
_TESTING = (24, 0.1)
"""Rounds and seconds."""
_REPLANS = 3
_UNLIMITED = 1 << 30


@dataclass(frozen=True, slots=True)
class BuiltinProver:
    searcher: TacticProver
    off: frozenset[str]
    """The mechanisms that are turned off."""
    shared: SubgoalStore | None = None
    """With a store, all attempts share their lemmas, and proofs are tidied for people to keep.
    Without, no attempt learns anything from another, as a benchmark needs."""
    _pool: LemmaPool = field(default_factory=LemmaPool)

    @property
    def _patient(self) -> TacticProver:
        """For the searches that have only a part of the time, which is no reason to give up."""
        return replace(self.searcher, patient=True)

    async def attempt(self, target: Target, turn: Pass, usage: Usage) -> Attempt:
        memo = turn.memo or Memo()
        turn = replace(turn, memo=memo)
        short = min(turn.seconds * _DIRECT_SHARE, _DIRECT_SECONDS)
        if turn.seconds - short < _LEAST_PLANNING_SECONDS:
            return await self.searcher.attempt(target, turn, usage)
        first = await self._patient.attempt(target, replace(turn, seconds=short), usage)
        if first.verdict.outcome not in (Outcome.TIMEOUT, Outcome.EXHAUSTED) or turn.stop():
            return first
        searching = first.verdict.outcome is Outcome.TIMEOUT
        planned = await self._plan(target, turn, turn.seconds - first.seconds, searching, usage)
        spent = first.seconds + (planned.seconds if planned else 0.0)
        if planned and planned.proof:
            return replace(planned, seconds=spent, expansions=first.expansions + planned.expansions)
        last = first
        if searching and spent < turn.seconds and not turn.stop():
            # It repeats the first search's steps from the memo, which may charge for them.
            spent -= first.seconds if memo.charged else 0.0
            last = await self.searcher.attempt(
                target, replace(turn, seconds=turn.seconds - spent), usage
            )
            spent += last.seconds
        planning = planned.planning if planned and not last.proof else None
        return replace(last, seconds=spent, planning=planning)

    async def _plan(
        self, target: Target, turn: Pass, left: float, searching: bool, usage: Usage
    ) -> Attempt | None:
        try:
            async with target.open() as session:
                moves = await session.explorer.moves(session.root)
                testable = (
                    moves.symbols and (await session.explorer.test(session.root, *_TESTING)).passed
                )
        except (LeanFailure, Unworkable):
            return None
        if not moves.symbols:
            return None
        share = _ITERATIVE_SHARE if moves.iterative and moves.grind else _PLAIN_SHARE
        share = _RECURSIVE_SHARE if moves.recursive else share
        # What cannot be tested yields no guesses, and leaves only the plain inductions to try.
        share = share if testable else _PLAIN_SHARE
        planner = BuiltinPlanner(
            self._pool if self.shared else LemmaPool(),
            self.off,
            CaseSearch(self._patient, turn, usage),
        )
        config = PlannerConfig(planner, "builtin", _REPLANS, _UNLIMITED, _UNLIMITED, proves=True)
        with ExitStack() as stack:
            store = self.shared or stack.enter_context(passing_subgoals())
            team, tidies = Team([self._patient]), self.shared is not None
            prover = PlannedProver(team, SubgoalCache(store), config, tidies=tidies)
            seconds = left * share if searching else left
            turn = replace(turn, seconds=seconds, planned=None)
            attempt = await prover.attempt(target, turn, usage)
        if attempt.proof:
            planner.credit(usage)
        return attempt
