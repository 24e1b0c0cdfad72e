"""Gathers the rows that `fit.py` fits the built-in policy's ranking on. It resumes."""

import argparse
import asyncio
import json
import sys
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from tacwright.builtin.borrowed import ProofReuse, names_in
from tacwright.builtin.features import lemma_features, tactic_features, use_features
from tacwright.builtin.policy import PRECEDENTS, RETRIEVED, BuiltinPolicy
from tacwright.builtin.ranking import Ranking, read_ranking
from tacwright.core.errors import LeanFailure
from tacwright.core.problem import Problem
from tacwright.core.settings import Settings
from tacwright.core.states import Candidate, Session, State, Step, TacticBudget
from tacwright.core.target import Unworkable
from tacwright.core.usage import Usage
from tacwright.datasets.problems import read_problems
from tacwright.evaluation.library import library_problems
from tacwright.extraction import records
from tacwright.extraction.reader import open_extraction
from tacwright.lean.locate import Locator
from tacwright.lean.pool import Pool
from tacwright.lean.session import LeanSession
from tacwright.lean.targets import ProblemTarget, proof_text
from tacwright.search.best_first import SearchSettings, best_first

Row = dict[str, Any]
Study = Callable[[Problem, ProblemTarget, LeanSession], Awaitable[Row]]

STEPS_EACH = 4
BUDGET = TacticBudget(200_000, 30)


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Citations:
    """At the states of authors' proofs: which of the retrieved lemmas does the rest cite?"""

    def __init__(self, folder: Path) -> None:
        self.steps: defaultdict[str, list[records.TacticStep]] = defaultdict(list)
        for step in open_extraction(folder).steps():
            self.steps[step.theorem].append(step)

    async def __call__(self, problem: Problem, _: ProblemTarget, session: LeanSession) -> Row:
        root, steps, rows = session.root, self.steps[problem.id], []
        reuse = ProofReuse(await session.precedents(root, PRECEDENTS), await session.describe(root))
        states = {(await session.goals(root))[0]: root}
        for step in steps[:STEPS_EACH]:
            if (state := states.get(step.state.partition("\n\n")[0])) is None:
                continue
            rest = "\n".join(later.tactic for later in steps if _follows(later, step, steps))
            cited = names_in(rest)
            for lemma in await session.retrieve(state, RETRIEVED):
                name = lemma.name.rpartition(".")[2]
                backward = any(name in names_in(part.split(",")[0]) for part in rest.split("←")[1:])
                uses = [
                    (use_features(use), name in cited and backward == (use.kind == "rewrite_back"))
                    for use in lemma.uses
                ]
                rows.append((lemma_features(lemma, reuse.cited), name in cited, uses))
            for left in (await session.run(state, step.tactic, BUDGET, apart=True)).states:
                states[(await session.goals(left))[0]] = left
        return {"lemmas": rows}


def _follows(
    step: records.TacticStep, start: records.TacticStep, steps: list[records.TacticStep]
) -> bool:
    while step.index > start.index and step.parent >= 0:
        step = steps[step.parent]
    return step is start


class Recorder:
    """The policy and the session of one search, timed by Lean's CPU so that load does not count."""

    def __init__(self, session: LeanSession, policy: BuiltinPolicy) -> None:
        self._session, self._policy = session, policy
        self.proposed: dict[tuple[State, str, int | None], tuple[list[str], float]] = {}
        self.tried: dict[int, tuple[list[str], float, float]] = {}
        """By the `id` of a step: its features, its rule's cost and its seconds."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)

    def clock(self) -> float:
        return self._session.worker.cpu_seconds

    async def propose(
        self, session: Session, state: State, random: Random, usage: Usage
    ) -> AsyncGenerator[Candidate, None]:
        async with aclosing(self._policy.suggestions(self._session, state, random)) as suggestions:
            async for context, suggestion, found in suggestions:
                key = state, found.tactic, found.heartbeats
                self.proposed.setdefault(key, (tactic_features(context, suggestion), -found.logp))
                yield found

    async def run(self, state: State, tactic: str, budget: TacticBudget, *, apart: bool) -> Step:
        started, patient = self.clock(), replace(budget, seconds=2 * budget.seconds)
        step = await self._session.run(state, tactic, patient, apart=apart)
        features, cost = self.proposed[state, tactic, budget.heartbeats]
        self.tried[id(step)] = features, cost, round(self.clock() - started, 2)
        return step


async def search(
    policy: BuiltinPolicy, seconds: float, _: Problem, target: ProblemTarget, session: LeanSession
) -> Row:
    """Which tactics led to a proof of their state, and how long did each take?"""
    await session.retrieve(session.root, 1)  # Builds the index, which is not the search's work.
    recorder = Recorder(session, policy)
    settings = SearchSettings(seconds, lazy=True, apart=True, tactic=BUDGET)
    audit = partial(target.audit, session)
    attempt = await best_first(recorder, recorder, audit, settings, random=Random(0))
    edges = [edge for edge in attempt.graph.edges if id(edge.step) in recorder.tried]
    return {
        "proof": attempt.proof and proof_text(attempt.proof),
        "seconds": round(attempt.seconds, 2),
        "tactics": [(*recorder.tried[id(edge.step)], edge is edge.parent.best) for edge in edges],
    }


async def problems_of(
    source: str, options: argparse.Namespace, pool: Pool, locator: Locator
) -> AsyncIterator[Problem]:
    """A seeded sample of a module's theorems, or of a dataset's `valid` split."""
    if Path(source).is_file():
        read = read_problems(Path(source))
        found = [one for one in read if isinstance(one, Problem) and one.split == "valid"]
    else:
        found = [problem async for problem in library_problems([source], pool, locator)]
    for index in sorted(Random(0).sample(range(len(found)), min(options.each, len(found)))):
        yield found[index]


async def collect(options: argparse.Namespace, study: Study) -> None:
    locator = Locator(Settings(project=options.project), tell)
    options.out.mkdir(parents=True, exist_ok=True)
    for source in options.sources:
        if (path := options.out / f"{Path(source).name}.json").exists():
            continue
        rows = []
        async with Pool(1) as pool:
            async for problem in problems_of(source, options, pool, locator):
                target = ProblemTarget(pool, locator.context(problem.source), problem)
                with suppress(LeanFailure, Unworkable):
                    async with target.open() as session:
                        rows.append({"id": problem.id, **await study(problem, target, session)})
                target.close()
            seconds = sum(worker.cpu_seconds for worker in pool.workers)
        draft = path.with_suffix(".part")
        draft.write_text(json.dumps(rows), "utf-8")
        draft.replace(path)
        tell(f"{source}: {len(rows)} theorems in {seconds:.0f} CPU-seconds")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", help="modules, or files of a dataset")
    parser.add_argument("--out", type=Path, required=True, help="gets a file for each source")
    parser.add_argument("--project", type=Path)
    parser.add_argument("--each", type=int, default=30, help="theorems of each source")
    parser.add_argument("--steps", type=Path, help="an extraction of the modules; else it searches")
    parser.add_argument("--seconds", type=float, default=2.0, help="of CPU, for each search")
    parser.add_argument("--weights", type=Path, help="for the searches; without it, the shipped")
    parser.add_argument("--borrow", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    ranking: Ranking | None = options.weights and read_ranking(options.weights)
    policy = BuiltinPolicy(borrow=options.borrow, ranking=ranking)
    study = Citations(options.steps) if options.steps else partial(search, policy, options.seconds)
    asyncio.run(collect(options, study))


if __name__ == "__main__":
    main()
