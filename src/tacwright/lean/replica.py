"""A session as one worker holds it. States that the worker lacks are rebuilt from their paths."""

import itertools
import re
import textwrap
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from typing import TypeVar

from tacwright.core.errors import LeanFailure
from tacwright.core.states import Failure, State, Step, TacticBudget
from tacwright.lean.clock import SessionClock
from tacwright.lean.document import Document
from tacwright.lean.loading import SETUP_SECONDS
from tacwright.lean.pool import FALLBACK_HEARTBEATS, Worker
from tacwright.lean.process import Cause, Reply, Unanswered

T = TypeVar("T")

HELD_STATES = 512
"""A worker holds this many states of a session, and drops the least recently used."""
_REPLAY_SECONDS = 120.0
_SUGGESTER = re.compile(r"\w+\?(\s.*)?", re.DOTALL)
_session_ids = itertools.count()


class SessionReplica:
    """It serves one call at a time."""

    def __init__(self, worker: Worker, document: Document, opening: Reply) -> None:
        self.worker, self._document = worker, document
        self._id = next(_session_ids)
        self._opening = {**opening, "session": self._id}
        # The problem fixes the environment and the options, so it is the first part of every key.
        self._key_prefix = "{document}:{start}:{site}:{negate:d}:".format_map(opening)
        self.clock = SessionClock(worker, document.elaboration_seconds)
        self.is_helped = False
        self._outer: tuple[SessionReplica, State] | None = None
        self._opened: Reply = {}
        self._generation = 0
        self._handles: OrderedDict[State, int] = OrderedDict()
        self._next_handle = 1

    def on(self, worker: Worker) -> "SessionReplica":
        return SessionReplica(worker, self._document, self._opening)

    def nest_in(self, outer: "SessionReplica", state: State, gap: Reply) -> None:
        """Makes its goal a gap in a draft for a state of another session, whose clock it shares."""
        self._outer, self.clock = (outer, state), outer.clock
        self._opening |= {**gap, "session": outer._id, "into": self._id}

    async def start(self) -> tuple[State, str | None]:
        """The root, and why no proof of it can pass."""
        await self._persist(self._open)
        return State(self._key_prefix + self._opened["key"]), self._opened["objection"]

    def close(self) -> None:
        self.worker.release("sessions", self._id)

    def steps_to(self, state: State) -> int:
        """How many tactics the worker must run again to hold `state`."""
        steps = 0
        while state.parent is not None and state not in self._handles:
            state, steps = state.parent, steps + 1
        return steps

    async def run(
        self, state: State, tactic: str, budget: TacticBudget, *, apart: bool, explain: bool
    ) -> Step:
        started, sent = self.clock.now(), True

        async def attempt() -> Step:
            nonlocal sent, started
            sent = False
            handle = await self._handle(state)
            sent, started = True, self.clock.now()
            request = self._step(tactic, budget, apart=apart, explain=explain)
            reply = await self.worker.call(self._at(handle, request), budget.seconds)
            return self._read_step(state, request, reply, self.clock.now() - started)

        try:
            request = self._step(tactic, budget, apart=apart, explain=explain)
            if reply := await self._queued(state, request, budget.seconds):
                return self._read_step(state, request, reply, reply["seconds"])
            return await self._persist(attempt)
        except Unanswered as error:
            if not sent:
                raise
            failure = Failure.TIMEOUT if error.cause is Cause.TIME else Failure.CRASH
            return Step(tactic, (), failure, str(error), self.clock.now() - started)

    async def ask(self, state: State, request: Reply, seconds: float, *, indexed: bool) -> Reply:
        async def attempt() -> Reply:
            if indexed and not self.worker.indexed:
                with self.worker.setup:
                    await self.worker.call({"op": "index"}, SETUP_SECONDS, interruptible=False)
                self.worker.indexed = True
            return await self.worker.call(self._at(await self._handle(state), request), seconds)

        # A queued request is charged only once it has ended, so none that may take long is queued.
        if request["op"] == "goals" and (reply := await self._queued(state, request, seconds)):
            return reply
        return await self._persist(attempt)

    async def _queued(self, state: State, request: Reply, seconds: float) -> Reply | None:
        """None if the request needs a turn on the worker."""
        is_held = self._generation == self.worker.generation and not self.steps_to(state)
        if not (is_held and self.worker.can_queue):
            return None
        placed = self._at(self._held(state), request)
        try:
            with self.clock.stopped:
                reply = await self.worker.queue(placed, seconds, self._generation)
        except Unanswered as error:
            if error.cause is Cause.OUTSIDE:
                return None
            self.clock.charge(error.seconds)
            raise
        self.clock.charge(reply["seconds"])
        return reply

    async def _persist(self, action: Callable[[], Awaitable[T]]) -> T:
        async with self.clock.turn():
            return await self.worker.persist(action)

    def _at(self, handle: int, request: Reply) -> Reply:
        return {**request, "session": self._id, "state": handle}

    async def _open(self) -> None:
        if self._generation == self.worker.generation:
            return
        if self._outer:
            outer, state = self._outer
            self._opening["state"] = await outer._handle(state)
        await self._document.reach(self.worker, self._opening["command"] + 1)
        self._opened = await self.worker.call(self._opening, _REPLAY_SECONDS)
        self._handles.clear()
        self._generation = self.worker.generation

    def _held(self, state: State) -> int:
        if state.parent is None:
            return 0
        self._handles.move_to_end(state)
        return self._handles[state]

    async def _handle(self, state: State) -> int:
        """The worker's number for `state`, once it holds it."""
        await self._open()
        missing = []
        while state.parent is not None and state not in self._handles:
            missing.append(state)
            state = state.parent
        handle = self._held(state)
        if missing:
            # Catching up with another worker is a part of the search's cost.
            with nullcontext() if self.is_helped else self.worker.setup:
                for wanted in reversed(missing):
                    handle = await self._replay(state, handle, wanted)
                    state = wanted
        return handle

    async def _replay(self, parent: State, handle: int, wanted: State) -> int:
        budget = TacticBudget(FALLBACK_HEARTBEATS, _REPLAY_SECONDS)
        request = self._step(wanted.tactic, budget, apart=wanted.apart)
        reply = await self.worker.call(self._at(handle, request), budget.seconds)
        step = self._read_step(parent, request, reply, 0.0)
        if wanted.branch >= len(step.states):
            raise LeanFailure(f"`{wanted.tactic}` gave another result when it was run again")
        # The key can differ where the goal names a helper, whose name depends on the path.
        self._handles[wanted] = self._handles.pop(step.states[wanted.branch])
        return self._handles[wanted]

    def _step(
        self, tactic: str, budget: TacticBudget, *, apart: bool, explain: bool = False
    ) -> Reply:
        return {
            "op": "step",
            "tactic": tactic,
            "into": self._next_handle,
            "apart": apart,
            "explain": explain,
            "heartbeats": budget.heartbeats,
        }

    def _read_step(self, state: State, request: Reply, reply: Reply, seconds: float) -> Step:
        tactic, apart = request["tactic"], request["apart"]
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


def _found_by(tactic: str, suggestions: list[str]) -> str:
    """What `exact?`, `simp?` and their kind propose to be replaced with; else the tactic."""
    if len(suggestions) != 1 or not _SUGGESTER.fullmatch(tactic):
        return tactic
    text = textwrap.dedent(suggestions[0].removeprefix("Try this:")).strip()
    return text.removeprefix("[apply] ").partition("\n--")[0]
