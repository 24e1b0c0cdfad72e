"""The audited proofs that a run has found so far, as the searches' own runs hold them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tacwright.learning.examples import TacticExample
from tacwright.learning.harvest import SearchTree, trees
from tacwright.runs.reader import read_run

KEPT = ("search", "shorten", "resynthesis")
"""The stages whose proofs are learnt. Those of the easy filter are thrown away."""


def trees_in(folders: Iterable[Path], *, shortest: bool = False) -> Iterator[SearchTree]:
    for folder in folders:
        with read_run(folder) as run:
            yield from trees(run, shortest=shortest)


def shortest_proofs(folders: Iterable[Path]) -> dict[str, list[TacticExample]]:
    """Each problem's proof of fewest steps. Of equals, that of the latest prover."""
    proofs: dict[str, list[TacticExample]] = {}
    for tree in trees_in(folders, shortest=True):
        steps = tree.steps()
        if steps and len(steps) <= len(proofs.get(tree.theorem, steps)):
            proofs[tree.theorem] = steps
    return proofs


def steps_of(proofs: dict[str, list[TacticExample]]) -> list[TacticExample]:
    return [step for steps in proofs.values() for step in steps]
