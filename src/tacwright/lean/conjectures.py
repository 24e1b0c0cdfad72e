"""Asks the worker about a problem's surroundings, and about statements that might take its place.

Each function ends in the arguments that `Executor.with_lean` supplies.
"""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from tacwright.core.errors import LeanFailure
from tacwright.core.problem import Problem
from tacwright.lean.header import normalize
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool
from tacwright.lean.process import Reply
from tacwright.lean.targets import ProblemTarget

_SECONDS = 60.0
_UNIVERSES = re.compile(r"\A(\S+)\.\{[^}]*\}")


@dataclass(frozen=True, slots=True)
class SeedContext:
    keys: tuple[str, ...]
    """Digests of what the problem states, as an extraction has them. An `example` has none."""
    lemmas: dict[str, str]
    """Statements by name, with no `:=`."""


@dataclass(frozen=True, slots=True)
class ConjectureCheck:
    objection: str = ""
    """Why it may not become a problem. Empty if it may."""
    key: str = ""
    restates: bool = False
    """Whether it is its seed under other names."""


async def surroundings(
    problem: Problem, names: Sequence[str], pool: Pool, context: Context
) -> SeedContext:
    """Names that are not known before `problem` are left out. Raises as `ProblemTarget.hole`."""
    async with _at(problem, pool, context) as ask:
        reply = await ask({"op": "seed", "names": list(names)}, _SECONDS)
    printed = zip(names, reply["signatures"], strict=True)
    lemmas = {name: "theorem " + _UNIVERSES.sub(r"\1", text) for name, text in printed if text}
    return SeedContext(tuple(map(_digest, reply["keys"])), lemmas)


async def examine(
    seed: Problem, statements: Sequence[str], seconds: float, pool: Pool, context: Context
) -> list[ConjectureCheck]:
    """Each is untrusted. It passes as one bare theorem, with no `sorry` and no auto-bound name."""
    request = {"op": "conjecture", "start": len(normalize(seed.header).encode())}
    results = []
    async with _at(seed, pool, context) as ask:
        own = (await ask({"op": "seed", "names": []}, _SECONDS))["keys"]
        for statement in statements:
            try:
                if normalize(statement) != statement or re.search("[\ud800-\udfff]", statement):
                    reply = {"objection": "it is not plain UTF-8 with LF line ends"}
                else:
                    reply = await ask({**request, "statement": statement}, seconds)
            except LeanFailure as error:
                reply = {"objection": str(error)}
            if key := reply.get("key"):
                results.append(ConjectureCheck(key=_digest(key), restates=key in own))
            else:
                results.append(ConjectureCheck(reply.get("objection") or "Lean refuses it"))
    return results


def _digest(wire: str) -> str:
    return f"{int(wire):016x}"


@asynccontextmanager
async def _at(
    problem: Problem, pool: Pool, context: Context
) -> AsyncIterator[Callable[[Reply, float], Awaitable[Reply]]]:
    """Sends requests about the problem's command."""
    target = ProblemTarget(pool, context, problem)
    document = target.document
    try:
        command = (await target.hole()).command
        async with document.lease() as worker:

            async def ask(request: Reply, seconds: float) -> Reply:
                async def attempt() -> Reply:
                    await document.reach(worker, command + 1)
                    place = {"document": document.key, "command": command}
                    return await worker.call({**request, **place}, seconds)

                return await worker.persist(attempt)

            yield ask
    finally:
        target.close()
