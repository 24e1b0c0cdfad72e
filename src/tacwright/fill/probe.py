"""Makes a hole at any place in a proof, in a copy of the text, to work on its goal."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from tacwright.core.errors import InputError
from tacwright.core.holes import Hole
from tacwright.fill.commands import command_at, declared_in
from tacwright.fill.query import HoleQuery
from tacwright.fill.selection import is_named_by
from tacwright.lean.document import Document
from tacwright.lean.inspection import outline
from tacwright.repair import gaps
from tacwright.repair.patches import ProofText


def byte_of(document: Document, path: Path, line: int, column: int | None) -> int:
    """With no column, that of the first word on the line."""
    lines = document.text.split("\n")
    if line > len(lines):
        raise InputError(f"{path}:{line}: the file has only {len(lines)} lines")
    own = lines[line - 1]
    return document.byte_at(line, len(own) - len(own.lstrip(" ·")) if column is None else column)


@asynccontextmanager
async def hole_for(
    document: Document, path: Path, query: HoleQuery
) -> AsyncIterator[tuple[Document, Hole]]:
    """A `sorry` that matches; else the goal before the step at that place; else the statement."""
    if query.matching(document.holes) or not (query.line or query.declaration):
        yield document, query.hole(document, path)
        return
    text = ProofText(document.text.encode())
    if query.line:
        byte = byte_of(document, path, query.line, query.column)
    else:
        named = (
            c
            for c in document.commands
            if is_named_by(declared_in(text.bytes, c), query.declaration or "")
        )
        if not (found := next(named, None)):
            raise InputError(f"{path}: it has no declaration named {query.declaration}")
        byte = found.start
    place, command = f"{path}:{query.line or query.declaration}", command_at(document, byte)
    parts = await outline(document, command.number)
    values = [part for part in parts.nodes if part.role == "value" and byte <= part.stop]
    if steps := gaps.steps_of(parts.around(byte, byte)):
        block, step = steps[0]
        patch = text.replace(step.start, block.children[-1].stop, "sorry")
    elif values:
        patch = gaps.whole(text, values[0], len(text.before(command.start)))
    else:
        raise InputError(f"{place}: there is no proof at this place")
    patched = ProofText(text.bytes[: command.stop]).patched(patch).decode() + "\n"
    with closing(await document.elaborated(patched)) as copy:
        hole = next((hole for hole in copy.holes if patch.start <= hole.start < patch.end), None)
        if hole is None or hole.obstacle:
            cause = hole.obstacle.detail if hole and hole.obstacle else "Lean does not reach it"
            raise InputError(f"{place}: it has no goal to work on: {cause}")
        yield copy, hole
