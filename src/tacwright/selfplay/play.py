"""What the stages of a self-play run share: its language, its library, its files and its budget."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from tacwright.core.problem import Problem
from tacwright.core.settings import TallySettings
from tacwright.core.tasks import each
from tacwright.datasets.tables import read_rows, write_rows
from tacwright.extraction.records import TRAIN, ExtractedTheorem
from tacwright.learning.loop import Loop
from tacwright.learning.recipe import Search
from tacwright.learning.sets import HELD_OUT, open_set, problems_of
from tacwright.models.formats import TACTIC_FORMATS, TacticFormat
from tacwright.runs.records import Figures
from tacwright.selfplay.language import Language
from tacwright.selfplay.recipe import SelfPlayRecipe
from tacwright.selfplay.records import Solution
from tacwright.selfplay.rules import affordable, is_library_lemma, rate_counts
from tacwright.selfplay.tally import PassRate, tallies

T = TypeVar("T")

BINS = 16
GENERATING = ("search", "conjecture", "trial")
"""The stages that spend tokens. Each says on how many `problems`, and whether it was `cut`."""


@dataclass(frozen=True, slots=True)
class _Key:
    theorem: str
    key: str


@dataclass
class SelfPlayContext:
    recipe: SelfPlayRecipe
    loop: Loop
    language: Language

    def file(self, round: int, stage: str) -> Path:
        return self.loop.data(round, stage)

    def rows(self, round: int, stage: str, kind: type[T]) -> Iterator[T]:
        """Those that the stage wrote; none if it has not ended."""
        if self.loop.journal.figures(round, stage):
            yield from read_rows(self.file(round, stage), kind)

    def problem(self, place: int) -> Problem:
        return self.loop.pool.entry(place).problem

    def proved_by(self, proof: Solution) -> Problem:
        """A pool problem, or a conjecture in its seed's header, exactly as it was checked."""
        seed, name = self.problem(proof.place), proof.theorem
        if seed.id == name:
            return seed
        return Problem(name, seed.header, proof.statement, name, source=seed.source)

    @property
    def steps(self) -> TacticFormat | None:
        """Set if the model proposes tactics."""
        return TACTIC_FORMATS[self.recipe.format] if self.recipe.role == "policy" else None

    async def prove(
        self,
        round: int,
        stage: str,
        search: Search,
        problems: Iterable[Problem],
        places: Mapping[str, int],
    ) -> tuple[Figures, list[PassRate]]:
        """The work of a stage that samples proofs. `places` has the problems' ids."""
        loop, found = self.loop, list[PassRate]()
        figures: Figures = {"problems": 0, "proved": 0, "tokens": 0}
        if places:
            values = await loop.search_settings(search, loop.seed(round))
            seconds = self.recipe.search.proof_timeout or self.language.proof_seconds
            settings = TallySettings(**values, proof_timeout=seconds)
            figures = await loop.search(round, stage, problems, settings)
            found = list(tallies(loop.journal.path(round, stage), self.steps))
        proofs = (replace(p, place=places[p.theorem]) for tally in found for p in tally.proofs)
        figures["proofs"] = write_rows(self.file(round, stage), Solution, proofs)
        figures["rates"] = rate_counts((tally.rate for tally in found), BINS)
        return figures, found

    def spent(self, round: int) -> int:
        """The tokens that were generated in that round."""
        return sum(self.loop.journal.figures(round, name).get("tokens", 0) for name in GENERATING)

    def left(self, round: int) -> float:
        """Of the budget, after the ended stages of the rounds up to that one."""
        return (self.recipe.tokens or math.inf) - sum(map(self.spent, range(round + 1)))

    def afford(self, round: int, stage: str, wanted: int) -> int:
        """How many problems the stage may take, going by what one cost it the last time."""
        earlier = (self.loop.journal.figures(n, stage) for n in reversed(range(1, round)))
        cost = next((f["tokens"] / f["problems"] for f in earlier if f.get("problems")), None)
        return affordable(wanted, self.left(round), cost)

    async def study_held_out(self) -> Figures:
        """The work of the stage "held-out", which digests those statements as they elaborate."""

        async def digest(problem: Problem) -> list[_Key]:
            types = self.loop.held_out.types
            keys = [types[problem.id]] if problem.id in types else await self.language.keys(problem)
            return [_Key(problem.id, key) for key in keys or [""]]

        rows: list[list[_Key]] = []
        for name in HELD_OUT:
            if getattr(self.recipe, name):
                with open_set(self.loop.folder, name) as run:
                    rows += await each(problems_of(run), digest, self.loop.executor.jobs)
        write_rows(self.file(0, "held-out"), _Key, (key for keys in rows for key in keys))
        return {"statements": len(rows)}

    def is_held_out(self, problem: Problem, key: str = "") -> bool:
        marks = self._held_out_marks
        return problem in self.loop.held_out or problem.id in marks or key in marks

    def is_fit_lemma(self, name: str) -> bool:
        """Whether the conjecturer may be shown its statement."""
        if name not in self._fitness:
            known = self.library.get(name)
            problem = Problem(name, "", known.statement if known else "", name)
            is_barred = self.is_held_out(problem, known.key if known else "")
            self._fitness[name] = is_library_lemma(name) and not is_barred
        return self._fitness[name]

    @cached_property
    def library(self) -> dict[str, ExtractedTheorem]:
        """The extracted theorems, without their proofs."""
        theorems = (t for extraction in self.loop.extractions for t in extraction.theorems(TRAIN))
        return {t.name: replace(t, proof="", goal="", context="", lemmas=()) for t in theorems}

    @cached_property
    def _fitness(self) -> dict[str, bool]:
        return {}

    @cached_property
    def _held_out_marks(self) -> set[str]:
        rows = read_rows(self.file(0, "held-out"), _Key)
        return {mark for row in rows for mark in (row.theorem, row.key) if mark}
