"""Makes a found proof one that a person would keep. Lean checks every change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tacwright.core.script import OPEN_ARM, script
from tacwright.core.states import Proof, Session, State, TacticBudget

_LISTING = re.compile(
    r"\b(?:simp_all|simpa|simp|grind|rw|norm_num|n?linarith|field_simp)(?: only)? \["
    r"|\bsolve_by_elim(?: \(maxDepth := \d+\))? \["
)
_PLAINER = [
    (re.compile(pattern), plainer)
    for pattern, plainer in (
        (r"\Arename_i [^\n]*\n", ""),
        (r" generalizing(?: (?!with\b)[^\s<]+)+", ""),
        (r" <;> assumption\Z", ""),
        (r"\bsimp_all\b", "simp"),
        (r" \+\w+", ""),
        (r" \(maxDepth := \d+\)", ""),
        (r" at \*", ""),
        (r"\Aapply (\S+)\Z", r"exact \1"),
    )
]
_JOINABLE = [
    (re.compile(first), re.compile(second), joined)
    for first, second, joined in (
        (r"rw \[(.*)\]", r"rw \[(.*)\]", "rw [{}, {}]"),
        (r"intro (.*)", r"intro (.*)", "intro {} {}"),
        (r"unfold ([^ ]*)", r"(simp|simp_all|grind)", "{1} [{0}]"),
        (r"apply (\S*)", r"exact (\S*)", "exact {} {}"),
        (r"refine ⟨(.*), \?_⟩", r"exact (.*)", "exact ⟨{}, {}⟩"),
        (r"refine ⟨(.*), \?_⟩", r"(rfl)", "exact ⟨{}, {}⟩"),
    )
]


async def tidy(session: Session, proof: Proof, budget: TacticBudget, seconds: float) -> Proof:
    """A proof of the session's root without needless steps and lemmas, as far as time allows."""
    return await _Tidier(session, budget, session.clock() + seconds).tidy(session.root, proof)


@dataclass(frozen=True, slots=True)
class _Tidier:
    session: Session
    budget: TacticBudget
    deadline: float

    async def tidy(self, state: State, proof: Proof) -> Proof:
        tried: set[Proof] = set()
        while simpler := await self.first_that_proves(state, _simpler(proof), tried):
            proof = simpler
        if not proof.children or self.seconds_left <= 0:
            return proof
        step = await self.session.run(
            state, proof.tactic, self.budget, apart=len(proof.children) > 1
        )
        if len(step.states) != len(proof.children):
            return proof
        children = [
            await self.tidy(*pair) for pair in zip(step.states, proof.children, strict=True)
        ]
        proof = replace(proof, children=tuple(children))
        # Tidier children can make more of this step needless.
        while simpler := await self.first_that_proves(state, _shorter(proof), tried):
            proof = simpler
        return proof

    @property
    def seconds_left(self) -> float:
        return self.deadline - self.session.clock()

    async def first_that_proves(
        self, state: State, proofs: Iterator[Proof], tried: set[Proof]
    ) -> Proof | None:
        for proof in proofs:
            if self.seconds_left <= 0:
                break
            if proof in tried:
                continue
            tried.add(proof)
            budget = replace(self.budget, seconds=min(self.budget.seconds, self.seconds_left))
            if (await self.session.run(state, "\n".join(script(proof)), budget)).closes:
                return replace(proof, goal_count=state.goal_count)
        return None


def _simpler(proof: Proof) -> Iterator[Proof]:
    """The proof without its first step, or with a plainer one."""
    below = [*proof.children, *(grandchild for c in proof.children for grandchild in c.children)]
    yield from sorted(below, key=lambda part: part.size)
    for tactic in _plainer(proof.tactic):
        yield replace(proof, tactic=tactic)


def _shorter(proof: Proof) -> Iterator[Proof]:
    """The proof with its first step and the next as one, and then whatever is simpler."""
    if len(proof.children) == 1:
        child = proof.children[0]
        for first, second, joined in _JOINABLE:
            if (one := first.fullmatch(proof.tactic)) and (two := second.fullmatch(child.tactic)):
                yield replace(child, tactic=joined.format(one[1], two[1]))
    elif all(not child.children and "\n" not in child.tactic for child in proof.children):
        head = proof.tactic.partition(" with\n")[0] if OPEN_ARM in proof.tactic else proof.tactic
        for closer in sorted({child.tactic for child in proof.children}, key=lambda t: (len(t), t)):
            if "\n" not in head and len(head) + len(closer) < 85:
                yield Proof(f"{head} <;> {closer}")
    yield from _simpler(proof)


def _plainer(tactic: str) -> Iterator[str]:
    for listing in _LISTING.finditer(tactic):
        items, end = _split_list(tactic, listing.end())
        start, rest = tactic[: listing.end()], tactic[end:]
        half = len(items) // 2
        shorter = [[], items[:half], items[half:]] if half > 1 else [[]]
        shorter += [items[:i] + items[i + 1 :] for i in reversed(range(len(items)))]
        for kept in shorter if items else []:
            yield start + ", ".join(kept) + rest if kept else start.removesuffix(" [") + rest[1:]
    for pattern, plainer in _PLAINER:
        if pattern.search(tactic):
            yield pattern.sub(plainer, tactic)


def _split_list(text: str, start: int) -> tuple[list[str], int]:
    """The items of the list whose `[` is just before `start`, and the place of its `]`."""
    items, depth, begin = [], 0, start
    for position in range(start, len(text)):
        character = text[position]
        depth += (character in "([{⟨") - (character in ")]}⟩")
        if depth < 0 or (depth == 0 and character == ","):
            items.append(text[begin:position].strip())
            begin = position + 1
        if depth < 0:
            return [item for item in items if item], position
    return [], start
