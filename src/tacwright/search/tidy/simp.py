"""Rewrites calls of `simp` and `simp_all` by what `simp?` says that they used."""

import re
from collections.abc import Callable
from dataclasses import replace

from tacwright.core.states import Proof, State
from tacwright.search.tidy.editor import Editor
from tacwright.search.tidy.syntax import TacticCall, split_chain, split_have

_NAME = re.compile(r"(?:← ?)?(?:[\w'!?]+\.)*([\w'!?]+)")


async def drop_unused_arguments(editor: Editor, state: State, proof: Proof) -> Proof:
    """Lean's linter warns of these. One run finds them all, however long the list is."""

    def trimmed(call: TacticCall, used: list[str]) -> TacticCall:
        # Lean may print a name with more or less of its namespace than was written.
        names = {found[1] for item in used if (found := _NAME.fullmatch(item))}
        return call.with_items(
            item for item in call.items if not (name := _NAME.fullmatch(item)) or name[1] in names
        )

    return await _rewrite(editor, state, proof, lambda call, _: bool(call.items), trimmed)


async def squeeze(editor: Editor, state: State, proof: Proof) -> Proof:
    """Turns a `simp` that is not last into `simp only`, so that later steps keep working."""
    return await _rewrite(
        editor,
        state,
        proof,
        lambda call, is_last: call.is_flexible and not is_last,
        lambda call, used: replace(call, only=True).with_items(used),
    )


async def _rewrite(
    editor: Editor,
    state: State,
    proof: Proof,
    applies: Callable[[TacticCall, bool], bool],
    change: Callable[[TacticCall, list[str]], TacticCall],
) -> Proof:
    """Changes each call in the first step, which may be a chain such as `cases n <;> simp`."""
    links = [] if split_have(proof.tactic) else split_chain(proof.tactic)
    for number, link in enumerate(links):
        text = _without_combinator(link)
        call, is_last = TacticCall.read(text), number + 1 == len(links) and not proof.children
        if not call or call.name == "grind" or not applies(call, is_last):
            continue
        used = await _used(editor, state, _without_combinator("".join(links[:number])), call)
        if used is None or (changed := change(call, used)) == call:
            continue
        others = [*links[:number], changed.text + link[len(text) :], *links[number + 1 :]]
        if await editor.proves(state, other := replace(proof, tactic="".join(others))):
            proof, links[number] = other, others[number]
    return proof


def _without_combinator(link: str) -> str:
    return link.rstrip().removesuffix(" <;>")


async def _used(editor: Editor, state: State, before: str, call: TacticCall) -> list[str] | None:
    """What `call` uses on all the goals that `before` leaves. None if Lean does not say."""
    states = (await editor.run(state, before, apart=True)).states if before else (state,)
    used: list[str] = []
    for goal in states:
        step = await editor.run(goal, replace(call, name=f"{call.name}?").text)
        if step.failure or not (squeezed := TacticCall.read(" ".join(step.tactic.split()))):
            return None
        used += squeezed.items
    return used if states else None
