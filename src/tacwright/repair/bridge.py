"""Looks for one tactic to stand in for a failing step, so that the steps after it still work."""

from contextlib import aclosing
from random import Random

from tacwright.core.states import Policy, Session, TacticBudget
from tacwright.core.usage import Usage

_MOST_TRIED = 150
_STEP = TacticBudget(3_000, 1.0)
_REST = TacticBudget(50_000, 5.0)


async def find_bridge(session: Session, policy: Policy, rest: str, seconds: float) -> str | None:
    """The session's goal is the one before the step, and `rest` is what follows it."""
    deadline, seen, tried = session.clock() + seconds, {session.root}, 0
    async with aclosing(policy.propose(session, session.root, Random(0), Usage())) as stream:
        async for candidate in stream:
            step = await session.run(session.root, candidate.tactic, _STEP)
            if step.states and step.states[0] not in seen:
                seen.add(step.states[0])
                if (await session.run(step.states[0], rest, _REST)).closes:
                    return step.tactic
            if (tried := tried + 1) == _MOST_TRIED or session.clock() > deadline:
                break
    return None
