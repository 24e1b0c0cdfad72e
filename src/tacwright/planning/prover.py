"""BFS-Prover-V2's planner, focused parallelism and dynamic replanning, as one loop.

Beyond the paper: a direct search comes first, subgoals are tested for falsehood, a stuck main goal
is replanned too, and steps that the proof does not need are dropped, even if they are unproved.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from tacwright.core.errors import LeanFailure
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.plans import Plan, Source, Status
from tacwright.core.target import Target, Unworkable
from tacwright.core.usage import Usage
from tacwright.planning.attempt_state import AttemptState
from tacwright.planning.cache import SubgoalCache
from tacwright.planning.chain import Chain, Invalid, Link
from tacwright.planning.chat import ChatPlanner
from tacwright.planning.given import GivenPlans
from tacwright.planning.parse import read_steps
from tacwright.planning.planner import (
    OWN_PROOF_SECONDS,
    Conversation,
    PlannerConfig,
    rejected,
    validate,
)
from tacwright.planning.solver import SubgoalSolver
from tacwright.planning.steps import Claim, PlanStep, as_text, with_hint
from tacwright.planning.team import Team
from tacwright.search.attempt import Attempt, Pass

_DIRECT_SHARE, _DIRECT_SECONDS = 0.15, 60.0
_SHARE, _SHARE_BEFORE_REPLAN = 0.5, 0.3
"""Of the time that is left: the most that one subgoal may take."""
_CLOSING_SHARE = 0.08
_PRUNE_SECONDS = (4.0, 30.0)
"""The least and the most, whatever is left of the time."""


@dataclass(frozen=True, slots=True)
class PlannedProver:
    team: Team
    cache: SubgoalCache
    planner: PlannerConfig | None = None
    given: GivenPlans | None = None
    spread: bool = False
    """Whether the provers first take one subgoal each."""
    tidies: bool = False
    tests: bool = False
    """Whether the worker's tester looks for counterexamples to the steps."""

    async def attempt(self, target: Target, turn: Pass, usage: Usage) -> Attempt:
        progress = AttemptState(target, self.team, turn, usage)
        try:
            async with progress.session() as session:
                problem = await target.problem(session)
                empty = Chain.empty(
                    session.root, (await session.goals(session.root))[0], session.name
                )
            names = [problem.id, session.name, problem.name]
            given = self.given.find(names) if self.given else []
            return await _Run(self, progress, empty, given).run()
        except Unworkable as error:
            return progress.attempt(error.verdict)
        except LeanFailure as error:
            return progress.attempt(Verdict(Outcome.CRASHED, str(error)))


class _Run:
    def __init__(
        self, prover: PlannedProver, progress: AttemptState, empty: Chain, given: list[PlanStep]
    ) -> None:
        self.prover, self.progress, self.empty, self.given = prover, progress, empty, given
        self.proves = bool(prover.planner and prover.planner.proves)
        least = OWN_PROOF_SECONDS if self.proves else 0.0
        self.solver = SubgoalSolver(progress, prover.cache, prover.tidies, least, prover.tests)
        self.store = prover.cache.store
        self.talk = Conversation(prover.planner, progress, empty.scope) if prover.planner else None
        self.notes: list[str] = []
        self.searched: Attempt | None = None
        """The last direct search."""
        terms = f"{prover.planner and prover.planner.name}\n{empty.scope}\n{as_text(given)}"
        self.key = hashlib.sha256(terms.encode()).hexdigest()[:32]
        # Passes that run side by side must neither take nor clear each other's plans.
        self.own_key = f"{self.key}:{progress.turn.number}"

    @property
    def may_ask(self) -> bool:
        return self.talk is not None and self.talk.is_open

    async def run(self) -> Attempt:
        progress = self.progress
        if not self.talk and not self.given:
            return await self.search_directly(progress.left)
        direct = (
            progress.attempt(Verdict(Outcome.EXHAUSTED, "no plan was found"))
            if self.proves
            else await self.search_directly(min(progress.left * _DIRECT_SHARE, _DIRECT_SECONDS))
        )
        if direct.proof:
            return direct
        await self.inform()
        await self.begin()
        while progress.chain and (trouble := await self.advance(progress.chain)):
            await self.replan(progress.chain, trouble)
        if progress.chain is None:
            if direct.verdict.outcome is Outcome.TIMEOUT and progress.may_go_on:
                direct = await self.search_directly(progress.left, again=True)
            return direct if direct.proof else self.give_up(direct.verdict)
        attempt = await self.conclude(progress.chain)
        if self.talk:
            # A plan that worked is taken up again, as by `--write` after a look at the proof.
            # After one that failed, the next pass plans afresh.
            proven = as_text(
                link.step for link in progress.chain.live if link.step and link.settled
            )
            self.store.keep_plan(f"{self.key}:proven", "" if attempt.proof else proven)
            self.store.keep_plan(self.own_key, proven if attempt.proof else "")
        return attempt

    async def search_directly(self, seconds: float, *, again: bool = False) -> Attempt:
        progress = self.progress
        turn = replace(progress.turn, seconds=seconds, seed=progress.turn.seed + again)
        race = await progress.team.race(progress.target, turn, progress.usage)
        progress.pay([race])
        last = self.searched = race.attempts[-1]
        if last.proof is None:
            timed_out = (a for a in race.attempts if a.verdict.outcome is Outcome.TIMEOUT)
            return progress.attempt(progress.failure or next(timed_out, last).verdict)
        return progress.attempt(last.verdict, last.proof, last.strategy)

    async def inform(self) -> None:
        config, progress = self.prover.planner, self.progress
        if (
            config
            and isinstance(config.planner, ChatPlanner)
            and self.searched
            and progress.may_go_on
        ):
            async with progress.session() as session:
                planner = await config.planner.informed(session, self.searched)
            self.talk = Conversation(replace(config, planner=planner), progress, self.empty.scope)

    async def begin(self) -> None:
        """Takes up a plan that worked or was cut off, else the given one, else asks for one."""
        if not self.progress.may_go_on:
            return
        if self.talk and (saved := self.store.plan(self.own_key)):
            with suppress(Invalid):
                await self.adopt(read_steps(saved, code=True), "resumed")
                return
        if self.given:
            try:
                await self.adopt(self.given, "file")
                return
            except Invalid as error:
                self.progress.record(rejected(Plan("file"), self.given, error))
                self.notes.append(f"the plan from --plan was rejected: {error}")
                if self.talk:
                    self.talk.tell_invalid(self.given, error)
        if self.talk:
            kept = await self.proven_before()
            await self.ask(kept)
            if kept.steps and self.progress.chain is None:
                self.progress.record(Plan("resumed"), kept)

    async def adopt(self, steps: Sequence[PlanStep], source: Source) -> None:
        async with self.progress.session() as session:
            saved = source == "resumed"
            chain = await validate(self.progress, session, self.empty, steps, saved=saved)
        self.progress.record(Plan(source), chain)
        self.publish()

    async def proven_before(self) -> Chain:
        """The steps that an earlier pass left proven, as far as their proofs still run."""
        if saved := self.store.plan(f"{self.key}:proven"):
            async with self.progress.session() as session:
                with suppress(Invalid):
                    steps = read_steps(saved, code=True)
                    chain = await validate(self.progress, session, self.empty, steps, saved=True)
                    timer = self.progress.replay_timer(session)
                    for link in chain.open[:-1]:
                        await self.solver.recall(session, chain, link, timer)
                    return await chain.proven_part(session, timer)
        return self.empty

    async def ask(
        self, kept: Chain, remaining: Sequence[str] = (), closes: bool | None = None
    ) -> None:
        if self.talk and await self.talk.ask(kept, remaining, closes):
            self.publish()

    def publish(self) -> None:
        chain = self.progress.chain
        assert chain is not None
        for link in chain.open:
            self.prover.cache.pending(chain.key(link), chain.statement(link))
        if self.talk:
            self.store.keep_plan(self.own_key, "\n".join(map(with_hint, chain.steps)))

    def share(self, chain: Chain) -> float:
        """The time for the next subgoal."""
        waiting = sum(link.status is Status.PENDING for link in chain.open)
        if self.may_ask:
            # Getting stuck costs a request, and most take little, so each may have twice its due.
            return self.progress.left * min(_SHARE_BEFORE_REPLAN, 2 / waiting)
        # Those that get stuck share what the others leave.
        return self.progress.left / (waiting + 1)

    async def advance(self, chain: Chain) -> Link | None:
        """Works through the subgoals in order. Returns one that the planner should hear of.

        With no planner to turn to it goes on past a stuck one, which may prove to be needless.
        """
        size = len(self.progress.team.provers)
        while self.progress.may_go_on or (self.proves and chain.main.closing):
            pending = [link for link in chain.open if link.status is Status.PENDING]
            if not pending:
                break
            link, seconds = pending[0], self.share(chain)
            fresh = [other for other in pending if not other.searches][:size]
            if not self.progress.may_go_on:
                # A proof that was found in time counts, though it still has to be run again.
                await self.solver.prove(chain, [link], 0.0)
                if not link.settled:
                    break
                continue
            if self.prover.spread and len(fresh) > 1 and link in fresh:
                await self.solver.prove(chain, fresh, seconds / 2)
                for other in fresh:
                    if other.status is Status.STUCK:
                        other.status = Status.PENDING
                false = [other for other in fresh if other.status is Status.FALSE]
            else:
                await self.solver.prove(chain, [link], seconds)
                if link.status is Status.STUCK and link.step and self.progress.may_go_on:
                    await self.solver.doubt(link, seconds)
                if link.status is Status.STUCK and self.may_ask:
                    return link
                false = [link] if link.status is Status.FALSE else []
            for link in reversed(false):
                if self.talk:
                    self.talk.tell_trouble(chain, link)
                async with self.progress.session() as session:
                    await chain.drop_false(session, link, self.progress.replay_timer(session))
            if false and self.may_ask:
                return false[0]
        return None

    async def replan(self, chain: Chain, trouble: Link) -> None:
        assert self.talk is not None
        progress, closes = self.progress, None
        self.talk.tell_trouble(chain, trouble)
        if trouble.step and trouble.status is Status.STUCK and progress.may_go_on:
            if not chain.main.settled:
                await self.solver.prove(chain, [chain.main], progress.left * _CLOSING_SHARE)
            progress.note_closes(closes := chain.main.settled)
            if closes:
                await self.prune(chain)
            else:
                chain.main.status = Status.PENDING
        if not chain.open or trouble.status is Status.UNUSED:
            return
        async with progress.session() as session:
            kept = await chain.proven_part(session, progress.replay_timer(session))
        later = chain.links[chain.links.index(trouble) + 1 :]
        remaining = [x.step.text for x in later if x.step and x.step not in kept.steps]
        await self.ask(kept, remaining, closes)

    async def prune(self, chain: Chain) -> None:
        least, most = _PRUNE_SECONDS
        seconds = min(most, self.progress.left * _SHARE_BEFORE_REPLAN)
        async with self.progress.session() as session:
            timer = self.progress.timer(session, seconds if chain.open else max(least, seconds))
            await chain.prune(session, timer)
        self.progress.show()

    async def conclude(self, chain: Chain) -> Attempt:
        """No new plan will come. Stuck subgoals get more time, and then are done without."""
        progress = self.progress
        if chain.open and chain.main.settled:
            await self.prune(chain)
        if not any(link.exhausted for link in chain.open):
            for link in chain.open:
                if not progress.may_go_on:
                    break
                share = 1.0 if link is chain.main else _SHARE
                await self.solver.prove(chain, [link], progress.left * share)
                if not link.settled:
                    break
        if chain.open[:1] not in ([], [chain.main]) and progress.may_go_on:
            await self.do_without(chain)
        if chain.open:
            exhausted = progress.may_go_on and all(link.exhausted for link in chain.open[:1])
            outcome = Outcome.EXHAUSTED if exhausted else Outcome.TIMEOUT
            return self.give_up(Verdict(outcome, _standing(chain, exhausted)))
        return await self.join(chain)

    async def do_without(self, chain: Chain) -> None:
        async with self.progress.session() as session:
            part = await chain.proven_part(session, self.progress.replay_timer(session))
        await self.solver.prove(part, [part.main], self.progress.left)
        if part.main.settled:
            chain.become(part)
        elif not part.main.exhausted:
            chain.open[0].exhausted = False

    async def join(self, chain: Chain) -> Attempt:
        progress, whole = self.progress, chain.joined()
        used = [(chain.key(link), link.proof) for link in chain.live if link.proof]
        if not chain.main.closing:
            await self.prune(chain)
        async with progress.session() as session:
            for proof in dict.fromkeys([chain.joined(), whole]):
                verdict = await progress.target.audit(session, proof)
                if verdict.passed:
                    break
        if verdict.passed:
            return progress.attempt(verdict, proof)
        if verdict.outcome is not Outcome.REJECTED:
            detail = f"a proof was found, but: {verdict.detail}"
            return progress.attempt(Verdict(Outcome.UNAUDITED, detail))
        for key, text in used:
            self.store.forget(key, text)
        detail = f"the audit turned down the joined proof: {verdict.detail}"
        return self.give_up(Verdict(Outcome.REJECTED, detail))

    def give_up(self, verdict: Verdict) -> Attempt:
        if self.talk and self.talk.ending:
            self.notes.append(
                f"the planner gave no {'new ' * bool(self.progress.chain)}plan: {self.talk.ending}"
            )
        elif self.talk and self.progress.may_go_on and self.talk.limit():
            self.notes.append(self.talk.limit())
        if self.progress.failure:
            return self.progress.attempt(self.progress.failure)
        return self.progress.attempt(
            Verdict(verdict.outcome, "; ".join([verdict.detail, *self.notes]))
        )


def _standing(chain: Chain, exhausted: bool) -> str:
    claims = [link for link in chain.links if isinstance(link.step, Claim)]
    first = " ".join(chain.statement(chain.open[0]).split())
    return (
        f"{'the searches ran out' if exhausted else 'the time ran out (--timeout)'} with "
        f"{sum(link.proof is not None for link in claims)} of {len(claims)} subgoals proven; "
        f"{'the main goal' if chain.open[0] is chain.main else f'`{first}`'} is open"
    )
