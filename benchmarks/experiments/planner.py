"""The planner, its cache and replanning, against flat search under the same policy.

A theorem joins ten copies of two or three rewriting problems end to end. Those are its helper
lemmas: they are not in its file, and they are its plan. The planner is a script. For half of the
theorems it first offers a plan with one wrong lemma, and it offers the right plan once it is told
of a setback. Before a right lemma that got stuck, it puts what one right rewrite would leave.
"""

import json
import re
import sqlite3
from collections.abc import AsyncIterator
from contextlib import aclosing, closing
from dataclasses import dataclass
from random import Random
from statistics import fmean
from typing import Any

from experiments.results import Arm, Arms
from experiments.trial import ONE_WORKER, Trial
from tacwright.cli.output import tell
from tacwright.core.generation import Generation
from tacwright.core.models import Sampling
from tacwright.core.planner import PlanProgress
from tacwright.core.plans import SubgoalKey
from tacwright.core.plugin import Plugin
from tacwright.core.printed import parse_goal
from tacwright.core.problem import Problem
from tacwright.core.settings import RecipeSettings
from tacwright.core.states import Candidate, Session, State
from tacwright.core.usage import Usage
from tacwright.datasets.synthetic.problems import generate
from tacwright.lean.locate import Locator
from tacwright.lean.pool import Pool
from tacwright.lean.targets import ProblemTarget
from tacwright.models.formats import TACTIC_FORMATS
from tacwright.models.local import load_model
from tacwright.models.roles import ModelPolicy
from tacwright.planning.store import SubgoalTables
from tacwright.provers import open_prover
from tacwright.search.attempt import Pass

_THEOREMS, _LEMMAS, _USES, _DEPTHS = 20, (2, 3), 10, (3, 4)
_LEAST_SECONDS = 0.05
_ARMS = ("flat", "planned", "no cache", "no replanning")
_WHOLE = "set_option pp.deepTerms true\n\n"
"""Otherwise Lean prints only the outer fifty letters of a word."""
_EQUATION = re.compile(r"x([.a-d]*) = x([.a-d]*)")


class _Forgetful(SubgoalTables):
    def proofs(self, key: SubgoalKey, limit: int) -> list[str]:
        return []

    def plan(self, key: str) -> None:
        return None


@dataclass(frozen=True)
class _Policy:
    """The model has never seen a hypothesis. It is asked, without them, if none fits."""

    model: ModelPolicy

    async def propose(
        self, session: Session, state: State, random: Random, usage: Usage
    ) -> AsyncIterator[Candidate]:
        goal = parse_goal((await session.goals(state))[0])
        fitting = [
            Candidate(f"rw [{name}]", 0.0)
            for name, lemma in goal.hypotheses
            if (sides := _EQUATION.search(lemma)) and sides[1] in goal.target
        ]
        prompt = self.model.format.prompt([f"x : Word\n⊢ {goal.target}"], "", ())
        for candidate in fitting or await self.model.ask([prompt], random, usage):
            yield candidate


@dataclass(frozen=True)
class _Script:
    right: list[str]
    first: list[str]
    nearer: dict[str, str]

    def __call__(self, problem: Problem, progress: PlanProgress) -> list[str]:
        stuck, steps = {setback.text for setback in progress.setbacks}, []
        for step in self.right if progress.setbacks else self.first:
            steps += [self.nearer[step], step] if step in stuck else [step]
        return [step for step in steps if step not in progress.proven]


def _theorems(trial: Trial) -> list[tuple[Problem, _Script]]:
    count, random = trial.scaled(_THEOREMS), Random(trial.seed)
    part = Generation(count=2 * count * max(_LEMMAS), min_depth=_DEPTHS[0], max_depth=_DEPTHS[1])
    learnt = {
        p.derivation.goal for p in generate(trial.recipe().start.generate, trial.seed, "start")
    }
    drawn = [p for p in generate([part], trial.seed, "lemma") if p.derivation.goal not in learnt]
    theorems = []
    for number in range(count):
        lemmas = [drawn.pop() for _ in range(random.choice(_LEMMAS))]
        used = random.sample((lemmas * _USES)[:_USES], _USES)
        sides = zip(*(_EQUATION.findall(p.derivation.goal)[0] for p in used), strict=True)
        name, claim = f"joined_{number}", " = ".join("x" + "".join(side) for side in sides)
        right = [f"have h{n} (x : Word) : {p.derivation.goal}" for n, p in enumerate(lemmas, 1)]
        first, nearer = list(right), {}
        for n, (step, lemma) in enumerate(zip(right, lemmas, strict=True), 1):
            nearer[step] = f"have k{n} (x : Word) : {lemma.derivation.children[0].goal}"
        if number % 2:
            place = random.randrange(len(first))
            first[place] = first[place][:-1] + ("b" if first[place].endswith("a") else "a")
        statement = f"theorem {name} (x : Word) : {claim} := by"
        theorems.append(
            (
                Problem(name, lemmas[0].header + _WHOLE, statement, name),
                _Script(right, first, nearer),
            )
        )
    return theorems


async def _attempt(
    pool: Pool, target: ProblemTarget, arm: str, flags: dict[str, Any], seed: int, seconds: float
) -> dict[str, Any]:
    """Makes passes of at most half the theorem's `seconds`, until those are spent."""
    changes = {"flat": {"planner": None}, "no replanning": {"replans": 0}}.get(arm, {})
    settings = RecipeSettings(**flags | changes, jobs=1)
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        store = (_Forgetful if arm == "no cache" else SubgoalTables)(database)
        async with open_prover(settings, tell, store) as bundle:
            pool.share(bundle.places(pool.jobs))
            spent, number, proved = 0.0, 0, False
            while not proved and (left := seconds - spent) > _LEAST_SECONDS:
                turn = Pass(number=number, seconds=min(left, seconds / 2), seed=seed)
                attempt = await bundle.prover.attempt(target, turn, Usage())
                spent += max(attempt.seconds, _LEAST_SECONDS)
                number, proved = number + 1, attempt.verdict.passed
    return {"proved": proved, "seconds": spent}


async def run(trial: Trial) -> Arms:
    await trial.trunk()
    search, rows = trial.recipe().search, {}
    sampling = Sampling(search.width, temperature=search.temperature, max_tokens=search.max_tokens)
    context = Locator(ONE_WORKER, tell).context()
    checkpoint = str(trial.folder / "trunk/rounds/000/policy")
    async with Pool(1) as pool, aclosing(await load_model(checkpoint, tell)) as model:
        policy = Plugin.of(_Policy(ModelPolicy(model, TACTIC_FORMATS["bfs-prover"], sampling)))
        for problem, script in _theorems(trial):
            if not (path := trial.folder / f"{problem.name}.json").exists():
                flags = {"policy": (policy,), "planner": Plugin.of(script), "alpha": search.alpha}
                target, row = ProblemTarget(pool, context, problem), {}
                # A worker's caches favour the arms that come later, so the order varies.
                for arm in Random(problem.statement).sample(_ARMS, len(_ARMS)):
                    row[arm] = await _attempt(pool, target, arm, flags, trial.seed, search.timeout)
                target.close()
                tell(f"seed {trial.seed}, {problem.name}: {[a for a in row if row[a]['proved']]}")
                path.with_suffix(".part").write_text(json.dumps(row))
                path.with_suffix(".part").replace(path)
            rows[problem.name] = json.loads(path.read_text())
    return {
        arm: Arm(
            {name: row[arm]["proved"] for name, row in rows.items()},
            {"seconds": fmean(row[arm]["seconds"] for row in rows.values())},
        )
        for arm in _ARMS
    }
