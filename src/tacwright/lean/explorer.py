"""The worker's tester and lemma discovery, as a session offers them."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass

from pydantic import TypeAdapter

from tacwright.core.discovery import Conjecture, Moves, TestResult
from tacwright.core.states import State, TacticBudget
from tacwright.lean.process import Reply, Unanswered

_TEST_RESULT, _MOVES = TypeAdapter(TestResult), TypeAdapter(Moves)
_CONJECTURE: TypeAdapter[Conjecture | None] = TypeAdapter(Conjecture | None)
_CONJECTURES = TypeAdapter(tuple[Conjecture, ...])
_BRIEF_SECONDS = 1.0
_GRACE_SECONDS = 2.0
"""The worker watches its own time. Only if it overruns by this much is it interrupted."""


@dataclass(frozen=True, slots=True)
class LeanExplorer:
    """Implements `Explorer`."""

    ask: Callable[[State, Reply, float], Awaitable[Reply]]
    """Gives an empty reply if the worker lacks the part."""
    following: Callable[[], str]

    async def test(
        self, state: State, rounds: int, seconds: float, fuel: int | None = None
    ) -> TestResult:
        reply = await self._ask(state, seconds, op="test", rounds=rounds, fuel=fuel)
        return _TEST_RESULT.validate_python(reply.get("report", {}))

    async def evidence(self, state: State) -> str | None:
        return (await self._ask(state, _BRIEF_SECONDS, op="evidence")).get("tactic")

    async def moves(self, state: State) -> Moves:
        reply = await self._ask(state, _BRIEF_SECONDS, op="moves")
        return _MOVES.validate_python(reply.get("moves") or {})

    async def restate(self, state: State) -> Conjecture | None:
        reply = await self._ask(state, _BRIEF_SECONDS, op="restate")
        return _CONJECTURE.validate_python(reply.get("conjecture"))

    async def conjoin(self, state: State) -> Conjecture | None:
        reply = await self._ask(state, _BRIEF_SECONDS, op="conjoin")
        return _CONJECTURE.validate_python(reply.get("conjecture"))

    async def guess(
        self, state: State, sources: Collection[str], effort: int, seconds: float
    ) -> tuple[Conjecture, ...]:
        reply = await self._ask(state, seconds, op="guess", sources=list(sources), effort=effort)
        return _CONJECTURES.validate_python(reply.get("conjectures", ()))

    async def explore(
        self, state: State, start: int, count: int, seconds: float, *, whole_file: bool = False
    ) -> tuple[tuple[Conjecture, ...], int | None]:
        reply = await self._ask(
            state, seconds, op="explore", start=start, count=count, wholeFile=whole_file
        )
        return _CONJECTURES.validate_python(reply.get("conjectures", ())), reply.get("next")

    async def uses(self, state: State, script: str, budget: TacticBudget) -> tuple[str, ...] | None:
        reply = await self._ask(
            state, budget.seconds, op="uses", tactic=script, heartbeats=budget.heartbeats
        )
        return tuple(reply["hypotheses"]) if "hypotheses" in reply else None

    async def _ask(self, state: State, seconds: float, **request: object) -> Reply:
        """A request that runs out of time, or ends Lean, has only found nothing."""
        request["milliseconds"] = max(1, round(1000 * min(seconds, 3600)))
        try:
            return await self.ask(state, request, seconds + _GRACE_SECONDS)
        except Unanswered:
            return {}
