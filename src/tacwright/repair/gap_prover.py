"""Proves or refutes the gaps of a draft, each as a problem of its own."""

import hashlib
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from itertools import takewhile

from tacwright.core.defaults import HEARTBEATS
from tacwright.core.discovery import UNCONFIRMED, Counterexample
from tacwright.core.holes import Hole
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.plans import SubgoalKey
from tacwright.core.printed import parse_goal
from tacwright.core.problem import Problem
from tacwright.core.script import outermost_tactics, script
from tacwright.core.states import Drafts, Failure, Proof, Session, TacticBudget
from tacwright.core.target import Target
from tacwright.core.usage import Usage
from tacwright.planning.cache import SubgoalCache
from tacwright.search.attempt import Pass, Prover
from tacwright.search.tidy import tidy

WHOLE_PROOF = TacticBudget(HEARTBEATS, 60.0)
_TIDY_SECONDS = 1.0
_TESTING = (160, 0.25)
"""Rounds and seconds."""
GENERAL_LEMMA = re.compile(r"have ([\w'.]+)\s*(?:[({\[⦃]|:\s*∀)")
_LEAST_GAIN = 1.5
"""A search that has failed is repeated only with so many times as long, or with other hints."""


@dataclass(frozen=True, slots=True)
class GapTarget:
    """The goal numbered `site` of a gap. It is opened inside the session that `drafts` is of."""

    drafts: Drafts
    text: str
    gap: Hole
    site: int = 0
    negated: bool = False

    @asynccontextmanager
    async def open(self, *, explain: bool = False) -> AsyncIterator[Session]:
        place = self.text, self.gap, self.site
        async with self.drafts.open_gap(*place, negate=self.negated, explain=explain) as session:
            yield session

    async def problem(self, session: Session) -> Problem:
        goal = parse_goal((await session.goals(session.root))[0])
        return Problem(session.name, "", goal.as_theorem("subgoal"), "subgoal")

    async def audit(self, session: Session, proof: Proof) -> Verdict:
        """Only a negation is ever "proved". Of a gap, that is for the last audit to say."""
        text = "\n".join(script(proof))
        if self.negated:
            return await session.drafts(session.root).judge(text, WHOLE_PROOF.seconds)
        step = await session.run(session.root, text, WHOLE_PROOF)
        if step.closes:
            return Verdict(Outcome.CONDITIONAL, "it waits for the rest of the proof")
        outcome = Outcome.CRASHED if step.failure is Failure.CRASH else Outcome.REJECTED
        return Verdict(outcome, step.message or "it does not prove the subgoal")

    def negation(self) -> Target | None:
        return None if self.negated else replace(self, negated=True)


@dataclass(slots=True)
class GapProver:
    """Serves one attempt, and remembers what became of each goal. Drafts tend to repeat theirs."""

    prover: Prover
    turn: Pass
    usage: Usage
    cache: SubgoalCache | None = None
    tests: bool = True
    refutations: dict[str, str] = field(default_factory=dict)
    """Why a goal is false, by its printed text."""
    doubts: dict[str, str] = field(default_factory=dict)
    """Likewise, where a hypothesis could be tried on only some values."""
    _proofs: dict[str, str] = field(default_factory=dict)
    _failures: dict[tuple[str, tuple[str, ...]], float] = field(default_factory=dict)

    async def prove(self, target: GapTarget, seconds: float, hints: tuple[str, ...]) -> str | None:
        goal = target.gap.goals[target.site]
        if goal in self.refutations:
            return None
        if known := await self._recall(target):
            return known
        if seconds <= _LEAST_GAIN * self._failures.get((goal, hints), 0.0):
            return None
        found = await _counterexample(target) if self.tests else None
        if found and found.sure:
            self.refutations[goal] = str(found)
            return None
        self.doubts[goal] = str(found or "")
        # A memo's states belong to the root that they were reached from.
        turn = Pass(self.turn.number, self.turn.seed, seconds, stop=self.turn.stop, hints=hints)
        attempt = await self.prover.attempt(target, turn, self.usage)
        if reason := refutation(attempt.verdict):
            self.refutations[goal] = reason
        if not (attempt.proof and attempt.verdict.passed):
            self._failures[goal, hints] = seconds
            return None
        async with target.open() as session:
            tidied = await tidy(session, attempt.proof, TacticBudget(), _TIDY_SECONDS)
            return await self.keep(session, "\n".join(script(tidied)))

    async def keep(self, session: Session, proof: str) -> str:
        """A proof of the session's root, which this returns."""
        key, goal = await _key(session)
        self._proofs[key.likeness] = proof
        if self.cache:
            self.cache.proven(key, f"⊢ {parse_goal(goal).target}", proof)
        return proof

    async def _recall(self, target: GapTarget) -> str | None:
        async with target.open() as session:
            key, _ = await _key(session)
            known = [
                self._proofs.get(key.likeness),
                *(self.cache.proofs(key) if self.cache else ()),
            ]
            for proof in dict.fromkeys(filter(None, known)):
                if (await target.audit(session, Proof(proof))).passed:
                    return proof
        return None


async def _counterexample(target: GapTarget) -> Counterexample | None:
    """Without the draft's general lemmas, which no test could be sure of.

    If they are true, they rule out no values. If they are not, the draft is no proof anyway.
    """
    *before, _ = outermost_tactics(target.text.encode()[: target.gap.stop].decode())
    opening = takewhile(lambda tactic: tactic.startswith("have "), before)
    names = (found[1] for found in map(GENERAL_LEMMA.match, opening) if found)
    # The name of one that is shadowed stands for a real hypothesis.
    lemmas = [name for name in names if f"{name}✝" not in target.gap.goals[target.site]]
    async with target.open() as session:
        clearing = "\n".join(["skip", *(f"try clear {name}" for name in reversed(lemmas))])
        for state in (await session.run(session.root, clearing, TacticBudget())).states:
            return (await session.explorer.test(state, *_TESTING)).counterexample
    return None


def refutation(verdict: Verdict) -> str:
    """Why the goal is false; empty if nothing shows that it is."""
    if verdict.outcome is Outcome.DISPROVED:
        return verdict.detail
    return verdict.detail.partition(UNCONFIRMED)[2]


async def _key(session: Session) -> tuple[SubgoalKey, str]:
    """With the goal. Goals with the same target are alike, whatever lemmas stand before them."""
    goal = (await session.goals(session.root))[0]
    likeness = hashlib.sha256(f"{session.name}\n{parse_goal(goal).target}".encode()).hexdigest()
    return SubgoalKey(session.root.key, likeness[:32]), goal
