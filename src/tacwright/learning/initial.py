"""The initial data: proofs that people wrote, less those of pool and held-out statements."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

from tacwright.core.problem import Problem
from tacwright.extraction.reader import Extraction
from tacwright.extraction.records import TRAIN, ExtractedTheorem, TacticStep
from tacwright.learning.examples import Comparison, TacticExample
from tacwright.learning.harvest import pairs_along
from tacwright.learning.sets import Statements


def types_in(extractions: Iterable[Extraction]) -> dict[str, str]:
    return {theorem.name: theorem.key for each in extractions for theorem in each.theorems()}


@dataclass(frozen=True)
class InitialData:
    extractions: Sequence[Extraction]
    barred: Statements
    most: int | None
    random: Random

    def theorems(self) -> Iterator[ExtractedTheorem]:
        return (t for t in self._training_split() if t.name in self._names)

    def examples(self) -> Iterator[TacticExample]:
        for step in self._steps():
            if step.replays:
                yield TacticExample(step.theorem, step.state, step.tactic, step.before)

    def comparisons(self) -> Iterator[Comparison]:
        return pairs_along(self._steps())

    @cached_property
    def _names(self) -> frozenset[str]:
        # One that is barred for its words takes with it all others of its type.
        every = (theorem for each in self.extractions for theorem in each.theorems())
        types = {t.key for t in every if Problem(t.name, "", t.statement, t.name) in self.barred}
        # Private theorems can share a name, and steps are known by no more than that.
        names, barred = set[str](), set[str]()
        for theorem in self._training_split():
            (barred if theorem.key in types else names).add(theorem.name)
        allowed = sorted(names - barred)
        return frozenset(self.random.sample(allowed, min(len(allowed), self.most or len(allowed))))

    def _training_split(self) -> Iterator[ExtractedTheorem]:
        return (theorem for each in self.extractions for theorem in each.theorems(TRAIN))

    def _steps(self) -> Iterator[TacticStep]:
        steps = (step for each in self.extractions for step in each.steps(TRAIN))
        return (step for step in steps if step.theorem in self._names)
