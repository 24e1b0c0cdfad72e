"""Where to put holes into a failing proof: around the smallest part first, then ever wider."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from tacwright.core.outline import Fault, Outline, ProofPart
from tacwright.core.text import mask
from tacwright.repair.patches import Patch, ProofText, names_in

_MISSING_ARM = re.compile(r"[Aa]lternative [`']([^`\s]+)[`'] has not been provided")
_MISSING_CASES = re.compile(r"[Mm]issing cases?:\n(.*?)(?:\n\n|\Z)", re.DOTALL)
_BRANCHES = ("cdot", "case", "case'", "tacticNext_=>_")
"""The steps that take one of the goals which an earlier step has left."""
_OPENER = re.compile(r"(?:\bby|=>|·|;) +")


def is_unsolved(fault: Fault) -> bool:
    return fault.text.startswith("unsolved goals")


def lacks_arm(fault: Fault) -> bool:
    return bool(_MISSING_ARM.search(fault.text))


def lacks_case(fault: Fault, path: Sequence[ProofPart]) -> bool:
    """Whether a branch is missing, as opposed to one that falls short."""
    follows_branch = is_unsolved(fault) and bool(path) and path[-1].kind in _BRANCHES
    return follows_branch or lacks_arm(fault) or bool(_MISSING_CASES.search(fault.text))


def steps_of(path: Sequence[ProofPart]) -> list[tuple[ProofPart, ProofPart]]:
    """Each block on the path with its step there, the innermost first."""
    return [pair for pair in pairwise(path) if pair[0].role == "block"][::-1]


def to_last_step(path: Sequence[ProofPart], fault: Fault) -> list[ProofPart]:
    """Goals that are left open are blamed on a whole block. This leads on to its last step."""
    blocks = [part for part in path[-1].descendants() if part.role == "block"] if path else []
    if path and path[-1].role == "block":
        blocks = [path[-1]]
    if not (is_unsolved(fault) and blocks and blocks[0].children):
        return list(path)
    inside = (part for part in blocks if part.start >= fault.start and part.children)
    block = next(inside, blocks[0])
    return [*(part for part in path if part is not block), block, block.children[-1]]


def holes_for(count: int, *, bulleted: bool = False) -> list[str]:
    return ["· sorry"] * count if count > 1 or (count and bulleted) else ["sorry"]


def goals_left(fault: Fault) -> int:
    return len(re.findall(r"^⊢", fault.text, re.MULTILINE))


def missing_cases(
    text: ProofText, faults: Sequence[Fault], path: Sequence[ProofPart]
) -> Iterator[Patch]:
    """`faults` are all those at one place."""
    names = [found[1] for fault in faults if (found := _MISSING_ARM.search(fault.text))]
    listed = (found[1] for fault in faults if (found := _MISSING_CASES.search(fault.text)))
    patterns = [line.strip() for cases in listed for line in cases.split("\n")]
    for owner in reversed(path):
        arms = [part for part in owner.children if part.role == "arm"]
        if arms and (names or patterns):
            hole = "sorry" if any(p.role == "block" for p in arms[-1].children) else "by sorry"
            lines = [f"| {_unwrapped(case)} => {hole}" for case in [*names, *patterns]]
            patch = text.append(arms[-1], len(text.before(arms[-1].start)), lines)
            yield replace(patch, hints=names_in(text.of(owner)))
            return


def narrow(text: ProofText, fault: Fault, path: Sequence[ProofPart]) -> Iterator[Patch]:
    """Holes that leave all other steps as they are."""
    steps = steps_of(path)
    if is_unsolved(fault) and steps:
        block, last = steps[0]
        column = len(text.before(block.children[0].start))
        added = text.append(
            last, column, holes_for(goals_left(fault), bulleted=last.kind == "cdot")
        )
        added = replace(added, hints=names_in(text.of(last)))
        # A `simp` that stops short is better mended than followed by another step.
        is_closer = re.match(r"simp|norm_num|aesop", text.of(last)) and " at " not in text.of(last)
        alone = text.replace(last.start, last.stop, "sorry")
        yield from (alone, added) if is_closer else (added, alone)
        return
    step = steps[0][1] if steps else None
    inner = path[path.index(step) :] if step else path
    for outer, part in reversed([*pairwise(inner)]):
        # The function of an application is no proof by itself, nor is a lemma in a list.
        is_head = outer.kind == "app" and part is outer.children[0]
        is_whole = outer is step and outer.kind in ("exact", "apply", "refine")
        is_listed = any(one.role == "argument" for one in inner[: inner.index(part)])
        if part.role in ("term", "name", "tactic") and not (is_head or is_whole or is_listed):
            yield text.replace(part.start, part.stop, "sorry")
    if step:
        yield text.replace(step.start, step.stop, "sorry")


def wide(text: ProofText, path: Sequence[ProofPart]) -> Iterator[Patch]:
    """From the failing step to the end of its block; from earlier steps; and so on outwards."""
    for depth, (block, step) in enumerate(steps_of(path)):
        steps = block.children
        index = steps.index(step)
        # Its goal came from the step that made the branches, so that is the next to go.
        while index and depth and steps[index].kind in _BRANCHES:
            index -= 1
        firsts = [index] if depth else [index, index - 1, 0]
        for first in dict.fromkeys(max(first, 0) for first in firsts):
            yield text.replace(steps[first].start, steps[-1].stop, "sorry")


def whole(text: ProofText, root: ProofPart, margin: int) -> Patch:
    """`margin` is the column of the declaration."""
    blocks = [p for term in root.children[:1] if term.kind == "byTactic" for p in term.children]
    if root.role != "value" or (blocks and blocks[0].stop == root.stop):
        part = blocks[0] if root.role == "value" else root
        return text.replace(part.start, part.stop, "sorry")
    old = text.replace(root.start, root.stop, "")
    start = len(text.bytes[: root.start].rstrip())
    start = root.start if "--" in text.before(start) else start
    kept = old.text.removesuffix(text.before(root.start)).split("\n")[:-1]
    lines = "".join(f"\n{' ' * (margin + 2)}{line.strip()}" for line in [*kept, "sorry"])
    return Patch(start, root.stop, f" := by{lines}", old.hints)


def field_value(text: ProofText, outline: Outline, name_stop: int) -> Patch | None:
    """For the value of the field of a structure whose name ends there."""
    parts = (part for node in outline.nodes for part in node.descendants())
    for part in (one for one in parts if one.start > name_stop):
        if part.role == "arm":
            return text.replace(part.children[-1].start, part.stop, "sorry")
        if mask(text.between(name_stop, part.start)).code.rstrip().endswith(":="):
            return text.replace(part.start, part.stop, "sorry")
    return None


def unparsed(text: ProofText, byte: int, start: int, stop: int) -> Iterator[Patch]:
    """Puts a step that fails in place of the one that Lean cannot read, going by layout alone.

    The proof lies between `start` and `stop`.
    """
    byte = min(byte, stop)
    if text.bytes[byte : byte + 1] in (b",", b";", b")"):
        yield Patch(byte, byte + 1, "")
    own = text.line_start(byte)
    previous = text.line_start(len(text.bytes[:own].rstrip()))
    for line in dict.fromkeys([own, previous]):
        written = text.between(line, text.line_stop(line))
        code = mask(written).code
        margin = len(code) - len(code.lstrip())
        for column in [*(found.end() for found in _OPENER.finditer(code)), margin][::-1]:
            first = line + len(written[:column].encode())
            if start < first <= byte and code[column:].strip():
                deeper = (
                    rf"[^\n]*(?:\n\s*?^ {{{max(margin, column * (column < 12)) + 1},}}\S[^\n]*)*"
                )
                found = re.match(deeper, text.between(first, stop), re.MULTILINE)
                assert found
                yield text.replace(first, first + len(found[0].encode()), "fail")


def outermost_start(text: ProofText, byte: int) -> int:
    """Of the tactic at column 0 that has that byte, going by layout alone."""
    starts = re.finditer(rb"^(?![\s|])", text.bytes[: byte + 1], re.MULTILINE)
    return max((found.start() for found in starts if found.start() <= byte), default=0)


def _unwrapped(pattern: str) -> str:
    inner = re.fullmatch(r"\(([^()]*)\)", pattern)
    return inner[1] if inner else pattern
