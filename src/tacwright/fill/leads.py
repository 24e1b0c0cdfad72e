"""What a failed search can still tell: a partial proof, its open goals, and the lemmas it lacks."""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

from tacwright.core.errors import LeanFailure
from tacwright.core.holes import Edit, Hole
from tacwright.core.layout import layouts, place
from tacwright.core.outcomes import Verdict
from tacwright.core.plans import Planning, Status
from tacwright.core.script import script
from tacwright.core.settings import ProveSettings
from tacwright.core.states import Proof, Session, TacticBudget
from tacwright.core.target import Unworkable
from tacwright.core.usage import Usage
from tacwright.fill.hole import HoleTarget
from tacwright.fill.job import FileJob
from tacwright.fill.results import Leads
from tacwright.lean.document import Document
from tacwright.lean.session import LeanSession, open_session
from tacwright.search.attempt import Pass
from tacwright.search.graph import Graph
from tacwright.search.sketch import best_sketch
from tacwright.search.tactic_prover import TacticProver
from tacwright.search.tidy import tidy
from tacwright.searchers import plain_search

_SHARE, _MOST_SECONDS = 0.1, 2.0
"""Of `--timeout`, for the sketch, and as much again for the lemmas that would close the hole."""
_TESTING = (500, 0.2)
"""Rounds and seconds."""


@dataclass(frozen=True, slots=True)
class _Assuming(HoleTarget):
    """A proof that is found for it is judged, but never offered as an edit."""

    async def audit(self, session: Session, proof: Proof) -> Verdict:
        # A step that is not needed would make its lemma seem to be.
        lines = script(await tidy(session, proof, TacticBudget(), _MOST_SECONDS))
        return await cast(LeanSession, session).judge("\n".join(lines), 10 * _MOST_SECONDS)


async def find_leads(
    job: FileJob, hole: Hole, graph: Graph | None, settings: ProveSettings
) -> Leads:
    planning, leads = job.plannings.get(hole, Planning()), Leads()
    if len(hole.goals) > 1:
        return Leads(planning.sketch)
    seconds = min(_SHARE * settings.timeout, _MOST_SECONDS)
    searcher = plain_search(settings)
    with suppress(LeanFailure, Unworkable):
        async for sketch, lacking in _sketches(job, hole, planning, graph, searcher, seconds):
            if goals := await _open_goals(job, hole, sketch):
                leads = Leads(sketch, goals, lacking)
                break
        if not settings.assume_sorried and (lemmas := await _sorried(job, hole, searcher, seconds)):
            leads = replace(leads, would_close=lemmas)
    # A plan of the user's own is shown even if it is wrong, since it says where.
    is_own = bool(planning.plans) and planning.plans[0].source == "file"
    return replace(leads, sketch=planning.sketch) if is_own and not leads.sketch else leads


async def _sketches(
    job: FileJob,
    hole: Hole,
    planning: Planning,
    graph: Graph | None,
    searcher: TacticProver,
    seconds: float,
) -> AsyncIterator[tuple[str, tuple[str, ...]]]:
    """The best first, each with the statements from which it proves the goal, if it does."""
    *steps, main = planning.accepted[-1].subgoals if planning.accepted else [None]
    if planning.sketch and main and main.status is Status.PROVEN:
        unproved = (Status.STUCK, Status.PENDING, Status.PROVING)
        yield planning.sketch, tuple(s.statement for s in steps if s and s.status in unproved)
    elif planning.sketch:
        yield planning.sketch, ()
    if graph:
        async with open_session(job.document, hole, 0, job.allowances(hole)) as session:
            found = await best_sketch(session, graph, searcher.policy(Pass()), seconds)
        if found:
            yield "\n".join(script(found)), ()


async def _open_goals(job: FileJob, hole: Hole, sketch: str) -> tuple[str, ...]:
    """Empty if the sketch does not compile in its place, or a test refutes what it leaves."""
    if not (placed := await place_sketch(job.document, hole, sketch)):
        return ()
    edit, document = placed
    try:
        holes = [h for h in document.holes if 0 <= h.start - edit.start < len(edit.text.encode())]
        for left in holes:
            for site in range(len(left.goals)):
                async with open_session(document, left, site) as session:
                    found = (await session.explorer.test(session.root, *_TESTING)).counterexample
                if found and found.sure:
                    return ()
        return tuple(goal for left in holes for goal in left.goals)
    finally:
        document.close()


async def place_sketch(document: Document, hole: Hole, sketch: str) -> tuple[Edit, Document] | None:
    """In the first layout that brings no new error. The document is the caller's to close."""
    text = document.text.encode()
    command = next(one for one in document.commands if one.number == hole.command)
    last = command.line + text.count(b"\n", command.start, command.stop)
    known = sum(error.line <= last for error in document.errors)
    for fill in layouts(text, hole, sketch.split("\n")):
        (edit,) = place(text, [fill])
        new = text[: edit.start] + edit.text.encode() + text[edit.stop : command.stop]
        version = await document.elaborated(new.decode() + "\n")
        if len(version.errors) <= known and not any(
            left.obstacle for left in version.holes if left.start >= edit.start
        ):
            return edit, version
        version.close()
    return None


async def _sorried(
    job: FileJob, hole: Hole, searcher: TacticProver, seconds: float
) -> tuple[str, ...]:
    """The lemmas with a `sorry` from which a brief search proves the hole."""
    document, proved = job.document, job.proved_before(hole.start)
    earlier = [h for h in document.holes if h.command < hole.command]
    unproved = {h.declaration for h in earlier if (h.line, h.column) not in proved}
    if not (unproved or document.context.folder):
        return ()
    target = _Assuming(job, hole, replace(job.allowances(hole), sorried=True), ())
    turn = Pass(seconds=seconds, hints=(*sorted(unproved)[-8:], *job.hints.get(hole, ())))
    assumed = (await searcher.attempt(target, turn, Usage())).verdict.assumes
    settled = {h.declaration for h in earlier} - unproved
    return tuple(name for name in assumed if name not in settled)
