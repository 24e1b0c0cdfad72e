"""Writes a proof tree as a tactic script, and reads one back."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from tacwright.core.states import Proof

OPEN_ARM = " => ?_"
"""Ends an alternative of `induction` or `cases` whose proof is a child's."""
_CONTINUES = re.compile(r"[\s|)\]}⟩_]|<;>")
_UNFINISHED = ("<;>", ",", ":=")


def script(proof: Proof) -> list[str]:
    """The lines of the script, with the outermost tactics at column 0."""
    lines = proof.tactic.split("\n")
    if proof.children and sum(line.endswith(OPEN_ARM) for line in lines) == len(proof.children):
        return _fill_arms(lines, [script(child) for child in proof.children])
    for child in proof.children:
        # A bullet takes one goal, so goals that depend on each other go without.
        if len(proof.children) == 1 or child.goal_count > 1:
            lines += script(child)
        else:
            lines += bullet(script(child))
    return lines


def scripts_for_all(scripts: Sequence[list[str]]) -> Iterator[list[str]]:
    """Scripts that may close every goal of a `sorry`, given one for each goal."""
    distinct = [lines for index, lines in enumerate(scripts) if lines not in scripts[:index]]
    yield from distinct
    if len(distinct) > 1:
        if all(len(lines) == 1 for lines in distinct):
            yield ["solve " + " ".join(f"| {lines[0]}" for lines in distinct)]
        yield ["solve", *(line for s in distinct for line in [f"| {s[0]}", *indent(s[1:], 2)])]


def read_script(block: str) -> Proof:
    """A tree whose `script` is `block` but for spacing. What it cannot take apart is one step."""
    tactics = outermost_tactics(block) or [block]
    bullets: list[str] = []
    while len(tactics) > 1 and tactics[-1].startswith("· "):
        bullets.insert(0, tactics.pop())
    if len(bullets) > 1:
        proof = Proof(tactics.pop(), tuple(read_script(body_after(one, 1)) for one in bullets))
    else:
        proof = _read_arms(bullets[0] if bullets else tactics.pop())
    while tactics:
        proof = Proof(tactics.pop(), (proof,))
    return proof if "\n".join(script(proof)).split() == block.split() else Proof(block)


def body_after(text: str, position: int) -> str:
    """The block of tactics that starts after `position`, moved to column 0."""
    column = position - text.rfind("\n", 0, position) - 1
    return textwrap.dedent(" " * column + text[position:]).strip()


def _read_arms(tactic: str) -> Proof:
    head, *arms = re.split(r"\n(?=\| )", tactic)
    starts = [found for arm in arms if (found := re.match(r"\|[^\n]*? =>(?=\s)", arm))]
    if not head.endswith(" with") or not arms or len(starts) < len(arms):
        return Proof(tactic)
    bodies = (read_script(body_after(start.string, start.end())) for start in starts)
    return Proof("\n".join([head, *(f"{start[0]} ?_" for start in starts)]), tuple(bodies))


def outermost_tactics(block: str) -> list[str]:
    """Cuts a block at the lines that start a tactic at column 0, going by layout alone."""
    tactics: list[list[str]] = []
    in_comment = unfinished = False
    for line in block.split("\n"):
        if tactics and (not line or _CONTINUES.match(line) or unfinished or in_comment):
            tactics[-1].append(line)
            in_comment &= "-/" not in line
        elif line.strip() and not line.startswith("--"):
            tactics.append([line])
            in_comment = line.startswith("/-") and "-/" not in line[2:]
        else:
            continue
        if line.strip():
            unfinished = line.rstrip().endswith(_UNFINISHED)
    return ["\n".join(lines).rstrip() for lines in tactics]


def bullet(lines: list[str]) -> list[str]:
    return ["· " + lines[0], *indent(lines[1:], 2)]


def indent(lines: list[str], columns: int) -> list[str]:
    return [" " * columns + line if line else line for line in lines]


def _fill_arms(lines: list[str], bodies: list[list[str]]) -> list[str]:
    filled = []
    for line in lines:
        if not line.endswith(OPEN_ARM):
            filled.append(line)
            continue
        head, body = line.removesuffix(" ?_"), bodies.pop(0)
        if len(body) == 1 and len(head) + len(body[0]) < 80:
            filled.append(f"{head} {body[0]}")
        else:
            filled += [head, *indent(body, len(line) - len(line.lstrip()) + 2)]
    return filled
