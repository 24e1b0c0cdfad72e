"""Proof states that clients step through. They hold no worker, and expire when left alone."""

import asyncio
import secrets
import textwrap
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from tacwright.core.defaults import HEARTBEATS
from tacwright.core.errors import InputError, LeanFailure
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.problem import Problem
from tacwright.core.states import Failure, Proof, State, Step, TacticBudget
from tacwright.core.target import Unworkable
from tacwright.lean.audit import Allowances
from tacwright.lean.session import LeanSession
from tacwright.lean.stepper import ProjectChanged, Stepper
from tacwright.lean.targets import ProblemTarget, proof_text
from tacwright.server.http.refusals import Refusal
from tacwright.server.http.service import Service

MOST_PROBLEMS = 256
_SWEEP_SECONDS = 5.0


@dataclass(eq=False, slots=True)
class _Tree:
    """The states of one problem. Each is rebuilt from those before it, so they expire together."""

    target: ProblemTarget
    stepper: Stepper
    names: dict[State, str] = field(default_factory=dict)
    """Equal states have one, and with it the path that reached them first."""
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    users: int = 0
    last_used: float = field(default_factory=time.monotonic)


@dataclass(frozen=True, slots=True)
class _Node:
    tree: _Tree
    state: State
    parent: "_Node | None" = None
    tactic: str = ""
    """As it is to stand in the proof."""

    def script(self, last: str) -> str:
        tactics, node = [last], self
        while node.parent is not None:
            tactics.append(node.tactic)
            node = node.parent
        return "\n".join(reversed(tactics))


@dataclass(frozen=True, slots=True)
class Stepped:
    step: Step
    state: str | None = None
    goals: tuple[str, ...] = ()
    proof: str | None = None
    verdict: Verdict | None = None
    """With `proof`, set if no goals are left."""


class States:
    def __init__(self, service: Service) -> None:
        self._service, self._settings = service, service.settings
        self._nodes: dict[str, _Node] = {}
        self._trees: set[_Tree] = set()
        service.metrics.gauge("states", "States that have not expired.", lambda: len(self._nodes))

    async def open(self, problem: Problem, seconds: float) -> tuple[str, tuple[str, ...]]:
        """The first state's name and goals. Raises `Unworkable`."""
        self._make_room(for_problem=True)
        target = await self._service.target(problem, seconds)
        allow = Allowances(native=self._settings.allow_native)
        tree = _Tree(target, Stepper(self._service.pool, target.document, allow))
        try:
            async with self._session(tree) as session:
                if session.objection:
                    raise Unworkable(Verdict(Outcome.BROKEN_STATEMENT, session.objection))
                goals = await session.goals(session.root)
                self._make_room(for_problem=True)
                self._trees.add(tree)
                return self._name(_Node(tree, session.root)), goals
        except InputError as error:
            raise Unworkable(Verdict(Outcome.BROKEN_STATEMENT, str(error))) from error
        except LeanFailure as error:
            raise Unworkable(Verdict(Outcome.CRASHED, str(error))) from error
        finally:
            if tree not in self._trees:
                self._drop(tree)

    async def step(self, name: str, tactic: str, seconds: float) -> Stepped:
        node = self._find(name)
        tactic = textwrap.dedent(tactic.replace("\r\n", "\n")).strip()
        heartbeats = self._settings.tactic_heartbeats or HEARTBEATS
        budget = TacticBudget(heartbeats, self._service.seconds(seconds))
        try:
            async with self._session(node.tree) as session:
                step = await session.run(node.state, tactic, budget)
                if step.failure:
                    return Stepped(step)
                if step.closes:
                    proof = Proof(node.script(step.tactic))
                    verdict = await node.tree.target.audit(session, proof)
                    self._service.metrics.verdict("step", verdict)
                    return Stepped(step, proof=proof_text(proof), verdict=verdict)
                goals = await session.goals(step.states[0])
                self._find(name)  # It may have been deleted meanwhile.
                if known := node.tree.names.get(step.states[0]):
                    return Stepped(step, known, goals)
                self._make_room()
                after = _Node(node.tree, step.states[0], node, step.tactic)
                return Stepped(step, self._name(after), goals)
        except ProjectChanged as error:
            self._drop(node.tree)
            raise Refusal(404, f"the state has expired: {error}") from None
        except (LeanFailure, InputError, Unworkable) as error:
            return Stepped(Step(tactic, failure=Failure.CRASH, message=str(error)))

    def delete(self, name: str) -> None:
        """With all other states of its problem."""
        self._drop(self._find(name).tree)

    async def keep_sweeping(self) -> None:
        while True:
            await asyncio.sleep(min(_SWEEP_SECONDS, self._settings.state_lifetime))
            self._sweep()

    @asynccontextmanager
    async def _session(self, tree: _Tree) -> AsyncIterator[LeanSession]:
        """A worker is leased for one request only. If it is another one, it replays the path."""
        tree.users += 1
        try:
            async with (
                tree.lock,
                self._service.lanes,
                tree.stepper.session(await tree.target.hole()) as session,
            ):
                yield session
        finally:
            tree.users -= 1
            tree.last_used = time.monotonic()
            if tree not in self._trees:
                self._drop(tree)

    def _find(self, name: str) -> _Node:
        node = self._nodes.get(name)
        if node is None or self._has_expired(node.tree):
            raise Refusal(404, "there is no such state; it may have expired")
        return node

    def _name(self, node: _Node) -> str:
        """Unguessable, since clients share the server."""
        name = secrets.token_urlsafe(16)
        self._nodes[name] = node
        node.tree.names[node.state] = name
        return name

    def _make_room(self, *, for_problem: bool = False) -> None:
        self._sweep()
        advice = "delete some, or wait for them to expire"
        if len(self._nodes) >= self._settings.max_states:
            raise Refusal(429, f"{len(self._nodes)} states are held, which is the limit; {advice}")
        if for_problem and len(self._trees) >= MOST_PROBLEMS:
            raise Refusal(429, f"{MOST_PROBLEMS} problems are open, which is the limit; {advice}")

    def _has_expired(self, tree: _Tree) -> bool:
        return not tree.users and time.monotonic() - tree.last_used > self._settings.state_lifetime

    def _sweep(self) -> None:
        for tree in list(filter(self._has_expired, self._trees)):
            self._drop(tree)

    def _drop(self, tree: _Tree) -> None:
        """What Lean holds of it is freed when its last user is done."""
        self._trees.discard(tree)
        while tree.names:
            del self._nodes[tree.names.popitem()[1]]
        if not tree.users:
            tree.stepper.close()
