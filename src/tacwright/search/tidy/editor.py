"""Visits the steps of a proof, and tries changes to them in Lean until a deadline."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from tacwright.core.script import OPEN_ARM, indent, read_script, script
from tacwright.core.states import Failure, Proof, Session, State, Step, TacticBudget
from tacwright.search.tidy.syntax import WIDTH, split_have

Edit = Callable[["Editor", State, Proof], Awaitable[Proof]]
Rewrite = Callable[[Proof], Iterator[Proof]]
"""Other proofs that may prove the same, best first."""


@dataclass(slots=True)
class Editor:
    session: Session
    budget: TacticBudget
    deadline: float = 0.0
    steps: dict[tuple[State, str, bool], Step] = field(default_factory=dict)

    @property
    def seconds_left(self) -> float:
        return self.deadline - self.session.clock()

    async def run(self, state: State, tactic: str, *, apart: bool = False) -> Step:
        """Each tactic is run once on a state. After the deadline, a new one fails unrun."""
        if known := self.steps.get((state, tactic, apart)):
            return known
        if (left := self.seconds_left) <= 0:
            return Step(tactic, (), Failure.TIMEOUT)
        lines = 1 + tactic.count("\n")
        budget = TacticBudget(
            self.budget.heartbeats * lines, min(self.budget.seconds * lines, left)
        )
        step = await self.session.run(state, tactic, budget, apart=apart)
        if step.failure is not Failure.TIMEOUT:
            self.steps[state, tactic, apart] = step
        return step

    async def first_step(self, state: State, proof: Proof) -> Step:
        return await self.run(state, proof.tactic, apart=len(proof.children) > 1)

    async def closes(self, state: State, proof: Proof) -> bool:
        """Runs its script whole, as it will be written."""
        return (await self.run(state, "\n".join(script(proof)))).closes

    async def proves(self, state: State, proof: Proof) -> bool:
        """Goes a step at a time where it can, so that a step which has been run costs nothing."""
        while len(proof.children) == 1 and OPEN_ARM not in proof.tactic:
            step = await self.first_step(state, proof)
            if len(step.states) != 1:
                return False
            state, proof = step.states[0], proof.children[0]
        return await self.closes(state, proof)

    async def improve(self, state: State, proof: Proof, rewrites: Sequence[Rewrite]) -> Proof:
        """Takes the first of the rewritten proofs that works, for as long as there is one."""
        for other in (other for rewrite in rewrites for other in rewrite(proof)):
            if self.seconds_left <= 0:
                break
            if await self.proves(state, other):
                return await self.improve(state, other, rewrites)
        return proof

    async def walk(self, state: State, proof: Proof, down: Edit, up: Edit) -> Proof:
        """Edits each step with `down` before the steps below it, and with `up` after them."""
        if self.seconds_left <= 0:
            return proof
        proof = await down(self, state, proof)
        if proof.children:
            states = await self._states_below(state, proof)
            if len(states) == len(proof.children):
                pairs = zip(states, proof.children, strict=True)
                children = [await self.walk(*pair, down, up) for pair in pairs]
                proof = replace(proof, children=tuple(children))
        # A `have` that is dropped needs no tidy proof, so its own steps come last.
        edited = await up(self, state, proof)
        if edited.tactic != proof.tactic:
            return edited
        return await self._walk_have(state, edited, down, up)

    async def _states_below(self, state: State, proof: Proof) -> tuple[State, ...]:
        """A `have` is only stated, since its proof may be slow and has no bearing on them."""
        stated = await self._stated(state, proof.tactic)
        return stated[:1] or (await self.first_step(state, proof)).states

    async def _stated(self, state: State, tactic: str) -> tuple[State, ...]:
        """For `have … := by`, the state after it and the state in it. Otherwise nothing."""
        if not (parts := split_have(tactic)):
            return ()
        states = (await self.run(state, f"{parts[0]} := ?_", apart=True)).states
        return states if len(states) == 2 else ()

    async def _walk_have(self, state: State, proof: Proof, down: Edit, up: Edit) -> Proof:
        parts = split_have(proof.tactic)
        if not parts or not (goals := await self._stated(state, proof.tactic)):
            return proof
        claim, before = parts[0], read_script(parts[1])
        after = await self.walk(goals[1], before, down, up)
        if after == before:
            return proof
        lines = script(after)
        if len(lines) == 1 and len(tactic := f"{claim} := by {lines[0]}") <= WIDTH:
            return replace(proof, tactic=tactic)
        return replace(proof, tactic="\n".join([f"{claim} := by", *indent(lines, 2)]))
