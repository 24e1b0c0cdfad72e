"""Makes a found proof one that a person would keep. Lean checks every change."""

from dataclasses import replace
from functools import partial

from tacwright.core.errors import LeanFailure
from tacwright.core.script import read_script, script
from tacwright.core.states import Proof, Session, State, TacticBudget
from tacwright.search.tidy.cases import merged_arms, name_cases
from tacwright.search.tidy.editor import Edit, Editor
from tacwright.search.tidy.rewrites import joined, merged_simp, plainer, without_first_step
from tacwright.search.tidy.simp import drop_unused_arguments, squeeze


async def tidy(session: Session, proof: Proof, budget: TacticBudget, seconds: float) -> Proof:
    """A tidier proof of the session's root, or `proof` itself if there is none that Lean accepts.

    The changes take at most `seconds`, and so does running the result. `budget` is for each step.
    """
    lines, start = script(proof), session.clock()
    tidied, editor = read_script("\n".join(lines)), Editor(session, budget)
    try:
        for share, down, up in _PASSES:
            editor.deadline = start + share * seconds
            tidied = await editor.walk(session.root, tidied, down, up)
        editor.deadline = session.clock() + seconds
        if script(tidied) != lines and await editor.closes(session.root, tidied):
            return replace(tidied, goal_count=proof.goal_count)
    except LeanFailure:
        pass
    return proof


async def _keep(editor: Editor, state: State, proof: Proof) -> Proof:
    return proof


async def _finish(editor: Editor, state: State, proof: Proof) -> Proof:
    """These changes make a proof longer or hide its states, so no other pass follows them."""
    proof = await editor.improve(state, proof, [merged_simp])
    proof = await squeeze(editor, state, proof)
    return await editor.improve(state, await name_cases(editor, state, proof), [merged_arms])


_PASSES: list[tuple[float, Edit, Edit]] = [
    (0.3, _keep, partial(Editor.improve, rewrites=[without_first_step, joined])),
    (0.5, drop_unused_arguments, _keep),
    (
        0.75,
        partial(Editor.improve, rewrites=[plainer]),
        partial(Editor.improve, rewrites=[joined, without_first_step, plainer]),
    ),
    (1.0, _keep, _finish),
]
"""The share of the time by which each pass must end, so that a slow one cannot starve the rest,
and what it does to a step before and after it visits the steps below."""
