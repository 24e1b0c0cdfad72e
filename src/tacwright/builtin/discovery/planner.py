"""The planner that needs no model: it states and proves the lemmas that an induction lacks."""

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random

from tacwright.builtin.discovery.cases import Runner
from tacwright.builtin.discovery.conjecturer import Conjecturer
from tacwright.builtin.discovery.handover import CaseSearch
from tacwright.builtin.discovery.lemmas import Obligation, with_needs
from tacwright.builtin.discovery.mechanisms import EXPLORATION, LATER_THEOREMS
from tacwright.builtin.discovery.search import LemmaSearch
from tacwright.builtin.discovery.workbench import Workbench
from tacwright.core.defaults import HEARTBEATS
from tacwright.core.discovery import Conjecture
from tacwright.core.planner import NoPlan, PlanProgress
from tacwright.core.problem import Problem
from tacwright.core.states import Session, State, TacticBudget
from tacwright.core.usage import RuleUsage, Usage
from tacwright.datasets.declarations import declarations
from tacwright.planning.steps import name_components, words
from tacwright.search.attempt import OutOfTime

_EXPLORING_COST, _EXPLORING_STEP = 4.0, 0.4
"""Exploration begins when all other work costs this much, and gives way again by steps."""
_MOST_RECALLED = 12
_MOST_LATER, _MOST_LATER_READ = 4, 40
_TESTING = (100, 0.1)
_REPLAY = TacticBudget(HEARTBEATS, 5.0)


@dataclass(slots=True)
class LemmaPool:
    """The lemmas that a run has proved. Each proof is run again where it is used."""

    lemmas: dict[str, Obligation] = field(default_factory=dict)

    def add(self, lemmas: Sequence[Obligation]) -> None:
        self.lemmas |= {lemma.conjecture.signature: lemma for lemma in lemmas}

    def about(self, symbols: Sequence[str]) -> list[Obligation]:
        """The newest of those that speak only of `symbols`, with all that they need."""
        fitting = [x for x in self.lemmas.values() if set() < {*x.conjecture.symbols} <= {*symbols}]
        return with_needs(fitting[-_MOST_RECALLED:])


class BuiltinPlanner:
    """Implements `Planner` for one pass at one problem. Asked again, it carries on."""

    def __init__(self, pool: LemmaPool, off: frozenset[str], cases: CaseSearch) -> None:
        self._pool, self._off, self._cases = pool, off, cases
        self._work: tuple[LemmaSearch, Obligation, Conjecturer] | None = None
        self._ceiling = _EXPLORING_COST
        self._handed_over: set[Obligation] = set()

    async def plan(
        self,
        session: Session,
        problem: Problem,
        progress: PlanProgress,
        random: Random,
        usage: Usage,
    ) -> Sequence[str]:
        deadline = session.clock() + progress.seconds
        with suppress(OutOfTime):
            self._work = self._work or await self._begin(session, deadline)
            runner = self._work[0].bench.runner
            runner.session, runner.deadline = session, deadline
            await self._search(*self._work)
        if self._work is None:
            raise NoPlan("it had no time")
        search, goal, _ = self._work
        self._pool.add(search.bench.proved)
        if goal.proof is not None:
            return await _written(session, progress, with_needs(goal.needs), goal)
        # What it could not finish goes to the search, which knows more tactics and the library.
        open_ = [
            x
            for option in sorted(goal.options, key=lambda option: option.cost)
            for x in option.lemmas
            if option.closes and x.proof is None and x not in self._handed_over
        ]
        lemmas = [*with_needs(goal.granted), *open_[:1]]
        if self._handed_over.issuperset(lemmas):
            raise NoPlan("no lemma that it tried was of help")
        self._handed_over.update(lemmas)
        return await _written(session, progress, lemmas, None)

    def credit(self, usage: Usage) -> None:
        """Counts a proof that has passed for the mechanisms that found its lemmas."""
        if self._work:
            goal = self._work[1]
            for used in [goal, *with_needs(goal.needs if goal.proof else goal.granted)]:
                usage.count(used.mechanism, RuleUsage(steps=1))

    async def _begin(
        self, session: Session, deadline: float
    ) -> tuple[LemmaSearch, Obligation, Conjecturer]:
        runner, root = (
            Runner(session, deadline, await session.barred(), self._cases.turn.stop),
            session.root,
        )
        moves = await runner.moves(root)
        if not (cleared := (await runner.run(root, moves.clear)).states):
            raise NoPlan("it cannot state lemmas here")
        printed = (await session.goals(root))[0]
        taken = words(printed) | {*moves.grind, session.name.rpartition(".")[2]}
        bench = Workbench(runner, cleared[0], taken)
        search, goal = LemmaSearch(bench, self._off, self._cases), await bench.goal(root)
        for known in self._pool.about(moves.symbols):
            lemma, needs = (
                bench.lemma(known.conjecture),
                [bench.lemma(x.conjecture) for x in known.needs],
            )
            if known.proof and not lemma.proof and all(x.proof for x in needs):
                await bench.settle(lemma, known.proof, needs)
        if LATER_THEOREMS not in self._off:
            search.suggested = await _later_theorems(bench, moves.symbols)
        return search, goal, Conjecturer(search, root)

    async def _search(
        self, search: LemmaSearch, goal: Obligation, conjecturer: Conjecturer
    ) -> None:
        while goal.proof is None and conjecturer.has_more and EXPLORATION not in self._off:
            await search.work(goal, self._ceiling)
            if goal.proof is None:
                search.offer_laws(goal, await conjecturer.conjecture())
                self._ceiling += _EXPLORING_STEP
        await search.work(goal)


async def _later_theorems(bench: Workbench, symbols: Sequence[str]) -> list[Obligation]:
    """The theorems further on in the file that can be stated here, and pass their tests."""
    explorer, found = bench.runner.session.explorer, []
    names = {symbol.rpartition(".")[2] for symbol in symbols}
    for _, later in zip(range(_MOST_LATER_READ), declarations(explorer.following()), strict=False):
        signature = later.statement.partition(f" {later.name}")[2].removesuffix(" := by")
        spoken = name_components(signature)
        if later.keyword not in ("theorem", "lemma") or not names & spoken or "--" in signature:
            continue
        name, size = later.name.rpartition(".")[2], len(signature.split()) // 2
        own = tuple(symbol for symbol in symbols if symbol.rpartition(".")[2] in spoken)
        lemma = bench.lemma(
            Conjecture(name, " ".join(signature.split()), LATER_THEOREMS, size, own)
        )
        if (state := await bench.stated(lemma)) is None:
            continue
        if (await explorer.test(state, *_TESTING)).counterexample is None:
            found.append(lemma)
    return sorted(found, key=lambda lemma: -len(lemma.conjecture.symbols))[:_MOST_LATER]


async def _written(
    session: Session, progress: PlanProgress, lemmas: Sequence[Obligation], goal: Obligation | None
) -> list[str]:
    """The plan's steps. Each proof was found among fewer hypotheses than it will now have."""
    state, steps = progress.state, []
    stated = [
        x for x in lemmas if any(step.startswith(f"have {x.name} ") for step in progress.proven)
    ]

    async def after(state: State, tactic: str) -> tuple[State, ...] | None:
        step = await session.run(state, tactic, _REPLAY, apart=True)
        return None if step.failure else step.states

    async def proof_at(state: State, lemma: Obligation) -> str | None:
        spare = [x.name for x in stated if x not in lemma.needs]
        if lemma.proof is None or not spare or await after(state, lemma.proof) == ():
            return lemma.proof
        return f"clear {' '.join(spare)}\n{lemma.proof}"

    for lemma in (x for x in lemmas if x not in stated):
        if len(left := await after(state, f"{lemma.statement} := ?_") or ()) == 2:
            state, proof = left[0], await proof_at(left[1], lemma)
            steps.append(lemma.proved_by(proof) if proof else lemma.statement)
            stated.append(lemma)
    if goal and (proof := await proof_at(state, goal)):
        steps.append(f"by\n{textwrap.indent(proof, '  ')}")
    return steps
