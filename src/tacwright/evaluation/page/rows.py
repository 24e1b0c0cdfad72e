"""The table's rows, with as much of each search as a page has room for."""

import base64
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tacwright.core.outcomes import Outcome
from tacwright.evaluation.exports import claim
from tacwright.evaluation.union import problem_key
from tacwright.runs.reader import Run
from tacwright.runs.records import Result, Standing
from tacwright.runs.trace import Trace, TracedNode, pack, unpack

TRACE_BYTES = 24 << 20
"""For all of a page's traces, compressed."""
_LEAST_SHARE = 1500
_ATTEMPTS_LISTED = 32
_HEADER_CHARACTERS = 1200
_DETAIL_CHARACTERS = 1000


class SizeBudget:
    """Each problem gets an equal share of the room that is left."""

    def __init__(self, problems: int) -> None:
        self.left = TRACE_BYTES
        self._problems = problems

    def share(self) -> int:
        self._problems -= 1
        return min(self.left, max(_LEAST_SHARE, self.left // (self._problems + 1)))


def table_rows(run: Run, allowance: SizeBudget) -> Iterator[dict[str, Any]]:
    """A row has no `header` if it is that of the row before."""
    last_header = None
    for standing in run.standings():
        problem, best = run.entry(standing.number).problem, standing.best
        row: dict[str, Any] = {
            "key": problem_key(standing),
            "id": problem.id,
            "split": problem.split,
            "statement": problem.statement,
            "informal": problem.informal,
            "outcome": standing.outcome or "pending",
            "proofs": sum(result.outcome is Outcome.PROVED for result in standing.results),
            "judged": len(standing.judged),
            "made": len(standing.results),
            "seconds": round(sum(result.seconds for result in standing.results), 3),
            "attempts": _attempts(run, standing, allowance),
        }
        if best and best.proof:
            row.update(claim=claim(problem, best.outcome)[1], proof=best.proof, length=best.length)
        if problem.header != last_header:
            last_header = row["header"] = problem.header
            if len(problem.header) > _HEADER_CHARACTERS:
                ending = problem.header[-_HEADER_CHARACTERS // 4 :].partition("\n")[2]
                row["header"] = f"-- … the start of {problem.source or 'the header'}\n{ending}"
        yield row


def _attempts(run: Run, standing: Standing, allowance: SizeBudget) -> list[dict[str, Any]]:
    """The best first. Its trace is cut to fit, and the others' are there if they fit whole."""
    room, best = allowance.share(), standing.best
    listed = []
    for result in sorted(standing.results, key=lambda r: r is not best)[:_ATTEMPTS_LISTED]:
        attempt = _attempt(result)
        if packed := run.packed_trace(standing.number, result.pass_number):
            if len(packed) > room and result is best and room >= _LEAST_SHARE:
                packed, attempt["omitted"] = _shrink(packed, room)
            fits = len(packed) <= (allowance.left if "omitted" in attempt else room)
            attempt["trace"] = base64.b64encode(packed).decode() if fits else None
            room -= len(packed) * fits
            allowance.left -= len(packed) * fits
        listed.append(attempt)
    return listed


def _attempt(result: Result) -> dict[str, Any]:
    return {
        "pass": result.pass_number,
        "outcome": result.outcome,
        "strategy": result.strategy,
        "detail": result.detail[:_DETAIL_CHARACTERS],
        "expansions": result.expansions,
        "seconds": round(result.seconds, 3),
        "tokens": result.prompt_tokens + result.completion_tokens,
    }


def _shrink(packed: bytes, room: int) -> tuple[bytes, int]:
    """With how many tactics and samples were dropped. The proof stays, whatever room it takes."""
    whole = unpack(packed)
    part, fraction = whole, 1.0
    while len(packed) > room and fraction * _size(whole) >= 1:
        fraction *= 0.8 * room / len(packed)
        part = prune(whole, fraction)
        packed = pack(part)
    return packed, _size(whole) - _size(part)


def _size(trace: Trace) -> int:
    return len(trace.samples) + sum(len(node.edges) for node in trace.nodes)


def prune(trace: Trace, fraction: float) -> Trace:
    """Keeps the proof, then the earliest tactics that worked, then the earliest that failed."""
    nodes = trace.nodes
    kept: set[tuple[int, int]] = set()
    todo = [0] if nodes else []
    while todo:
        if (best := nodes[index := todo.pop()].best) is not None and (index, best) not in kept:
            kept.add((index, best))
            todo += nodes[index].edges[best].children
    ranked = sorted(
        (edge.failure is not None, index, place)
        for index, node in enumerate(nodes)
        for place, edge in enumerate(node.edges)
    )
    kept.update((index, place) for _, index, place in ranked[: int(len(ranked) * fraction)])

    def cut(index: int, node: TracedNode) -> TracedNode:
        places = [place for place in range(len(node.edges)) if (index, place) in kept]
        return replace(
            node,
            goals=node.goals if places or not index else (),
            edges=tuple(node.edges[place] for place in places),
            best=places.index(node.best) if node.best in places else None,
        )

    return replace(
        trace,
        nodes=tuple(cut(index, node) for index, node in enumerate(nodes)),
        samples=trace.samples[-max(1, int(len(trace.samples) * fraction)) :],
    )
