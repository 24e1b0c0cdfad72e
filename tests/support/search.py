"""One search with the built-in policy alone, bounded by expansions so that load cannot matter."""

from functools import partial
from random import Random

from tacwright.builtin import BuiltinPolicy
from tacwright.core.problem import Problem
from tacwright.core.states import TacticBudget
from tacwright.lean.targets import ProblemTarget
from tacwright.search.best_first import best_first
from tacwright.search.proof_search import SearchSettings


async def searched(pool, context, header, statement, expansions=60, **policy):
    target = ProblemTarget(pool, context, Problem("t", header, f"theorem t {statement} := by"))
    budget = TacticBudget(200_000, 600)
    settings = SearchSettings(expansions=expansions, lazy=True, apart=True, tactic=budget)
    async with target.open() as session:
        audit = partial(target.audit, session)
        return await best_first(session, BuiltinPolicy(**policy), audit, settings, random=Random(0))


def rules_of(attempt):
    """Those that have a step in its proof, which must have passed the audit."""
    assert attempt.verdict.valid, attempt.verdict.detail
    return {name for name, used in attempt.usage.rules.items() if used.steps}
