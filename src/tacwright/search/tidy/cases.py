"""Names the cases of an induction or a split, and merges those that have the same proof."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from operator import eq

from tacwright.core.printed import parse_goal
from tacwright.core.script import OPEN_ARM, script
from tacwright.core.states import Proof, State
from tacwright.search.tidy.editor import Editor

_SPLITTER = re.compile(r"(?:induction|cases|fun_induction|fun_cases|split)\b(?:(?!;| with\b).)*")
_TAG = re.compile(r"case (?:\S+\.)?(\S+)\n")
_RENAMING = re.compile(r"rename_i ([^\n;]+)")


async def name_cases(editor: Editor, state: State, proof: Proof) -> Proof:
    """Turns bullets into `| cons x xs ih =>`, or else `next h =>`, if any case binds something."""
    if len(proof.children) < 2 or not _SPLITTER.fullmatch(proof.tactic):
        return proof
    states = (await editor.first_step(state, proof)).states
    if len(states) != len(proof.children) or editor.seconds_left <= 0:
        return proof
    before = (await editor.session.goals(state))[0]
    tags, bound, bodies, wanted = [], [], [], list[State]()
    for case, child in zip(states, proof.children, strict=True):
        if editor.seconds_left <= 0:
            return proof
        printed = (await editor.session.goals(case))[0]
        hidden = (await editor.session.describe(case)).hidden
        names, body = _renamed(hidden[_inherited(before, printed) :], child)
        tags.append(tag[1] if (tag := _TAG.match(printed)) else "_")
        bound.append("".join(f" {name}" for name in names))
        bodies.append(body)
        wanted += (await editor.run(case, f"rename_i{bound[-1]}")).states if names else [case]
    if not any(bound):
        return proof

    def written(head: str, start: str) -> str:
        pairs = zip(tags, bound, strict=True)
        arms = (start.format(tag, "@" * bool(names)) + names + OPEN_ARM for tag, names in pairs)
        return "\n".join([head, *arms])

    # An alternative names a constructor's fields, which need not be the hidden hypotheses.
    for start in ("| {0}", "| {1}{0}"):
        tactic = written(f"{proof.tactic} with", start)
        if list((await editor.run(state, tactic, apart=True)).states) == wanted:
            break
    else:
        tactic = written(proof.tactic, "next" if proof.tactic.startswith("split") else "case {0}")
    named = Proof(tactic, tuple(bodies))
    return named if await editor.closes(state, named) else proof


def _inherited(before: str, after: str) -> int:
    """How many of the inaccessible hypotheses of a printed goal the goal before it had too."""
    old, new = (
        re.findall(r"(\S+)✝", " ".join(names for names, _ in parse_goal(goal).hypotheses))
        for goal in (before, after)
    )
    return len(list(takewhile(bool, map(eq, old, new))))


def _renamed(names: tuple[str, ...], proof: Proof) -> tuple[list[str], Proof]:
    """A case's names and its proof, once its own first `rename_i` has moved into the names."""
    if not (renaming := _RENAMING.fullmatch(proof.tactic)) or len(proof.children) != 1:
        return list(names), proof
    chosen = renaming[1].split()
    others = ["_" if name in chosen else name for name in names[: -len(chosen)]]
    return [*others, *chosen], proof.children[0]


def merged_arms(proof: Proof) -> Iterator[Proof]:
    """The alternatives that have the commonest proof, as a last `| _ =>`."""
    head, *arms = proof.tactic.split("\n")
    if not head.endswith(" with") or len(arms) != len(proof.children) or len(arms) < 3:
        return
    texts = ["\n".join(script(child)) for child in proof.children]
    common, count = Counter(texts).most_common(1)[0]
    if count > 1:
        kept = [number for number, text in enumerate(texts) if text != common]
        tactic = "\n".join([head, *(arms[number] for number in kept), f"| _{OPEN_ARM}"])
        children = tuple(proof.children[number] for number in [*kept, texts.index(common)])
        yield replace(proof, tactic=tactic, children=children)
