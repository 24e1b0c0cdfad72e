"""Pass rates and proofs, from attempts in which every sample was checked."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tacwright.core.outcomes import FAILURES, Outcome
from tacwright.learning.harvest import SearchTree
from tacwright.models.formats import TacticFormat
from tacwright.runs.reader import read_run
from tacwright.runs.records import Result
from tacwright.runs.trace import Trace
from tacwright.selfplay.records import Solution
from tacwright.selfplay.rules import distinct


@dataclass(frozen=True, slots=True)
class PassRate:
    theorem: str
    rate: float
    proofs: list[Solution]
    """Each once. Their places are not set."""


def tallies(folder: Path, steps: TacticFormat | None) -> Iterator[PassRate]:
    with read_run(folder) as run:
        for standing in run.standings():
            attempts = [(r, run.trace(standing.number, r.pass_number)) for r in standing.results]
            yield tally(standing.id, standing.statement, attempts, steps)


def tally(
    theorem: str,
    statement: str,
    attempts: Iterable[tuple[Result, Trace]],
    steps: TacticFormat | None = None,
) -> PassRate:
    """Repeats count, and what the machinery failed on does not. A search's pass is one sample."""
    blank, found, correct, drawn = Solution(theorem, 0, statement, "", 0.0), [], 0, 0
    for result, trace in attempts:
        judged = sum(sample.count for sample in trace.samples if sample.outcome not in FAILURES)
        drawn += judged or int(result.outcome not in FAILURES)
        # The samples that passed in a disproof are proofs of the negation.
        if result.outcome is not Outcome.PROVED:
            continue
        passed = [sample for sample in trace.samples if sample.outcome is Outcome.PROVED]
        correct += sum(sample.count for sample in passed) or 1
        found += [
            replace(blank, proof=sample.proof, seconds=sample.seconds, lemmas=sample.lemmas)
            for sample in passed
        ] or [_searched(blank, SearchTree(theorem, result, trace), steps)]
    rate = correct / max(drawn, 1)
    proofs = [replace(proof, rate=rate) for proof in distinct(found, lambda proof: proof.proof)]
    return PassRate(theorem, rate, proofs)


def _searched(blank: Solution, tree: SearchTree, format: TacticFormat | None) -> Solution:
    taken = (node.edges[node.best] for node in tree.trace.nodes if node.best is not None)
    solution = replace(
        blank,
        proof=textwrap.dedent(tree.result.proof or "").strip("\n"),
        seconds=sum(edge.seconds for edge in taken),
        lemmas=tree.trace.lemmas,
    )
    if format is None:
        return solution
    steps = tree.steps()
    prompts = (format.prompt([s.state], s.name or s.theorem, s.before) for s in steps)
    tactics = tuple(format.target(step.tactic) for step in steps)
    return replace(solution, prompts=tuple(map(str, prompts)), tactics=tactics)
