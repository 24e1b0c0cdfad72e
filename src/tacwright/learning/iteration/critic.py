"""InternLM2.5-StepProver's critic (arXiv 2410.15700): its training, its test and its ranking."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from tacwright.datasets.tables import write_rows
from tacwright.evaluation.estimates import wilson
from tacwright.learning.examples import Comparison
from tacwright.learning.harvest import NO_GOALS, cleaned
from tacwright.learning.iteration.corpus import KEPT, trees_in
from tacwright.learning.iteration.rules import accuracy, most_promising
from tacwright.learning.loop import Loop
from tacwright.learning.recipe import CriticConfig
from tacwright.learning.settings import Scratch
from tacwright.learning.training import state_values
from tacwright.models.formats import state_text
from tacwright.runs.reader import read_run
from tacwright.runs.records import Figures


def accuracy_figures(margins: Sequence[float]) -> Figures:
    """The share of pairs in the right order, with its interval. A margin is better less worse."""
    rate = asdict(wilson(accuracy(margins), len(margins)))
    rate["pairs"] = rate.pop("problems")
    return rate


@dataclass(frozen=True, slots=True)
class CriticStages:
    loop: Loop
    table: CriticConfig

    async def train(self, round: int) -> None:
        """On the trees of all rounds so far. At the start, the initial data is taken whole."""
        loop, table = self.loop, self.table

        async def gather() -> Figures:
            random = loop.journal.random(round, "pairs")
            found = [
                p for tree in trees_in(loop.journal.folders(*KEPT)) for p in tree.comparisons()
            ]
            pairs = cleaned(found, table.no_goals, random)
            if share := table.train.initial if round else 1.0:
                written = cleaned(loop.initial.comparisons(), table.no_goals, random)
                most = min(len(written), table.pairs or len(written))
                pairs = cleaned([*pairs, *random.sample(written, int(share * most))], 1.0, random)
            write_rows(loop.data(round, "critic"), Comparison, pairs)
            return {"pairs": len(pairs), "siblings": sum(p.kind == "sibling" for p in pairs)}

        await loop.journal.stage(round, "pairs", gather)
        base = self._origin(round)
        trained = await loop.train(round, "critic", "critic", base, table.train, table.format)
        loop.critic = trained or loop.critic

    def _origin(self, round: int) -> str | Scratch:
        loop, start_from = self.loop, self.table.train.start_from
        start = loop.checkpoints.rounds[0] if round else None
        earlier = {"current": loop.critic, "start": start.critic if start else None}
        if known := earlier.get(start_from):
            return known
        if self.table.model:
            return loop.locate(self.table.model)
        return start.model if start else loop.model

    async def study(self, folder: Path) -> Figures:
        """Its accuracy on the pairs of held-out trees, which are cleaned as those in training."""
        found = [pair for tree in trees_in([folder]) for pair in tree.comparisons()]
        pairs = cleaned(found, self.table.no_goals, self.loop.journal.random(0, "held-out pairs"))
        values = await self._values([state for p in pairs for state in (p.better, p.worse)])
        pairs = [pair for pair in pairs if pair.better in values and pair.worse in values]
        kinds = {
            "all": pairs,
            "path": [p for p in pairs if p.kind == "path" and p.better != NO_GOALS],
            "sibling": [p for p in pairs if p.kind == "sibling" and p.better != NO_GOALS],
            "no_goals": [p for p in pairs if p.better == NO_GOALS],
        }
        rates = {
            kind: accuracy_figures([values[p.better] - values[p.worse] for p in some])
            for kind, some in kinds.items()
            if some
        }
        return {"critic_accuracy": rates}

    async def choose(self, open_problems: Sequence[int]) -> list[int]:
        """Those that have never been searched, and then the top share of the others."""
        loop, roots = self.loop, dict[str, str]()
        ids = {standing.number: standing.id for standing in loop.pool.standings()}
        wanted = {ids[number] for number in open_problems}
        for folder in loop.journal.folders("search"):
            with read_run(folder) as run:
                for standing in run.standings():
                    if standing.id in wanted and standing.id not in roots and standing.judged:
                        nodes = run.trace(standing.number, standing.judged[0].pass_number).nodes
                        roots[standing.id] = state_text(nodes[0].goals) if nodes else ""
        values = await self._values([root for root in roots.values() if root not in ("", NO_GOALS)])
        ranked = {n: values.get(roots[ids[n]], -math.inf) for n in open_problems if ids[n] in roots}
        fresh = [number for number in open_problems if number not in ranked]
        return fresh + most_promising(ranked, self.table.top)

    async def _values(self, states: Sequence[str]) -> dict[str, float]:
        """A state that is too long for the critic has none."""
        distinct = list(dict.fromkeys(states))
        if not (distinct and self.loop.critic):
            return {}
        values = await state_values(self.loop.critic, distinct)
        return {s: value for s, value in zip(distinct, values, strict=True) if value is not None}

    def is_bootstrapping(self, round: int) -> bool:
        """Whether, before `round`, it has yet to beat best-first search on validation."""
        for earlier in range(round):
            figures = self.loop.journal.figures(earlier, "validation")
            rows = figures.get("pass_at_k_by_strategy") or {}
            first = {name: each[0]["rate"] for name, each in rows.items() if each}
            if first.get("critic", 0.0) > first.get("best-first", 1.0):
                return False
        return round <= self.table.bootstrap
