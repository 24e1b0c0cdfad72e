"""Runs extracted steps and proofs again, as a search and the audit would."""

from collections import Counter

from tacwright.core.states import Proof, TacticBudget
from tacwright.lean.targets import ProblemTarget
from tacwright.models.formats import state_text

_BUDGET = TacticBudget(heartbeats=200_000, seconds=600)


async def replay(pool, context, problem, theorem, steps):
    """Counts of what was tried and what came out as recorded, and a line for each miss."""
    counts, misses = Counter(), []
    target = ProblemTarget(pool, context, problem)
    async with target.open(explain=True) as session:
        reached = {state_text(await session.goals(session.root)): session.root}
        if theorem.goal not in reached:
            misses.append(f"{theorem.name}: another goal")
        for step in steps:
            if step.replays:
                miss = await _replay_step(session, step, reached)
                counts.update(steps_run=1, same_steps=int(not miss))
                misses += [f"{theorem.name}: `{step.tactic}`: {miss}"] if miss else []
        if theorem.replays:
            verdict = await target.audit(session, Proof(theorem.proof))
            counts.update(proofs=1, valid_proofs=int(verdict.valid))
            misses += [] if verdict.valid else [f"{theorem.name}: {verdict.detail}"]
    target.close()
    return counts, misses


async def _replay_step(session, step, reached):
    """A search can take a step's goals together or apart, so both lead to states that it knows."""
    if step.state not in reached:
        return "its state was not reached"
    state = reached[step.state]
    whole = await session.run(state, step.tactic, _BUDGET)
    if whole.failure:
        return whole.message
    goals = await session.goals(whole.states[0]) if whole.states else ()
    if len(goals) > 1:
        for part in (await session.run(state, step.tactic, _BUDGET, apart=True)).states:
            reached[state_text(await session.goals(part))] = part
    if goals:
        reached[state_text(goals)] = whole.states[0]
    return "" if state_text(goals) == step.next_state else "another next state"
