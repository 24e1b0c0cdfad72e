"""A plan as Lean sees it: each step leaves a subgoal, and the main goal with one more fact.

A subgoal is left as `?_` and never as `sorry`, so every later step runs under the usual refusals.
"""

import hashlib
import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from tacwright.core.defaults import HEARTBEATS
from tacwright.core.plans import Status, Subgoal, SubgoalKey
from tacwright.core.printed import parse_goal
from tacwright.core.script import outermost_tactics
from tacwright.core.states import Proof, Session, State, Step, TacticBudget
from tacwright.planning.steps import Claim, Move, PlanStep, words
from tacwright.search.attempt import Timer

STATING = TacticBudget(HEARTBEATS, 20.0)
REPLAYING = TacticBudget(1_000_000, 120.0)
_MOST_ERRORS = 3
_ERROR_CHARACTERS = 800


@dataclass(eq=False, slots=True)
class Link:
    """A step in its place. The last of a chain has no step, and stands for the main goal."""

    step: PlanStep | None
    before: State
    goal: State
    """What is to be proved; for a move, what it leaves."""
    after: State
    status: Status = Status.PENDING
    proof: str | None = None
    seconds: float = 0.0
    recalled: bool = False
    detail: str = ""
    searches: int = 0
    exhausted: bool = False
    """Whether its last search would have got no further with more time."""
    closing: str = ""
    """The tactics that came with the plan for the main goal."""

    @property
    def hint(self) -> str:
        return self.step.hint if isinstance(self.step, Claim) else self.closing

    @property
    def settled(self) -> bool:
        return self.status is Status.PROVEN

    @property
    def live(self) -> bool:
        """Whether later steps have it among their hypotheses."""
        return self.status not in (Status.FALSE, Status.UNUSED)

    def move_to(self, other: "Link") -> None:
        self.before, self.goal, self.after = other.before, other.goal, other.after

    def with_proof(self, tactics: str) -> str:
        if self.step is None:
            return tactics
        return self.step.proved_by(tactics) if isinstance(self.step, Claim) else self.step.text

    async def check(self, session: Session, tactics: str, budget: TacticBudget) -> Step:
        """Runs `tactics` as its proof, laid out as they will be in the end."""
        if self.step is None:
            return await session.run(self.goal, tactics, budget)
        return await session.run(self.before, self.with_proof(tactics), budget)

    def accepts(self, step: Step) -> bool:
        left = sum(state.goal_count for state in step.states)
        return step.failure is None and left == (0 if self.step is None else 1)

    async def holds(self, session: Session, tactics: str, budget: TacticBudget) -> bool:
        return self.accepts(await self.check(session, tactics, budget))


def within(budget: TacticBudget, seconds: float) -> TacticBudget:
    return replace(budget, seconds=min(budget.seconds, max(seconds, 0.001)))


class Invalid(Exception):
    """A plan that cannot be used. The message is for the planner as much as for the user."""


async def place(session: Session, state: State, step: PlanStep | None, seconds: float) -> Link:
    """States `step` at `state`, or raises `Invalid` with Lean's error."""
    if step is None:
        return Link(None, state, state, state)
    budget = within(STATING, seconds)
    tactic = step.text if isinstance(step, Move) else f"{step.text} := ?_"
    result = await session.run(state, tactic, budget, apart=True)
    counts = [left.goal_count for left in result.states]
    if result.failure:
        error = result.message.strip()[:_ERROR_CHARACTERS] or f"it failed ({result.failure})"
    elif isinstance(step, Move):
        if counts == [1]:
            return Link(step, state, result.states[0], result.states[0], Status.PROVEN)
        error = f"it leaves {sum(counts)} goals, and a step that is no `have` must leave one"
    elif counts != [1, 1]:
        error = "it has a placeholder, or a type or universe that Lean cannot work out"
    elif (await session.run(result.states[1], "show (_ : Prop)", budget)).failure:
        error = "it is not a proposition"
    else:
        return Link(step, state, result.states[1], result.states[0])
    raise Invalid(f"`{step.text[:_ERROR_CHARACTERS]}`: {error}")


class Chain:
    def __init__(self, links: list[Link], target: str, scope: str) -> None:
        self.links = links
        self.target = target
        """The main goal after the last step, as printed."""
        self.scope = scope
        """Tells this problem from others, and survives edits elsewhere in its file."""

    @classmethod
    def empty(cls, root: State, printed: str, name: str) -> "Chain":
        main = Link(None, root, root, root)
        return cls([main], parse_goal(printed).target, f"{name}\n{printed}")

    @property
    def main(self) -> Link:
        return self.links[-1]

    @property
    def live(self) -> list[Link]:
        return [link for link in self.links if link.live]

    @property
    def steps(self) -> list[PlanStep]:
        return [link.step for link in self.live if link.step]

    @property
    def open(self) -> list[Link]:
        return [link for link in self.live if not link.settled]

    def statement(self, link: Link) -> str:
        return link.step.text if link.step else f"⊢ {self.target}"

    def key(self, link: Link) -> SubgoalKey:
        gist = link.step.gist if link.step else self.target
        likeness = hashlib.sha256(f"{self.scope}\n{gist}".encode()).hexdigest()[:32]
        return SubgoalKey(link.goal.key, likeness)

    def meaning(self, link: Link) -> tuple[str, ...]:
        """Equal for two claims that say the same, whatever other claims precede them."""
        before = self.links[: self.links.index(link)]
        moves = [other.step for other in before if other.live and isinstance(other.step, Move)]
        return tuple(step.gist for step in [*moves, link.step] if step)

    async def extended(self, session: Session, steps: Iterable[PlanStep], timer: Timer) -> "Chain":
        """Validation: every step must elaborate where it stands. Truth is another matter."""
        links, state, errors = [replace(link) for link in self.live[:-1]], self.main.goal, []
        for step in steps:
            try:
                link = await place(session, state, step, timer.left)
            except Invalid as error:
                errors.append(str(error))
                if isinstance(step, Move) or len(errors) == _MOST_ERRORS:
                    break
                continue
            # Models like to end with the theorem itself, which the main goal already is.
            if link.goal != state or (isinstance(step, Claim) and step.hint):
                links.append(link)
                state = link.after
        if errors:
            raise Invalid("\n".join(errors))
        return await self._ending(session, links, state)

    async def proven_part(self, session: Session, timer: Timer) -> "Chain":
        """The steps that stand without any that is unproved."""
        links, state = [], self.links[0].before
        for old in self.live[:-1]:
            link = await _moved(session, old, state) if old.settled else None
            budget = within(REPLAYING, timer.left)
            if link and (link.before == old.before or await _still_holds(session, link, budget)):
                links.append(link)
                state = link.after
        return await self._ending(session, links, state)

    async def _ending(self, session: Session, links: list[Link], state: State) -> "Chain":
        target = parse_goal((await session.goals(state))[0]).target
        return Chain([*links, Link(None, state, state, state)], target, self.scope)

    async def drop_false(self, session: Session, false: Link, timer: Timer) -> None:
        """Goes on without a step from which anything would follow."""
        state = false.before
        for old in self.links[self.links.index(false) + 1 :]:
            if not old.live:
                continue
            link = await _moved(session, old, state)
            if link is None:
                old.status, old.detail = Status.UNUSED, "it needs a step that is false"
                continue
            if not await _still_holds(session, link, within(REPLAYING, timer.left)):
                old.status, old.proof = Status.PENDING, None
            old.move_to(link)
            state = link.after

    async def prune(self, session: Session, timer: Timer) -> None:
        """Drops each step without which all later proofs still run, as far as time allows.

        An unfinished plan stays as it is, unless that rids it of a step that has no proof.
        """
        before, unproved = [replace(link) for link in self.links], len(self.open)
        await self._prune(session, timer)
        if len(self.open) == unproved > 0:
            for link, old in zip(self.links, before, strict=True):
                link.status = old.status
                link.move_to(old)

    async def _prune(self, session: Session, timer: Timer) -> None:
        for link in reversed(self.live[:-1]):
            later = self.live[self.live.index(link) + 1 :]
            if timer.left <= 0 or not all(other.settled for other in later):
                return
            used = words("\n".join(other.with_proof(other.proof or "") for other in later))
            if isinstance(link.step, Claim) and link.step.name in used:
                continue
            if moved := await _all_moved(session, later, link.before, timer):
                link.status = Status.UNUSED
                for old, new in zip(later, moved, strict=True):
                    old.move_to(new)

    def become(self, part: "Chain") -> None:
        """Keeps only the steps of its `proven_part`, from which the main goal has been proved."""
        kept = {id(link.step): link for link in part.links}
        for link in self.live[:-1]:
            if id(link.step) in kept:
                link.move_to(kept[id(link.step)])
            else:
                link.status = Status.UNUSED
        self.links[-1], self.target = part.main, part.target

    def joined(self) -> Proof:
        """One tactic for each step, and then those of the main goal."""
        tactics = [link.with_proof(link.proof or "") for link in self.live[:-1]]
        tactics += outermost_tactics(self.main.proof or "")
        proof = Proof(tactics.pop())
        while tactics:
            proof = Proof(tactics.pop(), (proof,))
        return proof

    def sketch(self) -> str:
        parts = []
        for link in self.links:
            if link.status is Status.FALSE:
                remark = f"This is false: {link.detail}.\n{link.with_proof('sorry')}"
                parts.append(textwrap.indent(remark, "-- "))
            elif link.live:
                parts.append(link.with_proof(link.proof or "sorry"))
        return "\n".join(parts)

    def subgoals(self) -> tuple[Subgoal, ...]:
        return tuple(
            Subgoal(
                self.statement(link),
                link.status,
                link.proof,
                round(link.seconds, 3),
                link.recalled,
                link.detail,
            )
            for link in self.links
        )


async def _moved(
    session: Session, old: Link, state: State, seconds: float = math.inf
) -> Link | None:
    """The same step with the same history at another state, if it can be stated there."""
    if state == old.before:
        return replace(old)
    try:
        new = await place(session, state, old.step, seconds)
    except Invalid:
        return None
    return replace(old, before=new.before, goal=new.goal, after=new.after)


async def _still_holds(session: Session, link: Link, budget: TacticBudget) -> bool:
    return link.proof is None or await link.holds(session, link.proof, budget)


async def _all_moved(
    session: Session, links: Sequence[Link], state: State, timer: Timer
) -> list[Link] | None:
    moved = []
    for old in links:
        if (link := await _moved(session, old, state, timer.left)) is None:
            return None
        moved.append(link)
        state = link.after
    # The main goal is the likeliest to need a step.
    for link in reversed(moved):
        if not await _still_holds(session, link, within(STATING, timer.left)):
            return None
    return moved
