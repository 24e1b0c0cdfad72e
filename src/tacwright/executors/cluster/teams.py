"""Lets the provers of one goal work on several hosts.

A state is rebuilt from its tactics wherever it is wanted, so a subgoal can simply be sent. The
proof that comes back is run again and audited on the attempt's own host, like any other.
"""

import asyncio
import pickle
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace

from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.states import State, Step
from tacwright.core.target import Target
from tacwright.core.usage import Usage
from tacwright.executors.cluster.wire import Call, Peer
from tacwright.planning.chain import Link
from tacwright.planning.subgoal import SubgoalTarget
from tacwright.planning.team import Metered, Team
from tacwright.search.attempt import Attempt, Pass, Prover
from tacwright.search.graph import Graph
from tacwright.search.memo import Memo

ATTEMPT: ContextVar[tuple[int, int]] = ContextVar("attempt")
"""The case and the pass for which a task works."""

_STOP_POLL_SECONDS = 0.2
_BILL_SECONDS = 3.0
"""How long a prover that is called off has to say what it cost."""

_Nodes = list[tuple[State, tuple[str, ...], list[tuple[Step, float, bool]]]]
"""A graph without its cycles, which are too deep to pickle."""


@dataclass(frozen=True, slots=True)
class _RemoteTask:
    member: int
    subgoal: tuple[Link, float] | None
    """None for the whole problem."""
    number: int
    seed: int
    seconds: float


@dataclass(frozen=True, slots=True)
class _TaskResult:
    attempt: Attempt
    nodes: _Nodes
    seconds: float


def spanning(team: Team, peer: Peer, job_id: int) -> Team:
    """`team`, with all of its provers but the first asking the driver where to work."""
    first, *rest = team.provers
    remote = [_RemoteProver(member, own, peer, job_id) for member, own in enumerate(rest, 1)]
    return replace(team, provers=[first, *remote])


@dataclass(frozen=True, slots=True)
class _RemoteProver:
    member: int
    own: Prover
    peer: Peer
    job_id: int

    async def attempt(self, target: Target, turn: Pass, usage: Usage) -> Attempt:
        assert isinstance(target, Metered)
        goal = target.target
        subgoal = (goal.link, goal.seconds) if isinstance(goal, SubgoalTarget) else None
        remote_task = pickle.dumps(
            _RemoteTask(self.member, subgoal, turn.number, turn.seed, turn.seconds)
        )
        stay = asyncio.get_running_loop().create_future()
        call = self.peer.ask(
            "place_prover", self.job_id, *ATTEMPT.get(), remote_task, hear=stay.set_result
        )
        try:
            while not (stay.done() or call.result.done()):
                if turn.stop():
                    call.stop()
                await asyncio.wait(
                    [stay, call.result],
                    timeout=_STOP_POLL_SECONDS,
                    return_when=asyncio.FIRST_COMPLETED,
                )
            if stay.done():
                return await self.own.attempt(target, turn, usage)
            return _received(call, target, usage)
        except asyncio.CancelledError:
            if not stay.done():
                call.stop()
                await asyncio.wait(
                    [stay, call.result], timeout=_BILL_SECONDS, return_when=asyncio.FIRST_COMPLETED
                )
                with suppress(Exception):
                    _received(call, target, usage)
            raise
        finally:
            call.cancel()


def _received(call: Call, meter: Metered, usage: Usage) -> Attempt:
    report: _TaskResult = pickle.loads(call.result.result())
    usage.add(report.attempt.usage)
    meter.seconds += report.seconds
    if not report.nodes:
        return report.attempt
    graph = Graph(report.nodes[0][0])
    for state, goals, edges in report.nodes:
        if node := graph.nodes.get(state):
            node.goals = goals
            for step, logp, remembered in edges:
                graph.add(node, step, logp, remembered=remembered)
    return replace(report.attempt, graph=graph)


async def run(
    packed: bytes, team: Team, whole: Target, memo: Memo, stopped: asyncio.Future[None]
) -> bytes:
    """Does another host's task. It is packed so that the driver need not look inside."""
    remote_task: _RemoteTask = pickle.loads(packed)
    meter = Metered(SubgoalTarget(whole, *remote_task.subgoal) if remote_task.subgoal else whole)
    turn = Pass(remote_task.number, remote_task.seed, remote_task.seconds, memo, traced=True)
    search = asyncio.create_task(team.provers[remote_task.member].attempt(meter, turn, meter.usage))
    try:
        either: list[asyncio.Future[object]] = [search, stopped]  # type: ignore[list-item]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    finally:
        search.cancel()
        await asyncio.wait([search])
    if search.cancelled():
        attempt = Attempt(Verdict(Outcome.TIMEOUT, "it was stopped"), seconds=meter.seconds)
    else:
        attempt = search.result()
    nodes = [
        (node.state, node.goals, [(edge.step, edge.logp, edge.remembered) for edge in node.edges])
        for node in (attempt.graph.nodes.values() if attempt.graph else ())
    ]
    bare = replace(attempt, graph=None, usage=meter.usage)
    return pickle.dumps(_TaskResult(bare, nodes, meter.seconds))
