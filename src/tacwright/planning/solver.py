"""Gets one subgoal proven: from the cache, from the proof that came with it, or by search."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tacwright.core.outcomes import Outcome
from tacwright.core.plans import Status
from tacwright.core.script import script
from tacwright.core.states import Proof, Session, TacticBudget
from tacwright.planning.attempt_state import AttemptState
from tacwright.planning.cache import SubgoalCache
from tacwright.planning.chain import REPLAYING, Chain, Link, within
from tacwright.planning.refute import contradicts, counterexample
from tacwright.planning.steps import Claim
from tacwright.planning.subgoal import Rooted, SubgoalTarget
from tacwright.planning.team import Race
from tacwright.search.attempt import Timer
from tacwright.search.tidy import tidy

_FIRST_TRIALS, _LATER_TRIALS = 8, 60
"""Values tried against a subgoal before it is searched, and once it is stuck."""
_REFUTING_SHARE = 0.15
_HINT_SHARE = 0.5
_LEAST_SEARCH_SHARE = 0.25
"""All three are of a subgoal's own time."""
_LEAST_CHECK_SECONDS = 3.0
_TIDY_SHARE, _TIDY_SECONDS = 0.05, 3.0


@dataclass(frozen=True, slots=True)
class SubgoalSolver:
    progress: AttemptState
    cache: SubgoalCache
    tidies: bool
    least_hint_seconds: float = 0.0
    tests: bool = False

    async def recall(self, session: Session, chain: Chain, link: Link, timer: Timer) -> bool:
        for proof in self.cache.proofs(chain.key(link)):
            if timer.left > 0 and await link.holds(session, proof, within(REPLAYING, timer.left)):
                link.recalled = True
                self._settle(chain, link, proof)
                return True
        return False

    async def prove(self, chain: Chain, links: Sequence[Link], seconds: float) -> None:
        """One subgoal gets the whole team. Several get one prover each, side by side."""
        progress, started = self.progress, self.progress.spent
        progress.trace(chain)
        for link in links:
            await self._prepare(chain, link, seconds / len(links))
        seconds = max(seconds - (progress.spent - started), seconds * _LEAST_SEARCH_SHARE)
        links = [link for link in links if link.status in (Status.PENDING, Status.STUCK)]
        if links and progress.may_go_on:
            await self._search_all(chain, links, min(seconds, progress.left))
        progress.trace(chain)

    async def _search_all(self, chain: Chain, links: Sequence[Link], seconds: float) -> None:
        searches = [
            asyncio.create_task(self._search(chain, link, seconds, n if len(links) > 1 else None))
            for n, link in enumerate(links)
        ]
        try:
            self.progress.pay(await asyncio.gather(*searches))
        finally:
            for search in searches:
                search.cancel()
            await asyncio.wait(searches)
        for link, search in zip(links, searches, strict=True):
            await self._finish(chain, link, search.result())

    async def doubt(self, link: Link, seconds: float) -> None:
        """Looks harder for a reason why a subgoal is stuck."""
        async with self.progress.session() as session:
            timer = self.progress.timer(session, min(seconds * _REFUTING_SHARE, self.progress.left))
            opposed = await contradicts(session, link.goal, timer)
            if reason := await counterexample(
                session, link.goal, _LATER_TRIALS, timer, tests=self.tests
            ):
                link.status, link.detail = Status.FALSE, reason
            elif opposed:
                link.detail = "its negation follows from the hypotheses"
        self.progress.show()

    async def _prepare(self, chain: Chain, link: Link, seconds: float) -> None:
        progress, step = self.progress, link.step
        async with progress.session() as session:
            started = session.clock()
            known = await self.recall(session, chain, link, progress.replay_timer(session))
            if known or link.searches:
                return
            budget = within(REPLAYING, max(seconds * _HINT_SHARE, self.least_hint_seconds))
            if link.hint and await link.holds(session, link.hint, budget):
                self._settle(chain, link, link.hint)
            elif isinstance(step, Claim):
                timer = progress.timer(session, seconds * _REFUTING_SHARE)
                if reason := await counterexample(
                    session, link.goal, _FIRST_TRIALS, timer, tests=self.tests
                ):
                    link.status, link.detail = Status.FALSE, reason
            link.seconds += session.clock() - started
        progress.show()

    async def _search(self, chain: Chain, link: Link, seconds: float, only: int | None) -> Race:
        progress, key, statement = self.progress, chain.key(link), chain.statement(link)
        turn = replace(progress.turn, seconds=seconds, seed=progress.turn.seed + link.searches)
        link.status, link.searches = Status.PROVING, link.searches + 1
        progress.show()
        try:
            with self.cache.proving(key, statement) as beaten:
                target = SubgoalTarget(progress.target, link, max(seconds, _LEAST_CHECK_SECONDS))
                race = await progress.team.race(
                    target, turn, progress.usage, only=only, beaten=beaten
                )
                if race.attempts and (proof := race.attempts[-1].proof):
                    # Kept at once: tidying takes time, in which the process may be killed.
                    self._settle(chain, link, "\n".join(script(proof)))
                elif beaten.done():
                    link.status = Status.PENDING
                else:
                    link.status = Status.STUCK
        finally:
            if link.status is Status.PROVING:
                link.status = Status.PENDING
            progress.show()
        link.seconds += progress.team.elapsed(race.costs)
        return race

    async def _finish(self, chain: Chain, link: Link, race: Race) -> None:
        link.exhausted = all(a.verdict.outcome is not Outcome.TIMEOUT for a in race.attempts)
        if link.status is Status.PENDING:
            async with self.progress.session() as session:
                if not await self.recall(session, chain, link, self.progress.replay_timer(session)):
                    link.status, link.exhausted = Status.STUCK, False
        elif link.settled and self.tidies and (proof := race.attempts[-1].proof):
            await self._tidy(chain, link, proof)

    async def _tidy(self, chain: Chain, link: Link, proof: Proof) -> None:
        seconds = min(_TIDY_SECONDS, self.progress.left * _TIDY_SHARE)
        async with self.progress.session() as session:
            tidied = await tidy(Rooted(session, link.goal), proof, TacticBudget(), seconds)
            text = "\n".join(script(tidied))
            if text != link.proof and await link.holds(session, text, within(REPLAYING, seconds)):
                self._settle(chain, link, text)

    def _settle(self, chain: Chain, link: Link, proof: str) -> None:
        link.status, link.proof, link.detail = Status.PROVEN, proof, ""
        self.cache.proven(chain.key(link), chain.statement(link), proof)
        self.progress.show()
