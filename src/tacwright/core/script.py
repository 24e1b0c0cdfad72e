"""Writes a proof tree as a tactic script."""

import re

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
