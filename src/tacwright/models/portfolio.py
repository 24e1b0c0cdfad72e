"""The baseline that a prover must beat: Lean's and Mathlib's own closers, once each."""

from collections.abc import AsyncGenerator
from random import Random

from tacwright.core.states import Candidate, Session, State
from tacwright.core.usage import Usage

TACTICS = ("omega", "norm_num", "linarith", "nlinarith", "simp_all", "grind", "aesop", "decide")


class PortfolioPolicy:
    async def propose(
        self, session: Session, state: State, random: Random, usage: Usage
    ) -> AsyncGenerator[Candidate, None]:
        if state == session.root:
            for tactic in TACTICS:
                yield Candidate(tactic, 0.0)
