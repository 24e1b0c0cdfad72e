"""All that an attempt tried, as plain records: its search graph and its whole proofs."""

import json
import zlib
from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter

from tacwright.core.outcomes import Outcome
from tacwright.core.plans import Planning
from tacwright.core.states import Failure
from tacwright.core.usage import RuleUsage
from tacwright.search.attempt import Attempt, Sample
from tacwright.search.graph import Edge, Graph, Node

_LEAST_LOGP = -1e9
"""JSON has no infinity."""


@dataclass(frozen=True, slots=True)
class TracedEdge:
    tactic: str
    logp: float
    seconds: float
    children: tuple[int, ...] = ()
    """Indices of nodes, all of which must be proved."""
    failure: Failure | None = None
    message: str = ""
    remembered: bool = False
    rule: str = ""
    features: dict[str, float] | None = None
    """What the built-in policy ranked it by, if the search was made for that to learn from."""


@dataclass(frozen=True, slots=True)
class TracedNode:
    goals: tuple[str, ...] = ()
    """As printed; empty if it was never expanded, and does not lie beside a proof."""
    goal_count: int = 1
    edges: tuple[TracedEdge, ...] = ()
    best: int | None = None
    """If it is proved, the index of the edge that starts its shortest proof."""
    failed: bool = False


@dataclass(frozen=True, slots=True)
class TracedSample:
    proof: str
    outcome: Outcome
    seconds: float
    detail: str = ""
    count: int = 1
    lemmas: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Trace:
    """A field that is added later needs a default, so that older runs stay readable."""

    nodes: tuple[TracedNode, ...] = ()
    """The root first. Equal states share a node, so there may be cycles."""
    samples: tuple[TracedSample, ...] = ()
    planning: Planning | None = None
    name: str = ""
    """The declaration's, as the policy was shown it."""
    lemmas: tuple[str, ...] = ()
    """Of its proof, if they were read."""
    rules: dict[str, RuleUsage] = field(default_factory=dict)
    """Over all of the attempt's searches, also those of a plan's subgoals."""
    counterexample: tuple[tuple[str, str], ...] | None = None


_TRACE = TypeAdapter(Trace)


def trace_of(attempt: Attempt) -> Trace:
    samples = tuple(map(_sample, attempt.samples))
    nodes = _nodes(attempt.graph) if attempt.graph else ()
    rules = {
        name: replace(used, seconds=round(used.seconds, 4))
        for name, used in attempt.usage.rules.items()
    }
    lemmas, values = attempt.verdict.lemmas, attempt.verdict.counterexample
    return Trace(nodes, samples, attempt.planning, attempt.name, lemmas, rules, values)


def _sample(sample: Sample) -> TracedSample:
    verdict = sample.verdict
    seconds = round(verdict.seconds, 4)
    return TracedSample(
        sample.proof, verdict.outcome, seconds, verdict.detail, sample.count, verdict.lemmas
    )


def _nodes(graph: Graph) -> tuple[TracedNode, ...]:
    index = {node: number for number, node in enumerate(graph.nodes.values())}
    return tuple(
        TracedNode(
            node.goals,
            node.state.goal_count,
            tuple(_edge(edge, index) for edge in node.edges),
            node.edges.index(node.best) if node.best else None,
            node.failed,
        )
        for node in index
    )


def _edge(edge: Edge, index: dict[Node, int]) -> TracedEdge:
    step = edge.step
    return TracedEdge(
        step.tactic,
        round(max(_LEAST_LOGP, edge.logp), 5),
        round(step.seconds, 4),
        tuple(index[child] for child in edge.children),
        step.failure,
        step.message,
        edge.remembered,
        edge.rule,
        {name: round(value, 3) for name, value in edge.features.items() if value}
        if edge.features
        else None,
    )


def pack(trace: Trace) -> bytes:
    """JSON without the fields that are at their defaults, compressed with zlib."""
    fields = _TRACE.dump_python(trace, exclude_defaults=True)
    text = json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
    return zlib.compress(text.encode(errors="replace"))


def unpack(packed: bytes) -> Trace:
    return _TRACE.validate_json(zlib.decompress(packed))


def rules_of(trace: Trace | bytes) -> dict[str, RuleUsage]:
    """A packed trace is read only if it has any, which a model's search has not."""
    if isinstance(trace, Trace):
        return trace.rules
    text = zlib.decompress(trace)
    return _TRACE.validate_json(text).rules if b'"rules":{' in text else {}
