"""Runs the few tactics that settle the cases of an induction, and says where they get stuck."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from tacwright.core.discovery import Moves
from tacwright.core.goal import Barred
from tacwright.core.states import Failure, Proof, Session, State, Step, TacticBudget
from tacwright.search.attempt import OutOfTime

_SIMP_HEARTBEATS = 1_500
_GRIND_HEARTBEATS = (2_500, 8_000, 25_000)
"""By effort."""
_HURRY = 3
_STEP_HEARTBEATS = 20_000
_COST_OF_A_SURE_SPLIT = 0.4
"""In depth, where 1 is that of a split into several cases that the goal did not ask for."""
_CUT_SHORT = (Failure.HEARTBEATS, Failure.TIMEOUT)
_INTRODUCTIONS = ("Or.inl", "Or.inr", "Exists.intro")
_SURE_SPLITS = ("split", "constructor", "intros")


@dataclass(slots=True)
class Runner:
    """Runs tactics until a deadline, and none of them twice. Its session may be replaced."""

    session: Session
    deadline: float
    barred: Barred
    stop: Callable[[], bool] = lambda: False
    proofs: dict[State, Proof] = field(default_factory=dict)
    """Those of stuck cases that were found in some other way."""
    _steps: dict[tuple[State, str], tuple[Step, int]] = field(default_factory=dict)
    _moves: dict[State, Moves] = field(default_factory=dict)

    @property
    def left(self) -> float:
        """Raises `OutOfTime` rather than give none."""
        if (left := self.deadline - self.session.clock()) <= 0 or self.stop():
            raise OutOfTime
        return left

    async def run(self, state: State, tactic: str, heartbeats: int = _STEP_HEARTBEATS) -> Step:
        key = state, tactic
        known, allowed = self._steps.get(key, (None, 0))
        if known is None or (known.failure in _CUT_SHORT and allowed < heartbeats):
            # Lean spends some ten thousand heartbeats a second, but not all work counts them.
            budget = TacticBudget(heartbeats, min(self.left, 1 + heartbeats / 2_000))
            step = await self.session.run(state, tactic, budget, apart=True)
            if step.failure is Failure.TIMEOUT:
                _ = self.left
            self._steps[key] = step, heartbeats
        return self._steps[key][0]

    async def moves(self, state: State) -> Moves:
        if state not in self._moves:
            self._moves[state] = await self.session.explorer.moves(state)
        return self._moves[state]


@dataclass(frozen=True, slots=True)
class Stuck:
    """A goal that was not proved."""

    states: tuple[State, ...]
    """As far as it was simplified; and then the part of it that is left after case splits."""


@dataclass(slots=True)
class Patience:
    """How many more goals may be split after `grind` has failed on them, and until when."""

    splits: int
    until: float = math.inf


@dataclass(frozen=True, slots=True)
class CaseSolver:
    runner: Runner
    moves: Moves
    """Those of the statement that the cases come from."""
    effort: int = 0
    lemmas: Sequence[str] = ()
    """Theorems of the user's, for `grind`."""
    looping: bool = False
    """Whether the context has a lemma that `simp_all` would use for ever."""
    algebraic: bool = False
    """Whether `grind` knows an operation to be commutative, which unfolding it would hide."""
    patience: Patience = field(default_factory=lambda: Patience(8))

    async def after(self, state: State, tactic: str, depth: float) -> Proof | Stuck | None:
        """Solves each goal that `tactic` leaves. None if it does not apply."""
        step = await self.runner.run(state, tactic)
        if step.failure or any(left.goal_count > 1 for left in step.states):
            return None
        children = []
        for left in step.states:
            result = await self.solve(left, depth)
            if isinstance(result, Stuck):
                return result
            children.append(result)
        return Proof(tactic, tuple(children))

    async def solve(self, state: State, depth: float, *, grinds: bool = True) -> Proof | Stuck:
        """Simplifies, tries `grind`, and then splits cases to about `depth`."""
        run, call = self.runner.run, self.runner.barred.call
        simp = call("simp" if self.looping else "simp_all", self.moves.simp)
        step = await run(state, simp, _SIMP_HEARTBEATS * (1 + self.effort))
        if step.failure and not self.looping:
            simp = call("simp", self.moves.simp)
            step = await run(state, simp, _SIMP_HEARTBEATS)
        if step.closes:
            return Proof(simp)
        normal = step.states[0] if step.states else state

        def from_normal(proof: Proof) -> Proof:
            return proof if normal == state else Proof(simp, (proof,))

        if normal in self.runner.proofs:
            return from_normal(self.runner.proofs[normal])
        if not grinds:
            return Stuck((normal,))
        grind = call("grind", [*self.moves.grind, *self.lemmas])
        is_late = self.runner.session.clock() > self.patience.until
        may_split = depth > 0 and self.patience.splits > 0 and not is_late
        # The rules of a relation keep `grind` busy, where an inversion would soon settle the case.
        hurried = may_split and self.moves.rules and (await self.runner.moves(normal)).splits
        heartbeats = _GRIND_HEARTBEATS[self.effort] // (_HURRY if hurried else 1)
        if (await run(normal, grind, heartbeats)).closes:
            return from_normal(Proof(grind))
        # Simplifying can spoil a hypothesis for `grind`, as it can a lemma for `apply`.
        rules = [*self.moves.rules, *_INTRODUCTIONS] if self.moves.rules else []
        chaining = f"solve_by_elim [{', '.join(rules)}]" if rules else "solve_by_elim"
        if (await run(state, chaining, _SIMP_HEARTBEATS // 5)).closes:
            return Proof(chaining)
        unspoilt = self.effort or self.algebraic
        if unspoilt and (await run(state, grind, heartbeats)).closes:
            return Proof(grind)
        if not may_split:
            return Stuck((normal,))
        self.patience.splits -= 1
        result = await self._split(normal, depth)
        if isinstance(result, Proof):
            return from_normal(result)
        return Stuck((normal, *result.states[-1:]))

    async def _split(self, state: State, depth: float) -> Proof | Stuck:
        """If it is stuck, that is where the first split that applied left it."""
        moves, stuck, tried = await self.runner.moves(state), Stuck(()), 0
        for split in (moves.intro,) if moves.intro else moves.splits:
            step = await self.runner.run(state, split)
            sure = split in _SURE_SPLITS or split in moves.inversions or len(step.states) < 2
            result = await self.after(state, split, depth - (_COST_OF_A_SURE_SPLIT if sure else 1))
            if isinstance(result, Proof):
                self.patience.splits += 1
                return result
            stuck = stuck if stuck.states else result or stuck
            if (tried := tried + bool(result)) > self.effort:
                break
        folded = [name for name in self.moves.folded if name in (*moves.folded, *moves.simp)]
        if folded and (not tried or self.effort):
            opened = replace(self.moves, simp=(*self.moves.simp, *folded), folded=())
            result = await replace(self, moves=opened).solve(state, depth)
            if isinstance(result, Proof) or not stuck.states:
                return result
        return stuck
