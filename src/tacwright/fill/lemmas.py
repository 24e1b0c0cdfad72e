"""`--lemmas`: moves the lemmas at the start of a hole's proof out in front of its declaration."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tacwright.core.errors import InputError, LeanFailure
from tacwright.core.holes import Edit, Hole
from tacwright.core.outcomes import Outcome
from tacwright.core.script import outermost_tactics
from tacwright.fill.job import FileJob
from tacwright.fill.results import FileResult, HoleResult
from tacwright.fill.theorems import Draft, fill_in, standalone_signature
from tacwright.planning.steps import fresh_name, name_components, renamed

_HAVE = re.compile(r"have (?P<name>[^\s:(]+) (?P<signature>.*?) := by\s(?P<proof>.*)", re.DOTALL)
_COMMENT_LINES = re.compile(rb"(?:^[ \t]*--[^\n]*\n)*[ \t]*\Z", re.MULTILINE)
_LOOKED_BACK = 2_000
_ROUNDS = 6


@dataclass(frozen=True, slots=True)
class _Filling:
    """Where a `sorry` stands in the rewritten file, and what is to replace it."""

    hole: Hole
    draft: Draft | None
    signature: str = ""
    """Set for a new theorem, which `hole` was the first to need."""
    name: str = ""


async def with_lemmas(job: FileJob, result: FileResult, taken: set[str]) -> FileResult:
    """The file is audited anew. A lemma that cannot stand by itself stays where it was.

    `taken` has the names of the theorems that the run has added, in any file, and gains these.
    """
    staying, unshared = set[tuple[Hole, str]](), set[Hole]()
    for _ in range(_ROUNDS):
        places, edits = _lay_out(job, staying, unshared, {*taken})
        if not edits:
            break
        taken |= {place.name for place in places}
        try:
            edited, filled = await fill_in(job, edits, [place.draft for place in places])
        except (InputError, LeanFailure):
            break
        failed = [p for p, hole in zip(places, filled, strict=True) if p.draft and not hole.proof]
        if not failed:
            return _merged(result, edited, places, filled)
        taken -= {place.name for place in places}
        unproved, owners = {p.name for p in failed}, {p.name: p.hole for p in places}
        for place in failed:
            cited = place.draft.lemmas if place.draft else ()
            if unproved.intersection(cited):
                continue
            # In another namespace or section, the same text can be another statement.
            if any(owners[name] != place.hole for name in cited):
                unshared.add(place.hole)
            else:
                staying.add((place.hole, place.signature))
    return result


def _lay_out(
    job: FileJob, staying: set[tuple[Hole, str]], unshared: set[Hole], taken: set[str]
) -> tuple[list[_Filling], list[Edit]]:
    """The new text's holes in their order, and the edits that add the theorems, unproved.

    `staying` has the lemmas that are not moved, by hole and signature; "" stands for all of them.
    A hole in `unshared` uses no theorem that was made for another.
    """
    text, scripts = job.source.text.encode(), job.scripts
    taken |= name_components(job.source.text)
    named: dict[str, str] = {}
    places, edits = [], []
    for command in job.document.commands:
        holes = [hole for hole in job.document.holes if hole.command == command.number]
        start, margin = _room_before(text, command.start)
        new, old = list[_Filling](), list[_Filling]()
        for hole in holes:
            if hole not in scripts or margin is None or (hole, "") in staying:
                old.append(_Filling(hole, Draft(scripts[hole]) if hole in scripts else None))
                continue
            tactics, kept, names = outermost_tactics(scripts[hole]), [], dict[str, str]()
            while len(tactics) > 1 and (have := _HAVE.fullmatch(tactics[0])):
                signature = standalone_signature(have["signature"], hole.goals[0])
                tactic = renamed(tactics.pop(0), names)
                if signature is None or (hole, signature) in staying:
                    kept.append(tactic)
                    continue
                if signature not in named or hole in unshared:
                    name = named[signature] = fresh_name(have["name"], taken)
                    taken.add(name)
                    proof = textwrap.dedent(renamed(have["proof"], names))
                    new.append(_Filling(hole, Draft(proof, (*names.values(),)), signature, name))
                names[have["name"]] = named[signature]
            rest = "\n".join([*kept, renamed("\n".join(tactics), names)])
            old.append(
                _Filling(hole, Draft(rest, (*names.values(),)) if names else Draft(scripts[hole]))
            )
        if new:
            theorems = "".join(f"{_statement(place)}\n  sorry\n\n" for place in new)
            edits.append(Edit(start, start, textwrap.indent(theorems, margin or ""), "", ""))
        places += [*new, *old]
    return places, edits


def _statement(place: _Filling) -> str:
    return f"theorem {place.name} {place.signature} := by"


def _room_before(text: bytes, command: int) -> tuple[int, str | None]:
    """The start of the comment lines just above a command, and its margin if it begins a line."""
    line = text.rfind(b"\n", 0, command) + 1
    if text[line:command].strip():
        return command, None
    above = _COMMENT_LINES.search(text, max(0, line - _LOOKED_BACK), command)
    return above.start() if above else line, text[line:command].decode()


def _merged(
    result: FileResult, edited: str, places: Sequence[_Filling], filled: Sequence[HoleResult]
) -> FileResult:
    """Holes keep their places in the file as it was read, and take the verdicts of the new one."""
    added: dict[Hole, list[str]] = {}
    changed = {}
    for place, new in zip(places, filled, strict=True):
        if place.signature:
            added.setdefault(place.hole, []).append(f"{_statement(place)}\n  {new.proof}")
        elif place.draft:
            changed[place.hole.line, place.hole.column] = new, tuple(added.get(place.hole, ()))

    def merged(hole: HoleResult) -> HoleResult:
        if hole.outcome is Outcome.SKIPPED or (hole.line, hole.column) not in changed:
            return hole
        new, lemmas = changed[hole.line, hole.column]
        kept = {name: getattr(hole, name) for name in ("line", "column", "seconds", "plans")}
        return replace(new, lemmas=lemmas, **kept)

    return replace(result, holes=tuple(map(merged, result.holes)), edited=edited)
