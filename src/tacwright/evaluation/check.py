"""Audits a benchmark's statements, for faults that would make a score on it misleading."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator, Coroutine, Iterable
from contextlib import aclosing
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from random import Random
from typing import Any

from tacwright.builtin import BuiltinPolicy
from tacwright.core.defaults import HEARTBEATS
from tacwright.core.errors import InputError, LeanFailure
from tacwright.core.outcomes import Outcome
from tacwright.core.problem import Problem
from tacwright.core.settings import Settings
from tacwright.core.states import Candidate, Session, State, TacticBudget
from tacwright.core.target import Unworkable
from tacwright.core.tasks import in_order
from tacwright.core.usage import Usage
from tacwright.datasets.fingerprint import fingerprint
from tacwright.datasets.rows import Malformed
from tacwright.datasets.seen import Seen
from tacwright.lean.document import Document
from tacwright.lean.in_place import target_for
from tacwright.lean.locate import Context, Locator
from tacwright.lean.pool import Pool
from tacwright.lean.targets import ProblemTarget, proof_text
from tacwright.search.attempt import Pass
from tacwright.search.best_first import SearchSettings
from tacwright.search.frontier import Likelihood
from tacwright.search.tactic_prover import TacticProver

_WINDOW_PER_JOB = 64
_EXPANSIONS = 6
_WIDTH = 24
"""With `_EXPANSIONS`, it ends most searches long before their time: most hypotheses are sound."""
_TACTIC_SHARE = 0.25
_TO_FALSE = "intros\nexfalso"
_EMPTY_TYPES = ("contradiction", "exact Fin.elim0 (by assumption)")
_UNKNOWN = re.compile(r"[Uu]nknown (identifier|universe level) [`'](\S+)[`']")


class Finding(StrEnum):
    BROKEN_STATEMENT = "broken_statement"
    NOT_A_PROPOSITION = "not_a_proposition"
    AUTO_BOUND = "auto_bound"
    DUPLICATE = "duplicate"
    CONTRADICTORY = "contradictory"
    UNCHECKED = "unchecked"
    """Lean failed, so there may be more to find."""


@dataclass(frozen=True, slots=True)
class Checked:
    problem: Problem
    elaborates: bool | None = True
    """None if Lean failed before it could tell."""
    obstacle: Finding | None = None
    """What kept the check from going on. `detail` says more."""
    detail: str = ""
    auto_bound: tuple[str, ...] = ()
    duplicate_of: str | None = None
    contradiction: str | None = None
    """A proof of the statement by way of `False`, which has passed the audit."""
    is_input_error: bool = False
    """Whether its imports cannot be loaded."""

    @property
    def findings(self) -> tuple[Finding, ...]:
        found = (
            self.obstacle,
            Finding.AUTO_BOUND if self.auto_bound else None,
            Finding.DUPLICATE if self.duplicate_of is not None else None,
            Finding.CONTRADICTORY if self.contradiction else None,
        )
        return tuple(filter(None, found))


async def check_problems(
    items: Iterable[Problem | Malformed],
    pool: Pool,
    locator: Locator,
    settings: Settings,
    *,
    near: Path | None = None,
    elsewhere: Iterable[Problem] = (),
) -> AsyncGenerator[Checked | Malformed, None]:
    """One answer for each item, in order. `near` is the dataset, whose Lake project applies.

    Problems `elsewhere`, as in another split, are not checked, but count as earlier ones.
    """
    # Asking Lake takes a while, and a file's problems come together.
    context_of = lru_cache(maxsize=16)(locator.context)
    places = asyncio.Semaphore(pool.jobs)

    async def check(problem: Problem, context: Context, twin: str | None) -> Checked:
        # Without this, workers would hold every statement of the window before the first search.
        async with places:
            return replace(await _check(problem, pool, context, settings), duplicate_of=twin)

    async def passed_on(item: Malformed) -> Malformed:
        return item

    async def works() -> AsyncIterator[tuple[Coroutine[Any, Any, Checked | Malformed], int]]:
        for item in items:
            if isinstance(item, Malformed):
                yield passed_on(item), 1
            else:
                context = await asyncio.to_thread(context_of, item.source or near)
                yield check(item, context, seen.earlier(fingerprint(item), item.id)), 1

    with Seen() as seen:
        for other in elsewhere:
            seen.earlier(fingerprint(other), other.id)
        async with aclosing(in_order(works(), lambda: _WINDOW_PER_JOB * pool.jobs)) as answers:
            async for answer in answers:
                yield answer


async def _check(problem: Problem, pool: Pool, context: Context, settings: Settings) -> Checked:
    target = target_for(pool, context, problem, allow_native=settings.allow_native)
    checked = Checked(problem, elaborates=None)
    try:
        await target.hole()
        # Within a proof, hypotheses that contradict each other are an ordinary case.
        if problem.hole and not problem.hole.is_whole:
            return Checked(problem)
        checked = Checked(problem, auto_bound=await _auto_bound(problem, pool, context))
        return await with_contradiction(checked, target, settings.timeout)
    except Unworkable as error:
        is_data = error.verdict.outcome is Outcome.SKIPPED
        obstacle = Finding.NOT_A_PROPOSITION if is_data else Finding.BROKEN_STATEMENT
        return replace(checked, elaborates=is_data, obstacle=obstacle, detail=str(error))
    except InputError as error:
        return Checked(problem, False, Finding.BROKEN_STATEMENT, str(error), is_input_error=True)
    except LeanFailure as error:
        return replace(checked, obstacle=Finding.UNCHECKED, detail=str(error))
    finally:
        target.close()


async def _auto_bound(problem: Problem, pool: Pool, context: Context) -> tuple[str, ...]:
    """The names that Lean no longer knows once `autoImplicit` is off, universe levels apart."""
    universes: list[str] = []
    while True:
        strict = "".join(f"universe {name} in\n" for name in universes)
        strict += f"set_option autoImplicit false in\n{problem.statement}\n  sorry\n"
        document = Document(pool, context, problem.header + strict)
        try:
            await document.scan_all()
        finally:
            document.close()
        unknown = [found for error in document.errors if (found := _UNKNOWN.match(error.text))]
        # Lean gives up on a statement at its first unknown level.
        level = next((f[2] for f in unknown if f[1] != "identifier"), None)
        if level is None or level in universes:
            names = (found[2] for found in unknown if found[1] == "identifier")
            return tuple(dict.fromkeys(name.partition(".")[0] for name in names))
        universes.append(level)


async def with_contradiction(checked: Checked, target: ProblemTarget, seconds: float) -> Checked:
    search = SearchSettings(
        expansions=_EXPANSIONS,
        width=_WIDTH,
        order=Likelihood(0.0),
        lazy=True,
        apart=True,
        tactic=TacticBudget(HEARTBEATS, max(1.0, seconds * _TACTIC_SHARE)),
    )
    prover = TacticProver(lambda _: _Refuter(), search)
    async with target.open() as session:
        if not await _is_worth_a_search(session):
            return checked
        attempt = await prover.search(target, Pass(seconds=seconds), Usage(), session)
    if attempt.verdict.valid and attempt.proof:
        return replace(checked, contradiction=proof_text(attempt.proof))
    if attempt.verdict.outcome in (Outcome.CRASHED, Outcome.UNAUDITED):
        raise LeanFailure(attempt.verdict.detail)
    return checked


async def _is_worth_a_search(session: Session) -> bool:
    """Whether it has hypotheses, and does not itself claim that they are contradictory."""
    step = await session.run(session.root, "intros", TacticBudget())
    goal = await session.describe(step.states[0] if step.states else session.root)
    return bool(goal.hypotheses) and goal.shape != "false"


class _Refuter:
    """The built-in policy, made to start by giving up the conclusion for `False`."""

    def __init__(self) -> None:
        self._builtin = BuiltinPolicy(borrow=False)

    async def propose(
        self, session: Session, state: State, random: Random, usage: Usage
    ) -> AsyncGenerator[Candidate, None]:
        if state == session.root:
            yield Candidate(_TO_FALSE, 0.0)
            return
        if state.parent == session.root:
            for tactic in _EMPTY_TYPES:
                yield Candidate(tactic, 0.0)
        if all(h.shape == "variable" for h in (await session.describe(state)).hypotheses):
            return
        async with aclosing(self._builtin.propose(session, state, random, usage)) as candidates:
            async for candidate in candidates:
                yield candidate
