"""A hole's goal, open in Lean: what a prover can ask about its states."""

import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import (
    AbstractAsyncContextManager,
    asynccontextmanager,
    closing,
    nullcontext,
    suppress,
)
from functools import partial
from typing import TypeVar

from pydantic import TypeAdapter

from tacwright.core.errors import InputError, LeanFailure
from tacwright.core.goal import Barred, Goal, Lemma
from tacwright.core.holes import Hole
from tacwright.core.laws import Laws
from tacwright.core.nearby import Nearby
from tacwright.core.outcomes import Verdict
from tacwright.core.printed import parse_goal
from tacwright.core.states import Drafts, State, Step, TacticBudget
from tacwright.core.term import read_terms
from tacwright.lean.audit import Allowances, read_verdict
from tacwright.lean.document import Document
from tacwright.lean.drafts import LeanDrafts
from tacwright.lean.explorer import LeanExplorer
from tacwright.lean.helpers import Helpers
from tacwright.lean.imported_proofs import imported_proofs, own_sources
from tacwright.lean.library import LeanLibrary
from tacwright.lean.pool import Worker
from tacwright.lean.process import MissingPart, Reply
from tacwright.lean.replica import HELD_STATES, SessionReplica

T = TypeVar("T")

_QUERY_SECONDS = 60.0
_GOAL = TypeAdapter(Goal)
_LAWS = TypeAdapter(Laws)
_LEMMAS = TypeAdapter(tuple[Lemma, ...])
_NEARBY = TypeAdapter(Nearby)


class LeanSession:
    """Implements `Session` for the goal numbered `site` of a hole."""

    root: State
    objection: str | None
    """Why no proof of this goal can pass, if its very statement rests on something barred."""

    def __init__(
        self,
        worker: Worker,
        document: Document,
        hole: Hole,
        site: int,
        allow: Allowances,
        *,
        negate: bool,
        explain: bool,
        helpers: Helpers | None = None,
    ) -> None:
        """With `helpers` it takes several calls at once, and gives each to a free worker."""
        self.worker = worker
        self.name = hole.declaration
        self._document = document
        self._hole, self._site, self._allow = hole, site, allow
        self._explain = explain
        opening = {
            "op": "session",
            "document": document.key,
            "command": hole.command,
            "start": hole.start,
            "site": site,
            "allow": allow.wire(),
            "negate": negate,
        }
        self._own = SessionReplica(worker, document, opening)
        self._replicas, self._helpers = {worker: self._own}, helpers
        self.spares = helpers.spares if helpers else None
        self._printed: dict[State, tuple[str, ...]] = {}
        self._proof_files: list[str] | None = None

    async def start(self) -> None:
        """Sets `root` and `objection`. The worker must be leased, now and for each later use."""
        self.root, self.objection = await self._own.start()

    @property
    def explorer(self) -> LeanExplorer:
        return LeanExplorer(self._ask_part, self._following)

    @property
    def library(self) -> LeanLibrary:
        ask = partial(self._ask_part, self.root, indexed=True)
        return LeanLibrary(ask, self._document, self._hole)

    def drafts(self, state: State) -> Drafts:
        return LeanDrafts(partial(self._ask_part, state), partial(self._enter, state), self.judge)

    @asynccontextmanager
    async def _enter(self, state: State, gap: Reply, negate: bool) -> AsyncIterator["LeanSession"]:
        """It shares this session's worker and clock, and takes up no place of its own."""
        allow = Allowances(self._allow.native) if negate else self._allow
        place = self._document, self._hole, self._site, allow
        inner = LeanSession(self.worker, *place, negate=negate, explain=gap["explain"])
        inner._own.nest_in(self._own, state, gap)
        inner._proof_files = self._proof_files
        with closing(inner):
            await inner.start()
            yield inner

    def _following(self) -> str:
        stop = next(c.stop for c in self._document.commands if c.number == self._hole.command)
        return self._document.between(stop, None)

    def close(self) -> None:
        for replica in self._replicas.values():
            replica.close()

    def clock(self) -> float:
        return self._own.clock.now()

    def turn(self) -> AbstractAsyncContextManager[None]:
        """Has the worker to itself. The clock stands still until then."""
        return self._own.clock.turn()

    async def run(
        self, state: State, tactic: str, budget: TacticBudget, *, apart: bool = False
    ) -> Step:
        return await self._on_any(
            state, lambda on: on.run(state, tactic, budget, apart=apart, explain=self._explain)
        )

    async def run_explained(self, state: State, tactic: str, budget: TacticBudget) -> Step:
        return await self._on_any(
            state, lambda on: on.run(state, tactic, budget, apart=False, explain=True)
        )

    async def works(self, probe: str) -> bool:
        known, command = self._document.works_from, self._hole.command
        if known.get(probe, math.inf) > command:
            if (await self.run(self.root, probe, TacticBudget())).failure:
                return False
            known[probe] = command
        return True

    async def goals(self, state: State) -> tuple[str, ...]:
        if state not in self._printed:
            goals = tuple((await self._ask(state, {"op": "goals"}))["goals"])
            if len(self._printed) >= HELD_STATES:
                del self._printed[next(iter(self._printed))]
            self._printed[state] = goals
        return self._printed[state]

    async def judge(self, script: str, seconds: float, *, provisional: bool = False) -> Verdict:
        """Audits a proof of the root. One that will stand in a text is audited there instead.

        If that is still to come, the verdict is `provisional`, and holes that are filled count.
        """
        request = {"op": "judge", "tactic": script, "provisional": provisional}
        reply = await self._ask(self.root, request, seconds=seconds)
        return read_verdict(reply["verdict"])

    async def glossary(self, state: State, *, libraries: bool = False) -> tuple[str, ...]:
        reply = await self._ask_part(state, {"op": "glossary", "libraries": libraries})
        return tuple(reply.get("entries", ()))

    async def describe(self, state: State) -> Goal:
        reply = await self._ask_part(state, {"op": "describe"})
        goal = reply["goal"] if reply else _from_print((await self.goals(state))[0])
        trees = (await self._ask_part(state, {"op": "terms"})).get("terms")
        parts = {"terms": read_terms(trees) if trees else None}
        parts |= await self._ask_part(state, {"op": "recursion"})
        return _GOAL.validate_python(goal | parts)

    async def retrieve(
        self, state: State, count: int, nearby: Nearby | None = None, *, wide: bool = False
    ) -> tuple[Lemma, ...]:
        hints = [(vote.name, vote.cited + vote.used / 3) for vote in nearby.votes] if nearby else []
        query = {"count": count, "name": self.name.rpartition(".")[2], "hints": hints, "wide": wide}
        reply = await self._ask_part(state, {"op": "retrieve", **query}, indexed=True)
        return _LEMMAS.validate_python(reply.get("lemmas", ()))

    async def laws(self, state: State) -> Laws:
        return _LAWS.validate_python(await self._ask_part(state, {"op": "laws"}, indexed=True))

    async def nearby(self, state: State, count: int, *, imported: bool = True) -> Nearby:
        if self._proof_files is None:
            self._proof_files = await self._imported_proofs() if imported else []
        query = {"count": count, "after": state.tactic or None, "files": self._proof_files}
        return _NEARBY.validate_python(await self._ask_part(state, {"op": "nearby", **query}))

    async def _imported_proofs(self) -> list[str]:
        context = self._document.context
        if not (folders := await own_sources(context)):
            return []
        request = {"op": "related_modules", "roots": sorted(folders)}
        names = (await self._ask_part(self.root, request, indexed=True)).get("modules", ())
        # Indexing takes this worker's core, and the clock stands still for it.
        async with self.turn():
            with self._own.clock.stopped:
                return await imported_proofs(context, names, folders, self.worker.memory_limit)

    async def barred(self) -> Barred:
        simp, grind = (await self._ask_part(self.root, {"op": "barred"})).get("barred", ((), ()))
        return Barred(tuple(simp), tuple(grind))

    async def _ask_part(
        self,
        state: State,
        request: Reply,
        seconds: float = _QUERY_SECONDS,
        *,
        indexed: bool = False,
    ) -> Reply:
        """Asks an optional part of the worker. The reply is empty if that part is left out."""
        with suppress(MissingPart):
            return await self._ask(state, request, indexed=indexed, seconds=seconds)
        return {}

    async def _ask(
        self,
        state: State,
        request: Reply,
        *,
        indexed: bool = False,
        seconds: float = _QUERY_SECONDS,
    ) -> Reply:
        return await self._on_any(
            state, lambda on: on.ask(state, request, seconds, indexed=indexed)
        )

    async def _on_any(self, state: State, work: Callable[[SessionReplica], Awaitable[T]]) -> T:
        """A helper that fails is dismissed, and its work goes to another worker."""
        helpers = self._helpers
        if helpers is None or self.worker.is_mine:
            return await work(self._own)
        while True:
            async with helpers.worker(self.worker, lambda w: self._on(w).steps_to(state)) as worker:
                replica = self._on(worker)
                replica.is_helped = helpers.spares.count > 0
                try:
                    return await work(replica)
                except (LeanFailure, InputError):
                    if worker is self.worker:
                        raise
                    helpers.dismiss(worker)

    def _on(self, worker: Worker) -> SessionReplica:
        if worker not in self._replicas:
            self._replicas[worker] = self._own.on(worker)
        return self._replicas[worker]

    async def warm_up(self, worker: Worker) -> None:
        """Has a helper do now what would otherwise hold up its first request."""
        with closing(self._own.on(worker)) as replica, suppress(MissingPart):
            await replica.start()
            query = {"op": "nearby", "count": 1, "after": None, "files": self._proof_files or []}
            await replica.ask(self.root, query, _QUERY_SECONDS, indexed=True)


def _from_print(printed: str) -> Reply:
    """The little that can be told of a goal from its text."""
    goal = parse_goal(printed)
    empty = ("binders", "hypotheses", "hidden", "definitions", "conditions", "scrutinees")
    return {
        **dict.fromkeys([*empty, "witnesses"], ()),
        **dict.fromkeys(["splittable", "nonlinear"], False),
        "shape": "other",
        "head": "",
        "numbers": [
            name
            for name, sign in {"Nat": "ℕ", "Int": "ℤ", "Rat": "ℚ", "Real": "ℝ"}.items()
            if name in printed or sign in printed
        ],
        "closed": not goal.hypotheses,
        "size": len(goal.target.split()),
    }


@asynccontextmanager
async def open_session(
    document: Document,
    hole: Hole,
    site: int = 0,
    allow: Allowances | None = None,
    *,
    negate: bool = False,
    explain: bool = False,
    helpers: Helpers | None = None,
) -> AsyncIterator[LeanSession]:
    """Leases a worker and opens a hole on it.

    With `negate`, its goal is the negation of the hole's, over all binders. With `explain`, a
    failed step carries Lean's message, which takes time to print.
    """
    async with document.lease() as worker:
        place = document, hole, site, allow or Allowances()
        session = LeanSession(worker, *place, negate=negate, explain=explain, helpers=helpers)
        with closing(session):
            await session.start()
            with helpers.serving(session.warm_up) if helpers else nullcontext():
                yield session
