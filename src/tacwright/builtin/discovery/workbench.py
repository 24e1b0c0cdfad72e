"""States lemmas in Lean, assumes them, and keeps those that are proved."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from tacwright.builtin.discovery.cases import CaseSolver, Runner
from tacwright.builtin.discovery.lemmas import Obligation
from tacwright.core.defaults import HEARTBEATS
from tacwright.core.discovery import Conjecture, Moves
from tacwright.core.goal import Lemma
from tacwright.core.states import State, TacticBudget
from tacwright.planning.steps import fresh_name
from tacwright.search.attempt import OutOfTime

_MOST_IN_CONTEXT = 10
_RETRIEVED, _MOST_THEOREMS = 24, 8
_LEAST_REPLAY_SECONDS = 2.0
_USUAL_SIZE = 16


class Workbench:
    def __init__(self, runner: Runner, base: State, taken: set[str]) -> None:
        """Lemmas are stated at `base`, under names that are not `taken`."""
        self.runner, self._base, self._taken = runner, base, taken
        self._lemmas: dict[str, Obligation] = {}
        self._origins: dict[Obligation, State] = {}
        self._uses_theorems = True
        self.proved: list[Obligation] = []

    async def goal(self, state: State) -> Obligation:
        """The statement that all the lemmas are for."""
        session = self.runner.session
        restated = await session.explorer.restate(state)
        lemma = Obligation(restated or Conjecture("", "", "", _USUAL_SIZE), "")
        self._origins[lemma] = state
        self._uses_theorems = any(map(_is_own_theorem, await session.retrieve(state, _RETRIEVED)))
        return lemma

    def lemma(self, conjecture: Conjecture) -> Obligation:
        """There is one for each signature, however often it is guessed."""
        if conjecture.signature not in self._lemmas:
            name = fresh_name(conjecture.name, self._taken)
            self._taken.add(name)
            self._lemmas[conjecture.signature] = Obligation(conjecture, name)
        return self._lemmas[conjecture.signature]

    async def assuming(self, state: State, lemmas: Sequence[Obligation]) -> State | None:
        for lemma in lemmas:
            if (both := await self._have(state, lemma)) is None:
                return None
            state = both[0]
        return state

    async def stated(self, lemma: Obligation, context: Sequence[Obligation] = ()) -> State | None:
        """Its goal, with `context` among the hypotheses; None if Lean cannot state it."""
        state = await self.assuming(self._origins.get(lemma, self._base), context)
        if state is None or lemma.is_goal:
            return state
        both = await self._have(state, lemma)
        return both[1] if both else None

    async def conjoined(self, first: Obligation, second: Obligation) -> Obligation | None:
        both = [
            Obligation(x.conjecture, fresh_name(x.name or "goal", self._taken))
            for x in (first, second)
        ]
        state = await self.assuming(self._base, both)
        joint = await self.runner.session.explorer.conjoin(state) if state else None
        return self.lemma(replace(joint, name=f"{second.name}_and")) if joint else None

    async def _have(self, state: State, lemma: Obligation) -> tuple[State, ...] | None:
        """The goal with the lemma assumed, and the lemma's own goal."""
        step = await self.runner.run(state, f"{lemma.statement} := ?_")
        return step.states if [left.goal_count for left in step.states] == [1, 1] else None

    async def solver(self, lemma: Obligation, bare: State) -> tuple[CaseSolver, list[Obligation]]:
        """How to work on it, and the proved lemmas that it may use."""
        moves = await self.runner.moves(bare)
        # A lemma can also get in the way, so one round makes do with those that were asked for.
        known = [x for x in self.proved if not x.conjecture.loops] if lemma.effort != 1 else []
        relevant = [x for x in known if {*x.conjecture.symbols} <= {*moves.symbols}]
        chosen = {*relevant[-_MOST_IN_CONTEXT:], *lemma.granted[-_MOST_IN_CONTEXT:]}
        context = [x for x in self.proved if x in chosen]
        found = await self.runner.session.retrieve(bare, _RETRIEVED) if self._uses_theorems else ()
        theorems = [x.name for x in found if x.grindable and _is_own_theorem(x)][:_MOST_THEOREMS]
        solver = CaseSolver(self.runner, moves, lemma.effort, theorems)
        return await self.with_lemmas(solver, context), context

    async def with_lemmas(self, solver: CaseSolver, lemmas: Sequence[Obligation]) -> CaseSolver:
        """A solver for goals that have `lemmas` too, which may speak of other definitions."""
        moves = solver.moves
        for lemma in lemmas:
            is_new = not {*lemma.conjecture.symbols} <= {*moves.symbols}
            if is_new and (bare := await self.stated(lemma)):
                moves = _joined(moves, await self.runner.moves(bare))
        looping = solver.looping or any(lemma.conjecture.loops for lemma in lemmas)
        return replace(solver, moves=moves, looping=looping)

    async def used(
        self, state: State | None, proof: str, among: Sequence[Obligation]
    ) -> list[Obligation] | None:
        """Those of the lemmas on which `proof` rests; None if it does not prove `state`."""
        budget = TacticBudget(HEARTBEATS, max(self.runner.left, _LEAST_REPLAY_SECONDS))
        names = await self.runner.session.explorer.uses(state, proof, budget) if state else None
        return None if names is None else [x for x in among if x.name in names]

    async def settle(self, lemma: Obligation, proof: str, context: Sequence[Obligation]) -> bool:
        """Keeps a proof if it runs as a whole, with as few lemmas as it can do with."""
        used = await self.used(await self.stated(lemma, context), proof, context)
        if used is None:
            return False
        with suppress(OutOfTime):
            if len(used) < len(context):
                enough = await self.used(await self.stated(lemma, used), proof, used)
                context = context if enough is None else used
        lemma.proof, lemma.needs = proof, tuple(context)
        if not lemma.is_goal:
            self.proved.append(lemma)
        return True


def _is_own_theorem(found: Lemma) -> bool:
    return found.own and not found.constructor


def _joined(moves: Moves, more: Moves) -> Moves:
    def both(own: tuple[str, ...], other: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*own, *other]))

    return replace(
        moves,
        simp=both(moves.simp, tuple(name for name in more.simp if name not in moves.folded)),
        grind=both(moves.grind, more.grind),
        rules=both(moves.rules, more.rules),
        symbols=both(moves.symbols, more.symbols),
    )
