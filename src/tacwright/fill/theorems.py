"""Turns lemmas that were proved as `have`s into theorems, and has their users cite them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tacwright.core.defaults import HEARTBEATS
from tacwright.core.errors import LeanFailure
from tacwright.core.holes import Edit
from tacwright.core.outcomes import Diagnostic
from tacwright.core.printed import parse_goal
from tacwright.core.script import script
from tacwright.core.states import Proof, Session, TacticBudget
from tacwright.fill.job import FileJob
from tacwright.fill.results import HoleResult
from tacwright.fill.source import Source
from tacwright.lean.document import Document
from tacwright.lean.session import open_session
from tacwright.planning.steps import name_components, renamed, words
from tacwright.search.tidy import tidy

_BOUND = re.compile(r"[({]([^():{}]+) : |[∀∃] ([^,:∈(]+)|fun ([^:=(]+)")
_SORT = re.compile(r"(Type|Sort)\b")
_USES_HYPOTHESES = re.compile(r"\b((?:simp_all|grind|solve_by_elim)\b(?: \+\w+)*(?: only)?)( \[)?")
_CLEAR = re.compile(r"^ *clear (.*)\n", re.MULTILINE)
_BUDGET = TacticBudget(HEARTBEATS, 20.0)
_TIDY_SECONDS = 4.0


@dataclass(frozen=True, slots=True)
class Draft:
    """A proof that was found with `lemmas` among its hypotheses, which are now theorems."""

    tactics: str
    lemmas: tuple[str, ...] = ()
    tidy: bool = False
    """Whether it has yet to be tidied."""

    def within(self, declaration: str, full_names: dict[str, str]) -> "Draft":
        """With the full name of each lemma whose namespace the declaration is not in."""
        names = {name: full_names.get(name, name) for name in self.lemmas}
        far = {x: full for x, full in names.items() if not declaration.startswith(full[: -len(x)])}
        lemmas = tuple(far.get(name, name) for name in self.lemmas)
        return replace(self, tactics=renamed(self.tactics, far), lemmas=lemmas)


def standalone_signature(signature: str, goal: str) -> str | None:
    """With binders for the types and instances that it takes from the printed `goal`.

    None if it speaks of any other variable of the goal's.
    """
    hypotheses = [(n, kind) for names, kind in parse_goal(goal).hypotheses for n in names.split()]
    bound = {name for found in _BOUND.findall(signature) for name in " ".join(found).split()}
    free = (name_components(signature) - bound) & {name for name, _ in hypotheses}
    types = {name for name, kind in hypotheses if _SORT.match(kind)}
    if not free <= types:
        return None
    binders = []
    for name, kind in hypotheses:
        own = words(kind) & {name for name, _ in hypotheses}
        if name in free:
            binders.append(f"{{{name} : {'Type' if kind == 'Type' else kind.split()[0] + ' _'}}}")
        elif name.startswith("inst") and own and own <= free:
            binders.append(f"[{kind}]")
    return " ".join([*binders, signature])


async def fill_in(
    job: FileJob, edits: Sequence[Edit], drafts: Sequence[Draft | None]
) -> tuple[str, list[HoleResult]]:
    """Makes `edits` to a job's file, and fills the holes of the result with `drafts`, in order.

    Returns the audited text and its holes. Nothing is written.
    """
    source = Source(job.source.path, job.source.edited(edits))
    new = job.on(source)
    document = new.document
    try:
        async with document.lease() as worker:
            holes = [hole async for hole in document.scan(worker)]
        if len(holes) != len(drafts):
            raise LeanFailure("the new theorems change the file's holes")
        declared = {hole.declaration.rpartition(".")[2]: hole.declaration for hole in holes}
        for hole, draft in zip(holes, drafts, strict=True):
            if draft is None or hole.obstacle:
                continue
            allow = new.allowances(hole)
            async with open_session(document, hole, 0, allow) as session:
                lines = await _citing(session, draft.within(hole.declaration, declared))
                async with session.turn():
                    new.settle(hole, await new.offer(session.worker, hole, [lines], allow))
        result = await new.audited()
    finally:
        document.close()
    by_place = {(hole.line, hole.column): hole for hole in result.holes}
    filled = [by_place[hole.line, hole.column] for hole in holes]
    succeeded = all(hole.proof for hole, draft in zip(filled, drafts, strict=True) if draft)
    if succeeded and len(_faults(document)) > len(_faults(job.document)):
        raise LeanFailure("the new theorems bring errors with them")
    return result.edited, filled


def _faults(document: Document) -> list[Diagnostic]:
    """Under `warningAsError`, a hole is itself an error."""
    return [error for error in document.errors if not error.text.startswith("declaration uses")]


async def _citing(session: Session, draft: Draft) -> list[str]:
    """Names each lemma in the calls that use it. Failing that, it is made a hypothesis again."""
    if not (draft.lemmas or draft.tidy):
        return draft.tactics.split("\n")

    def uncleared(line: re.Match[str]) -> str:
        rest = [name for name in line[1].split() if name not in draft.lemmas]
        return line[0].replace(line[1], " ".join(rest)) if rest else ""

    async def closes(tactics: str) -> bool:
        return (await session.run(session.root, tactics, _BUDGET)).closes

    cleared = {name for line in _CLEAR.findall(draft.tactics) for name in line.split()}
    tactics = _CLEAR.sub(uncleared, draft.tactics)
    needed = [name for name in draft.lemmas if name not in cleared]
    for name in reversed(needed.copy()):
        if await closes(_assuming(fewer := [other for other in needed if other != name], tactics)):
            needed = fewer
    listed = ", ".join(needed)
    cited = _USES_HYPOTHESES.sub(
        lambda call: f"{call[1]} [{listed}{', ' if call[2] else ']'}", tactics
    )
    proof = Proof(cited if needed and await closes(cited) else _assuming(needed, tactics))
    return script(await tidy(session, proof, TacticBudget(), _TIDY_SECONDS))


def _assuming(lemmas: Sequence[str], tactics: str) -> str:
    return "".join(f"have := @{name}\n" for name in lemmas) + tactics
