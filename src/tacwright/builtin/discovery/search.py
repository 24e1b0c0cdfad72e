"""Proves a goal by induction, and whatever lemmas that turns out to need, in the same way.

A stuck case yields lemmas, and each becomes a statement of its own, which may get stuck in turn.
The next piece of work is always that which is cheapest to reach from the goal and least worked on.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from tacwright.builtin.discovery.cases import CaseSolver, Patience, Stuck
from tacwright.builtin.discovery.handover import CaseSearch
from tacwright.builtin.discovery.lemmas import Obligation, Obstacle, Option, as_instances, wanted
from tacwright.builtin.discovery.mechanisms import (
    ACCUMULATORS,
    CASE_SEARCH,
    GENERALISE,
    INVARIANTS,
    STUCK_LEMMAS,
)
from tacwright.builtin.discovery.options import Diagnosis, cost_of
from tacwright.builtin.discovery.workbench import Workbench
from tacwright.core.crew import Crew, spares_of
from tacwright.core.script import script
from tacwright.core.states import State
from tacwright.core.usage import RuleUsage

_MOST_EFFORT = 2
_PATIENCE = (4, 8, 16)
_ATTEMPT_SECONDS = (0.6, 2.5, math.inf)
"""Once an attempt has taken this long, it starts no further induction."""
_SEARCH_SECONDS = (0.7, 1.5, 5.0)
"""All three are by effort."""
_SPLITTING_SECONDS = 1.0
"""For this much longer it splits cases, since the deepest stuck case is the most telling."""
_LOOKS_BEFORE_SEARCH = 3
_STALE_COST = 1.0
"""Added to the options for a case that is past."""
_LAW_COST = 3.0

_Stuck = dict[str | None, tuple[State, ...]]
"""Where each induction got stuck; under None, where the goal did without any."""


class LemmaSearch:
    def __init__(self, bench: Workbench, off: frozenset[str], cases: CaseSearch) -> None:
        self.bench, self._off, self._cases = bench, off, cases
        self.suggested: list[Obligation] = []
        """Statements from elsewhere, to be tried at every obstacle."""

    async def work(self, goal: Obligation, ceiling: float = math.inf) -> None:
        """Until `goal` is proved, or all that is left costs more. Raises `OutOfTime`."""
        busy = set[Obligation]()

        async def advance(lemma: Obligation) -> Obligation:
            await self.advance(lemma)
            return lemma

        async with Crew[Obligation](spares_of(self.bench.runner.session)) as crew:
            while goal.proof is None:
                lemma = _next(goal, ceiling, busy) if crew.has_room else None
                if lemma:
                    busy.add(lemma)
                    await crew.start(advance(lemma))
                elif not busy:
                    return
                else:
                    await crew.wait()
                busy.difference_update(crew.results())

    async def advance(self, lemma: Obligation) -> None:
        """One step: an attempt, or a look into one of its obstacles."""
        clock = self.bench.runner.session.clock
        started = clock()
        try:
            if not lemma.attempted:
                await self._attempt(lemma)
                lemma.attempted = True
            elif lemma.obstacles:
                await self._look_into(lemma, lemma.obstacles[0])
                del lemma.obstacles[0]
        finally:
            lemma.seconds += (spent := clock() - started)
            self._cases.usage.count(lemma.mechanism, RuleUsage(tries=1, seconds=spent))
        if lemma.proof is None and lemma.attempted and not lemma.obstacles:
            lemma.spent = lemma.spent or lemma.effort == _MOST_EFFORT
            lemma.effort, lemma.attempted = min(lemma.effort + 1, _MOST_EFFORT), False

    def offer_laws(self, goal: Obligation, laws: Sequence[Obligation]) -> None:
        """Laws that nothing is known to need come after the lemmas that were asked for."""
        for law in laws:
            if law.proof is None and law.conjecture.signature != goal.conjecture.signature:
                law.parent = law.parent or goal
                goal.options.append(Option((law,), _LAW_COST + cost_of(law, goal), closes=False))

    async def _attempt(self, lemma: Obligation) -> None:
        bench, runner = self.bench, self.bench.runner
        lemma.obstacles, started = [], runner.session.clock()
        if (bare := await bench.stated(lemma)) is None:
            lemma.spent = True
            return
        solver, context = await bench.solver(lemma, bare)
        state, openings = await bench.stated(lemma, context) or bare, list[str]()
        for opening in (instances := as_instances(context), solver.moves.intro):
            if opening and (opened := (await runner.run(state, opening)).states):
                state, openings = opened[0], [*openings, opening]
        inductions = list((await runner.moves(state)).inductions[: 2 + lemma.effort])
        inductions.sort(key=lambda induction: induction != lemma.induction)
        depth, stuck = 2 + lemma.effort, _Stuck()
        seconds = _ATTEMPT_SECONDS[lemma.effort] * (1 + len(lemma.granted))
        until, deepest = started + seconds, started + seconds + _SPLITTING_SECONDS
        for induction in [None, *inductions]:
            if len(stuck) > 1 and runner.session.clock() > until:
                break
            splits = _PATIENCE[lemma.effort] + len(lemma.granted) * (induction == lemma.induction)
            solver = replace(solver, algebraic=bool(instances), patience=Patience(splits, deepest))
            if induction is None:
                grinds = bool(context or solver.lemmas or not inductions) and not lemma.induction
                deep = not inductions or not solver.moves.recursive or lemma.effort
                result = await solver.solve(state, depth if deep else 0, grinds=grinds)
            else:
                result = await solver.after(state, induction, depth) or Stuck(())
            if isinstance(result, Stuck):
                stuck[induction] = result.states
            elif await bench.settle(lemma, "\n".join([*openings, *script(result)]), context):
                return
        lemma.obstacles = self._obstacles(lemma, solver, tuple(context), stuck)

    def _obstacles(
        self, lemma: Obligation, solver: CaseSolver, context: tuple[Obligation, ...], stuck: _Stuck
    ) -> list[Obstacle]:
        """Where to look after an attempt has failed, and with which mechanisms, in order."""
        places = {
            induction: [
                Obstacle(state, solver, context, induction, is_whole=not (induction or number))
                for number, state in enumerate(states)
            ]
            for induction, states in stuck.items()
        }
        whole = places.pop(None, [])
        # The goal as it stands may need generalising, before any induction can work.
        first = whole[:1] if lemma.is_goal and not lemma.granted else []
        every = (GENERALISE, ACCUMULATORS, STUCK_LEMMAS)
        planned = [(place, (GENERALISE, ACCUMULATORS, INVARIANTS)) for place in first]
        looks = [
            replace(place, sources=sources)
            for place, wished in [
                *planned,
                *{x.state: (x, every) for cases in places.values() for x in cases}.values(),
                *((place, (STUCK_LEMMAS,) if place in first else every) for place in whole),
            ]
            if (sources := tuple(source for source in wished if source not in self._off))
        ]
        if CASE_SEARCH in self._off:
            return looks
        # The goal itself has had its search, unless it has been given lemmas since.
        searches = [cases[-1] for cases in places.values() if cases][:1]
        searches += whole[:1] if not lemma.is_goal or lemma.granted else []
        if not (solver.moves.recursive or solver.moves.iterative):
            return [*reversed(searches), *looks]
        return [*looks[:_LOOKS_BEFORE_SEARCH], *searches, *looks[_LOOKS_BEFORE_SEARCH:]]

    async def _look_into(self, lemma: Obligation, obstacle: Obstacle) -> None:
        runner = self.bench.runner
        if obstacle.sources:
            lemma.options += await Diagnosis(self.bench, lemma, obstacle).options(self.suggested)
        else:
            seconds = min(runner.left, _SEARCH_SECONDS[lemma.effort])
            if proof := await self._cases.prove(runner.session, obstacle.state, seconds):
                runner.proofs[obstacle.state] = proof
                lemma.induction, lemma.attempted, lemma.steps = obstacle.induction, False, 0
                return
        lemma.steps += 1


def _next(goal: Obligation, ceiling: float, busy: set[Obligation]) -> Obligation | None:
    """A statement whose lemmas have just been proved, or else the one that is most due."""
    if ready := [x for _, x in wanted(goal) if x not in busy and _grant(x)]:
        return ready[-1]
    due = [(cost + x.weariness, x) for cost, x in wanted(goal) if not (x.spent or x in busy)]
    priority, lemma = min(due, key=lambda pair: pair[0], default=(math.inf, goal))
    return lemma if priority < ceiling else None


def _grant(lemma: Obligation) -> bool:
    """Gives it the lemmas that it was waiting for, if they are proved."""
    done = [o for o in lemma.options if all(x.proof is not None for x in o.lemmas)]
    new = [x for option in done for x in option.lemmas if x not in lemma.granted]
    lemma.options = [option for option in lemma.options if option not in done]
    if not new:
        return False
    lemma.granted += dict.fromkeys(new)
    lemma.induction, lemma.attempted, lemma.spent = done[0].induction, False, False
    if any(option.closes for option in done):
        # Getting past an obstacle is progress, so the statement starts afresh.
        lemma.steps, lemma.seconds, lemma.effort = 0, lemma.seconds / 2, 0
        for option in lemma.options:
            option.cost += _STALE_COST * (option.induction == lemma.induction)
    return True
