"""What a search that failed has found out, for a model to go on from."""

from tacwright.core.plans import Status, Subgoal
from tacwright.core.script import script
from tacwright.core.states import Policy, Session
from tacwright.models.context import ContextEntry, Section
from tacwright.search.attempt import Attempt
from tacwright.search.sketch import best_sketch

_SKETCH_SECONDS, _CHECK_SECONDS = 1.0, 10.0


def proved_lemmas(attempt: Attempt) -> str:
    """As `have`s with their proofs."""
    return "\n".join(
        f"{one.statement} := by\n  " + (one.proof or "").replace("\n", "\n  ")
        for one in _proven(attempt)
    )


def provable(attempt: Attempt) -> list[ContextEntry]:
    """Those same lemmas, for a model that has to state them again."""
    return [ContextEntry(Section.PROVABLE, one.statement, 8) for one in _proven(attempt)]


async def setbacks(
    session: Session, attempt: Attempt, policy: Policy | None = None
) -> list[ContextEntry]:
    """The lemmas that it refuted or could not prove, and how far its best partial proof got."""
    entries = []
    for plan in attempt.planning.accepted if attempt.planning else ():
        for step in plan.subgoals[:-1]:
            if step.status is Status.FALSE:
                entries.append(
                    ContextEntry(Section.REFUTED, f"{step.statement} -- {step.detail}", 6)
                )
            elif step.status is Status.STUCK:
                said = f"-- It guessed this lemma, and could not prove it:\n{step.statement}"
                entries.append(ContextEntry(Section.STUCK, said, 6))
    graph = attempt.graph if attempt.graph and attempt.graph.root.state == session.root else None
    if graph and (sketch := await best_sketch(session, graph, policy, _SKETCH_SECONDS)):
        text = "\n".join(script(sketch))
        draft = await session.drafts(session.root).check(text, _CHECK_SECONDS)
        goals = "\n\n".join(goal for gap in (draft.gaps if draft else ()) for goal in gap.goals)
        entries.append(ContextEntry(Section.STUCK, f"{text}\n/- This leaves:\n{goals}\n-/", 7))
    return entries


def _proven(attempt: Attempt) -> list[Subgoal]:
    plans = attempt.planning.accepted if attempt.planning else []
    return [one for plan in plans[-1:] for one in plan.subgoals[:-1] if one.proof]
