"""Turns the conjectures about a stuck goal into options, each with a cost.

A conjecture is assumed, to see whether it frees the goal, before any time goes into its proof.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tacwright.builtin.discovery.lemmas import (
    Obligation,
    Obstacle,
    Option,
    algebraic_pairs,
    as_instances,
)
from tacwright.builtin.discovery.mechanisms import (
    ACCUMULATORS,
    GENERALISE,
    INVARIANTS,
    STUCK_LEMMAS,
)
from tacwright.builtin.discovery.workbench import Workbench
from tacwright.core.discovery import Conjecture
from tacwright.core.script import script
from tacwright.core.states import Proof, State

_GUESS_SECONDS = (0.8, 2.0, 6.0)
_DEAREST = (2.6, 4.0, 8.0)
"""Both by effort. A conjecture that costs more than this is not looked at."""
_MOST_SINGLE, _MOST_CLOSING, _MOST_ASSUMED = 3, 2, 8
_CLOSING_COST = 0.3
"""Of lemmas that free the goal."""
_JOINT_COST = 0.9
"""Of the conjunction of two statements that need each other."""
_BASIC_COST = 0.9
"""Of those that nearly always help: an accumulator's law, and commutativity with associativity."""
_REWRITING_COST, _CHANGING_COST = 1.3, 2.2
"""Of a law that takes apart two nested calls of the goal, and of all others."""
_COST_OF_RANK = 0.25
_COST_OF_SIZE, _COST_OF_GROWTH = 0.03, 0.08
_STAYING_COST, _RESTATING_COST = 1.0, 1.5


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """One look into one of a statement's obstacles."""

    bench: Workbench
    lemma: Obligation
    obstacle: Obstacle

    async def options(self, suggested: Sequence[Obligation]) -> list[Option]:
        """`suggested` are statements from elsewhere, to be tried beside the guesses."""
        lemma, guesses = self.lemma, await self._guesses(suggested)
        asked = {x for option in lemma.options for x in option.lemmas}
        wider = [x for x in guesses if x.conjecture.source in (GENERALISE, INVARIANTS)]
        general = sorted((x for x in wider if x not in asked), key=self._cost)
        laws = [x for x in guesses if x not in wider]
        laws = [x for x in laws if not _restates(x, lemma)] or laws
        laws = sorted(laws, key=lambda x: x.conjecture.conditional)[:_MOST_ASSUMED]
        closing = await self._closing(general, laws)
        options = [
            self._option(lemmas, _CLOSING_COST + _COST_OF_RANK * rank, closes=True)
            for rank, lemmas in enumerate(closing)
        ]
        for pair in algebraic_pairs([*guesses, *lemma.granted]):
            if not asked.issuperset(pair) and not {*lemma.granted}.issuperset(pair):
                closes = bool(await self._frees(pair))
                options.append(self._option(pair, 0 if closes else _BASIC_COST, closes=closes))
        others = [x for x in [*laws[:5], *general[:2]] if [x] not in closing and x not in asked]
        for rank, other in enumerate(others):
            guess = other.conjecture
            basic = rank == 0 and guess.source == ACCUMULATORS and not guess.conditional
            rewrites = rank < 2 and guess.sides and not (guess.conditional or guess.loops)
            cost = _REWRITING_COST if rewrites and other in laws else _CHANGING_COST
            cost = _BASIC_COST if basic else cost + _COST_OF_RANK * rank
            options.append(self._option([other], cost, closes=False))
        return options

    async def _guesses(self, suggested: Sequence[Obligation]) -> list[Obligation]:
        """Those that can be stated, and that would not lead in a circle."""
        bench, lemma, obstacle = self.bench, self.lemma, self.obstacle
        explorer = bench.runner.session.explorer
        seconds = min(bench.runner.left, _GUESS_SECONDS[lemma.effort])
        found = await explorer.guess(obstacle.state, obstacle.sources, lemma.effort, seconds)
        known = [x.conjecture for x in [*lemma.ancestry, *lemma.granted]]
        if obstacle.is_whole:
            known += filter(None, [await explorer.restate(obstacle.state)])
        circular = {text for one in known for text in (one.signature, one.mirror)}
        if GENERALISE in obstacle.sources and obstacle.induction:
            await self._offer_jointly(found)
        symbols = {*obstacle.solver.moves.symbols}
        related = [x for x in suggested if symbols & {*x.conjecture.symbols}]
        return [
            x
            for x in dict.fromkeys([*related, *map(bench.lemma, found)])
            if x.conjecture.signature not in circular
            and (x.proof or not x.spent)
            and self._cost(x) < _DEAREST[lemma.effort]
            and await bench.assuming(obstacle.state, [x])
        ]

    async def _offer_jointly(self, found: Sequence[Conjecture]) -> None:
        """If its induction needs the statement that needs it, one induction may prove both."""
        parent = self.lemma.parent
        if parent is None or parent.proof or parent.joins or self.lemma.joins:
            return
        if any(x.lemmas[0].joins is self.lemma for x in parent.options):
            return
        if not any(parent.conjecture.signature in (x.signature, x.mirror) for x in found):
            return
        if joint := await self.bench.conjoined(parent, self.lemma):
            joint.parent, joint.joins = parent, self.lemma
            parent.options.append(
                Option((joint,), _JOINT_COST + self._cost(self.lemma), closes=True)
            )

    async def _closing(
        self, general: list[Obligation], laws: list[Obligation]
    ) -> list[list[Obligation]]:
        """Single lemmas that free the goal, or failing that, a group that does."""
        closing = list[list[Obligation]]()
        for one in sorted([*general[:_MOST_SINGLE], *laws[:_MOST_SINGLE]], key=self._cost):
            if len(closing) < _MOST_CLOSING and await self._frees([one]):
                closing.append([one])
        for group in (laws, general[:4]):
            if not closing and len(group) > 1:
                closing += filter(None, [await self._needed(group)])
        return closing

    async def _frees(self, lemmas: list[Obligation]) -> tuple[State, Proof] | None:
        """The stuck goal with `lemmas` assumed, and its proof, if it then has one."""
        if (state := await self.bench.assuming(self.obstacle.state, lemmas)) is None:
            return None
        solver = await self.bench.with_lemmas(self.obstacle.solver, lemmas)
        if instances := as_instances(lemmas, self.obstacle.context):
            result = await replace(solver, algebraic=True).after(state, instances, 0)
        else:
            result = await solver.solve(state, 0)
        return (state, result) if isinstance(result, Proof) else None

    async def _needed(self, lemmas: list[Obligation]) -> list[Obligation] | None:
        """Those of `lemmas` that free the stuck goal when all are assumed, if they do."""
        if (freed := await self._frees(lemmas)) is None:
            return None
        if len(lemmas) == 1:
            return lemmas
        used = await self.bench.used(freed[0], "\n".join(script(freed[1])), lemmas) or lemmas
        # `simp` uses whatever it can, so some of those may still be needless.
        for spare in reversed(used) if len(used) > 1 else ():
            if fewer := await self._needed([x for x in used if x is not spare]):
                return fewer
        return used

    def _cost(self, needed: Obligation) -> float:
        return cost_of(needed, self.lemma)

    def _option(self, lemmas: list[Obligation], cost: float, *, closes: bool) -> Option:
        for needed in lemmas:
            needed.parent = needed.parent or self.lemma
        cost += sum(map(self._cost, lemmas))
        return Option(tuple(lemmas), cost, closes, self.obstacle.induction)


def cost_of(needed: Obligation, served: Obligation) -> float:
    """A statement that is larger than the one it serves is often the start of a divergence."""
    guess, goal = needed.conjecture, served.conjecture
    # A lemma that is of use has, as a rule, got rid of one of the functions.
    stays = guess.source in (GENERALISE, STUCK_LEMMAS) and guess.size > goal.size + 2
    stays = stays and set() < {*goal.symbols} <= {*guess.symbols}
    return (
        _COST_OF_SIZE * guess.size
        + _COST_OF_GROWTH * max(0, guess.size - goal.size - 4)
        + _STAYING_COST * stays
        + _RESTATING_COST * _restates(needed, served)
    )


def _restates(law: Obligation, served: Obligation) -> bool:
    """Whether it is a law about the very term that a statement which it serves is about."""
    sides = {side for lemma in served.ancestry for side in lemma.conjecture.sides}
    is_law = law.conjecture.source in (STUCK_LEMMAS, ACCUMULATORS)
    return is_law and law.proof is None and not sides.isdisjoint(law.conjecture.sides)
