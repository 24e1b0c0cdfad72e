"""A hole's goal, open on a worker. States that the worker has lost are rebuilt from their paths."""

import itertools
import re
import textwrap
from collections import OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing, suppress
from functools import partial
from typing import TypeVar

from pydantic import TypeAdapter

from tacwright.core.errors import LeanFailure
from tacwright.core.goal import Barred, Goal, Lemma
from tacwright.core.holes import Hole
from tacwright.core.laws import Laws
from tacwright.core.nearby import Nearby
from tacwright.core.outcomes import Verdict
from tacwright.core.printed import parse_goal
from tacwright.core.states import Drafts, Failure, State, Step, TacticBudget
from tacwright.core.term import read_terms
from tacwright.lean.audit import Allowances, read_verdict
from tacwright.lean.clock import SessionClock
from tacwright.lean.document import Document
from tacwright.lean.drafts import LeanDrafts
from tacwright.lean.explorer import LeanExplorer
from tacwright.lean.imported_proofs import imported_proofs, own_sources
from tacwright.lean.library import LeanLibrary
from tacwright.lean.pool import FALLBACK_HEARTBEATS, SETUP_SECONDS, Worker
from tacwright.lean.process import Cause, MissingPart, Reply, Unanswered

T = TypeVar("T")

HELD_STATES = 512
"""A worker holds this many states of a session, and drops the least recently used."""
_QUERY_SECONDS = 60.0
_REPLAY_SECONDS = 120.0
_GOAL = TypeAdapter(Goal)
_LAWS = TypeAdapter(Laws)
_LEMMAS = TypeAdapter(tuple[Lemma, ...])
_NEARBY = TypeAdapter(Nearby)
_SUGGESTER = re.compile(r"\w+\?(\s.*)?", re.DOTALL)
_session_ids = itertools.count()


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
    ) -> None:
        self.worker = worker
        self.name = hole.declaration
        self._document = document
        self._hole, self._site, self._allow = hole, site, allow
        self._explain = explain
        self._id = next(_session_ids)
        self._opening: Reply = {
            "op": "session",
            "session": self._id,
            "document": document.key,
            "command": hole.command,
            "start": hole.start,
            "site": site,
            "allow": allow.wire(),
            "negate": negate,
        }
        # The problem fixes the environment and the options, so it is the first part of every key.
        self._key_prefix = f"{document.key}:{hole.start}:{site}:{negate:d}:"
        self._clock = SessionClock(worker, document.elaboration_seconds)
        self._outer: tuple[LeanSession, State] | None = None
        """Set if its goal is a gap in a draft for a state of another session."""
        self._generation = 0
        self._handles: OrderedDict[State, int] = OrderedDict()
        self._next_handle = 1
        self._printed: dict[State, tuple[str, ...]] = {}
        self._proof_files: list[str] | None = None

    async def start(self) -> None:
        """Sets `root` and `objection`. The worker must be leased, now and for each later use."""
        await self._persist(self._open)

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
        inner._outer, inner._clock, inner._proof_files = (
            (self, state),
            self._clock,
            self._proof_files,
        )
        inner._opening |= {**gap, "session": self._id, "into": inner._id}
        with closing(inner):
            await inner.start()
            yield inner

    def _following(self) -> str:
        stop = next(c.stop for c in self._document.commands if c.number == self._hole.command)
        return self._document.text.encode()[stop:].decode()

    def close(self) -> None:
        self.worker.release("sessions", self._id)

    def clock(self) -> float:
        return self._clock.now()

    def turn(self) -> AbstractAsyncContextManager[None]:
        """Has the worker to itself. The clock stands still until then."""
        return self._clock.turn()

    async def _persist(self, action: Callable[[], Awaitable[T]]) -> T:
        async with self.turn():
            return await self.worker.persist(action)

    async def run(
        self, state: State, tactic: str, budget: TacticBudget, *, apart: bool = False
    ) -> Step:
        return await self._run(state, tactic, budget, apart, self._explain)

    async def run_explained(self, state: State, tactic: str, budget: TacticBudget) -> Step:
        return await self._run(state, tactic, budget, apart=False, explain=True)

    async def _run(
        self, state: State, tactic: str, budget: TacticBudget, apart: bool, explain: bool
    ) -> Step:
        started = self.clock()
        sent = False

        async def attempt() -> Step:
            nonlocal sent, started
            sent = False
            handle = await self._handle(state)
            sent, started = True, self.clock()
            return await self._step(state, handle, tactic, budget, apart, explain)

        try:
            return await self._persist(attempt)
        except Unanswered as error:
            if not sent:
                raise
            failure = Failure.TIMEOUT if error.cause is Cause.TIME else Failure.CRASH
            return Step(tactic, (), failure, str(error), self.clock() - started)

    async def goals(self, state: State) -> tuple[str, ...]:
        if state not in self._printed:
            goals = tuple((await self._ask(state, {"op": "goals"}))["goals"])
            if len(self._printed) >= HELD_STATES:
                del self._printed[next(iter(self._printed))]
            self._printed[state] = goals
        return self._printed[state]

    async def judge(self, script: str, seconds: float) -> Verdict:
        """Audits a proof of the root. One that will stand in a text is audited there instead."""
        reply = await self._ask(self.root, {"op": "judge", "tactic": script}, seconds=seconds)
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
            with self._clock.stopped:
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
        async def attempt() -> Reply:
            if indexed and not self.worker.indexed:
                with self.worker.setup:
                    await self.worker.call({"op": "index"}, SETUP_SECONDS, interruptible=False)
                self.worker.indexed = True
            place = {"session": self._id, "state": await self._handle(state)}
            return await self.worker.call({**request, **place}, seconds)

        return await self._persist(attempt)

    async def _open(self) -> None:
        if self._generation == self.worker.generation:
            return
        if self._outer:
            outer, state = self._outer
            self._opening["state"] = await outer._handle(state)
        await self._document.reach(self.worker, self._hole.command + 1)
        reply = await self.worker.call(self._opening, _REPLAY_SECONDS)
        self.root = State(self._key_prefix + reply["key"])
        self.objection = reply["objection"]
        self._handles.clear()
        self._generation = self.worker.generation

    async def _handle(self, state: State) -> int:
        """The worker's number for `state`, once it holds it."""
        await self._open()
        missing = []
        while state.parent is not None and state not in self._handles:
            missing.append(state)
            state = state.parent
        handle = 0 if state.parent is None else self._handles[state]
        if handle:
            self._handles.move_to_end(state)
        if missing:
            with self.worker.setup:
                for wanted in reversed(missing):
                    handle = await self._replay(state, handle, wanted)
                    state = wanted
        return handle

    async def _replay(self, parent: State, handle: int, wanted: State) -> int:
        budget = TacticBudget(FALLBACK_HEARTBEATS, _REPLAY_SECONDS)
        step = await self._step(parent, handle, wanted.tactic, budget, wanted.apart, False)
        if wanted.branch >= len(step.states):
            raise LeanFailure(f"`{wanted.tactic}` gave another result when it was run again")
        # The key can differ where the goal names a helper, whose name depends on the path.
        self._handles[wanted] = self._handles.pop(step.states[wanted.branch])
        return self._handles[wanted]

    async def _step(
        self,
        state: State,
        handle: int,
        tactic: str,
        budget: TacticBudget,
        apart: bool,
        explain: bool,
    ) -> Step:
        started = self.clock()
        request = {
            "op": "step",
            "session": self._id,
            "state": handle,
            "tactic": tactic,
            "into": self._next_handle,
            "apart": apart,
            "explain": explain,
            "heartbeats": budget.heartbeats,
        }
        reply = await self.worker.call(request, budget.seconds)
        seconds = self.clock() - started
        if "failed" in reply:
            return Step(tactic, (), Failure(reply["failed"]), reply["message"], seconds)
        states = tuple(
            State(self._key_prefix + key, goal_count, state, tactic, branch, apart)
            for branch, (key, goal_count) in enumerate(reply["states"])
        )
        while self._handles and len(self._handles) + len(states) > HELD_STATES:
            self.worker.release("states", (self._id, self._handles.popitem(last=False)[1]))
        for new in states:
            if new in self._handles:
                self.worker.release("states", (self._id, self._next_handle))
            else:
                self._handles[new] = self._next_handle
            self._next_handle += 1
        return Step(_found_by(tactic, reply["suggestions"]), states, seconds=seconds)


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


def _found_by(tactic: str, suggestions: list[str]) -> str:
    """What `exact?`, `simp?` and their kind propose to be replaced with; else the tactic."""
    if len(suggestions) != 1 or not _SUGGESTER.fullmatch(tactic):
        return tactic
    text = textwrap.dedent(suggestions[0].removeprefix("Try this:")).strip()
    return text.removeprefix("[apply] ").partition("\n--")[0]


@asynccontextmanager
async def open_session(
    document: Document,
    hole: Hole,
    site: int = 0,
    allow: Allowances | None = None,
    *,
    negate: bool = False,
    explain: bool = False,
) -> AsyncIterator[LeanSession]:
    """Leases a worker and opens a hole on it.

    With `negate`, its goal is the negation of the hole's, over all binders. With `explain`, a
    failed step carries Lean's message, which takes time to print.
    """
    async with document.lease() as worker:
        session = LeanSession(
            worker, document, hole, site, allow or Allowances(), negate=negate, explain=explain
        )
        with closing(session):
            await session.start()
            yield session
