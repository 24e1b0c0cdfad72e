"""Expert iteration whose model is the built-in policy. A checkpoint is a file of weights."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby, islice
from pathlib import Path

from tacwright.builtin import RULES, BuiltinPolicy
from tacwright.builtin.learnt import statement_digest
from tacwright.builtin.ranking import Ranking
from tacwright.builtin.weights import Weights, read_weights
from tacwright.core.errors import InputError, LeanFailure
from tacwright.core.problem import Problem
from tacwright.core.settings import StudiedSettings
from tacwright.core.tasks import each
from tacwright.datasets.tables import read_rows, write_rows
from tacwright.extraction.records import TacticStep
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool
from tacwright.learning.examples import Comparison
from tacwright.learning.harvest import cleaned, pairs_along
from tacwright.learning.iteration.corpus import KEPT, trees_in
from tacwright.learning.iteration.critic import accuracy_figures
from tacwright.learning.iteration.method import ExpertIteration
from tacwright.learning.iteration.recipe import Conjectures, PerplexityFilter
from tacwright.learning.iteration.rules import band, histogram
from tacwright.learning.loop import weights_file
from tacwright.learning.project import critic
from tacwright.learning.project.conjectures import conjectures, is_barely_provable
from tacwright.learning.project.examples import Ranked, tactics_tried, traces_in
from tacwright.learning.project.ranking import HEADS, fit_ranking, surprises
from tacwright.learning.project.study import KnownProof, Lessons, by_file, study, study_authors
from tacwright.learning.recipe import CriticConfig, FinetuneConfig
from tacwright.learning.sets import open_set, problems_of
from tacwright.learning.settings import Training
from tacwright.models.formats import state_text
from tacwright.runs.records import Figures
from tacwright.runs.trace import Trace


class ProjectIteration(ExpertIteration):
    """It has the rounds, searches and resets of its base, and trains trees in place of a model."""

    async def train_start(self) -> None:
        await self._journal.stage(0, "authors", self._study_authors)
        if training := self._recipe.start.train:
            await self._journal.stage(0, "selection", partial(self._select, 0, 0, None, ""))
            await self._fit(0, Weights(), training)

    async def train_policy(
        self,
        number: int,
        since: int,
        tails: PerplexityFilter | None,
        judge: str,
        finetune: FinetuneConfig,
    ) -> None:
        loop, journal = self._loop, self._journal
        if table := self._recipe.conjectures:
            await journal.stage(number, "trial", partial(self._try_conjectures, number, table))
        await journal.stage(number, "found", partial(self._study_found, number))
        await journal.stage(number, "selection", partial(self._select, number, since, tails, judge))
        is_anew = finetune.start_from == "base"
        start = Weights() if is_anew else self._weights(str(loop.origin(finetune)))
        await self._fit(number, start, finetune)

    async def train_critic(self, number: int) -> None:
        """The checkpoint that it writes has the ranking too."""
        loop, table = self._loop, self._recipe.critic
        if table and number:
            await self._journal.stage(number, "pairs", partial(self._pair, number, table))
            await self._journal.stage(number, "critic", partial(self._fit_critic, number, table))
            loop.model = str(self._journal.path(number, "critic"))

    async def study(self, folder: Path) -> Figures:
        """The critic's accuracy on the pairs of held-out trees."""
        trees, found = self._weights(self._loop.model).critic, trees_in([folder])
        pairs = [pair for tree in found for pair in tree.comparisons()] if trees else []
        if not (pairs := cleaned(pairs, 0.0, self._journal.random(0, "held-out pairs"))):
            return {}
        better = critic.values_of([pair.better for pair in pairs], trees)
        worse = critic.values_of([pair.worse for pair in pairs], trees)
        margins = [one - other for one, other in zip(better, worse, strict=True)]
        return {"critic_accuracy": {"all": accuracy_figures(margins)}}

    @cached_property
    def _problems(self) -> dict[str, Problem]:
        return {problem.id: problem for problem in problems_of(self._loop.pool)}

    def _weights(self, model: str) -> Weights:
        return read_weights(weights_file(model))

    async def _study_authors(self) -> Figures:
        groups = list(by_file(list(self._problems.values())))
        lessons = await self._study(0, "authors", groups, study_authors)
        steps = [step for one in lessons for step in one.steps]
        write_rows(self._loop.data(0, "steps"), TacticStep, steps)
        return {"theorems": sum(one.theorems for one in lessons), "steps": len(steps)}

    async def _study_found(self, number: int) -> Figures:
        """A search's own trace tells of its tactics, but not of the lemmas that it passed over."""
        proofs = {
            tree.theorem: KnownProof(self._problems[tree.theorem], tree.steps(), None, text)
            for tree in trees_in(self._folders(number, *KEPT), shortest=True)
            if (text := _dedented(tree.result.proof)) and _cites_lemmas(tree.trace)
        }
        groups = list(by_file([proof.problem for proof in proofs.values()]))

        def work(_: Path, problems: Sequence[Problem], *rest: object) -> Awaitable[Lessons]:
            return study([proofs[problem.id] for problem in problems], *rest)  # type: ignore[arg-type]

        lessons = await self._study(number, "found", groups, work)
        return {"theorems": sum(one.theorems for one in lessons)}

    async def _study(
        self,
        number: int,
        stage: str,
        groups: list[tuple[Path, list[Problem]]],
        work: Callable[
            [Path, Sequence[Problem], BuiltinPolicy, float, Pool, Context], Awaitable[Lessons]
        ],
    ) -> list[Lessons]:
        """On this machine, a file at a time on each worker, for as long as the timetable allows."""
        loop, runtime = self._loop, self._loop.executor.runtime
        deadline = time.monotonic() + loop.timetable.allowance(number, stage)
        ranking = Ranking(self._weights(loop.model))
        without = ["testing", *self._recipe.search.without]
        policy = BuiltinPolicy(ranking=ranking, without=without, studied=True)

        async def one_file(group: tuple[Path, list[Problem]]) -> Lessons:
            try:
                if time.monotonic() < deadline:
                    context = await runtime.context(group[0])
                    return await work(*group, policy, deadline, runtime.pool, context)
            except (InputError, LeanFailure) as error:
                loop.notify(f"{group[0]}: its proofs are not learnt from: {error}")
            return Lessons()

        lessons = await each(groups, one_file, runtime.pool.jobs)
        write_rows(loop.data(number, stage), Ranked, (r for one in lessons for r in one.ranked))
        return lessons

    async def _try_conjectures(self, number: int, table: Conjectures) -> Figures:
        loop = self._loop
        if not (posed := list({one.id: one for one in self._posed(number, table)}.values())):
            return {"problems": 0, "proved": 0}
        search = table.search or self._recipe.search
        values = await loop.search_settings(search, loop.seed(number), stop_early=True)
        figures = await loop.search(number, "trial", posed, StudiedSettings(**values))
        traces = traces_in([self._journal.path(number, "trial")])
        kept = sum(is_barely_provable(trace, table.least_tactics) for *_, trace in traces)
        return {**figures, "barely_provable": kept}

    def _posed(self, number: int, table: Conjectures) -> Iterator[Problem]:
        steps = read_rows(self._loop.data(0, "steps"), TacticStep)
        written = {name: list(own) for name, own in groupby(steps, lambda step: step.theorem)}
        for name, proved, _, trace in traces_in(self._folders(number, "search")):
            if not proved:
                near = conjectures(self._problems[name], written.get(name, ()), trace)
                yield from islice((c for c in near if c not in self._loop.held_out), table.each)

    async def _select(
        self, number: int, since: int, tails: PerplexityFilter | None, judge: str
    ) -> Figures:
        loop, random = self._loop, self._journal.random(number, "selection")
        rounds, table = range(since, number + 1), self._recipe.conjectures
        searches = traces_in(folder for n in rounds for folder in self._folders(n, *KEPT))
        rows = [row for name, *_, trace in searches for row in tactics_tried(name, trace, random)]
        for name, *_, trace in traces_in(f for n in rounds for f in self._folders(n, "trial")):
            if table and is_barely_provable(trace, table.least_tactics):
                rows += tactics_tried(name, trace, random)
        figures: Figures = {"tactics": len(rows)}
        if tails and (losses := surprises(rows, self._weights(judge))):
            states, values = list(losses), list(losses.values())
            kept = band(values, tails.low, tails.high)
            dropped = set(states) - {states[place] for place in kept}
            rows = [row for row in rows if (row.theorem, row.state) not in dropped]
            figures |= {"steps": len(states), "kept": len(kept)}
            figures |= {"perplexity": histogram(values, kept)} if kept else {}
        # In the first round nothing has been learnt from the authors yet, whatever counts as new.
        files = [loop.data(0, "authors")] * (since <= 1) + [loop.data(n, "found") for n in rounds]
        rows += [row for file in files if file.is_file() for row in read_rows(file, Ranked)]
        return {**figures, "examples": write_rows(loop.data(number, "policy"), Ranked, rows)}

    async def _fit(self, number: int, start: Weights, training: Training) -> None:
        loop = self._loop

        async def work() -> Figures:
            examples = list(read_rows(loop.data(number, "policy"), Ranked))
            fitted = await asyncio.to_thread(fit_ranking, examples, start, training)
            self._save(number, "policy", fitted.model_copy(update={"trained_on": self._seen()}))
            added = sum(len(getattr(fitted, h)) - len(getattr(start, h)) for h in HEADS)
            return {"examples": len(examples), "trees": added}

        await self._journal.stage(number, "policy", work)
        loop.model = str(self._journal.path(number, "policy"))

    async def _pair(self, number: int, table: CriticConfig) -> Figures:
        loop, random = self._loop, self._journal.random(number, "pairs")
        found = [p for tree in trees_in(self._journal.folders(*KEPT)) for p in tree.comparisons()]
        written = list(pairs_along(read_rows(loop.data(0, "steps"), TacticStep)))
        written = random.sample(written, min(len(written), table.pairs or len(written)))
        outcomes = critic.outcome_pairs(self._searched(), random)
        pairs = cleaned([*found, *written, *outcomes], table.no_goals, random)
        write_rows(loop.data(number, "critic"), Comparison, pairs)
        return {"pairs": len(pairs), "siblings": sum(p.kind == "sibling" for p in pairs)}

    async def _fit_critic(self, number: int, table: CriticConfig) -> Figures:
        pairs = list(read_rows(self._loop.data(number, "critic"), Comparison))
        trees = await asyncio.to_thread(critic.fit_critic, pairs, table.train)
        searches = self._searched() if trees else []
        patience = await asyncio.to_thread(critic.fit_patience, searches, pairs, trees, table.train)
        weights = self._weights(self._loop.model)
        self._save(
            number, "critic", weights.model_copy(update={"critic": trees, "patience": patience})
        )
        return {
            "examples": len(pairs),
            "trees": len(trees),
            "gives_up": patience and patience.share,
        }

    def _searched(self) -> list[critic.Searched]:
        limit, traces = self._recipe.search.timeout, traces_in(self._journal.folders("search"))
        return [
            critic.Searched(name, proved, seconds / limit, state_text(trace.nodes[0].goals))
            for name, proved, seconds, trace in traces
        ]

    def _seen(self) -> tuple[str, ...]:
        problems = list(self._problems.values())
        if self._recipe.validation:
            with open_set(self._loop.folder, "validation") as run:
                problems += problems_of(run)
        return tuple(sorted(set(map(statement_digest, problems))))

    def _save(self, number: int, stage: str, weights: Weights) -> None:
        """A stage that is cut off runs again, so nothing reads a file that is half written."""
        file = weights_file(str(self._journal.path(number, stage)))
        assert file
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(weights.text(), "utf-8")


def _dedented(proof: str | None) -> str:
    return "\n".join(line[2:] for line in (proof or "").split("\n")[1:])


def _cites_lemmas(trace: Trace) -> bool:
    used = (RULES[name] for name, own in trace.rules.items() if own.steps and name in RULES)
    return any(rule.needs != "goal" for rule in used)
