"""Goes through a file's errors from the top, and mends the proofs that they are in."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import takewhile

from tacwright.core.errors import InputError, LeanFailure
from tacwright.core.holes import Edit
from tacwright.core.outcomes import CommandVerdict, Diagnostic, Outcome, Verdict
from tacwright.core.text import WORD, mask
from tacwright.fill.commands import declared_in, end_of, section_variables
from tacwright.fill.repair.declaration import DeclarationRepair
from tacwright.fill.repair.version import DeclarationVersion
from tacwright.fill.results import FileResult, HoleResult, Progress, costs
from tacwright.fill.selection import Place, Selection, Span
from tacwright.fill.settle import Settler
from tacwright.fill.source import Source
from tacwright.lean.document import Command, Document
from tacwright.lean.header import normalize
from tacwright.lean.lakefile import name_parts
from tacwright.lean.survey import survey_version


@dataclass(frozen=True, slots=True)
class _Broken:
    result: HoleResult
    """Until the last audit, a repair has the outcome `unaudited`."""
    number: int = 0
    """Its place among the commands of the text with all repairs."""
    last_line: int = 0
    """Likewise in that text."""
    stand_in: tuple[str, str] | None = None
    """If it is not mended: its text, and the same with `sorry` for the proof."""


class FileRepair:
    def __init__(self, source: Source, document: Document, selection: Selection) -> None:
        self.source, self.document = source, document
        """With the repairs so far."""
        self._original, self._selection = source, selection
        self._broken: list[_Broken] = []
        self._seconds, self._matched = 0.0, set[Place]()

    @property
    def selection(self) -> Selection:
        """With its lines as they are now."""
        moved = _line_map(self._original.text, self.source.text)
        places = (replace(place, line=moved(place.line)) for place in self._selection.places)
        return replace(self._selection, places=tuple(places))

    @property
    def other_places(self) -> dict[Place, int]:
        """Those that are in no broken proof, each with its line as it is now."""
        pairs = zip(self._selection.places, self.selection.places, strict=True)
        return {place: now.line for place, now in pairs if place not in self._matched}

    def original_line(self, line: int) -> int:
        return _line_map(self.source.text, self._original.text)(line)

    async def run(self, settler: Settler, progress: Progress, runner: int) -> None:
        done = 0
        while found := await self._next_error(done):
            command, stop, error = found
            text = self.source.text.encode()
            done = max(stop, self.document.byte_at(error.line, error.column)) + 1
            shift = self.source.text.count("\n") - self._original.text.count("\n")
            first, last = command.line, command.line + text.count(b"\n", command.start, stop)
            name = declared_in(text, command)
            own, span = Place(error.line - shift, error.column), Span(first - shift, last - shift)
            if name and self._selection.takes(name, own, span):
                self._matched.update(self._selection.within(span))
                progress.hole_found()
                progress.proving(runner, self.source.path, own.line, name)
                verdict = await self._mend(settler, command, stop, self._unmended(name, own, error))
                progress.searched(self.source.path, own.line, name, verdict)
                progress.hole_settled(filled=verdict.passed)
                done += len(self.source.text.encode()) - len(text)

    async def _next_error(self, after: int) -> tuple[Command, int, Diagnostic] | None:
        """With the command that it belongs to, and where that ends."""
        document = self.document

        def first() -> Diagnostic | None:
            later = (e for e in document.errors if document.byte_at(e.line, e.column) >= after)
            return min(later, key=lambda error: (error.line, error.column), default=None)

        while True:
            await document.scan_all(first)
            if not (error := first()):
                return None
            byte = document.byte_at(error.line, error.column)
            begun = [
                c for c in document.commands if after - 1 <= c.start <= byte and c.start < c.stop
            ]
            # A proof that breaks off is blamed on the word that follows it.
            if len(begun) > 1 and byte == begun[-1].start and "expected" in error.text:
                begun.pop()
            if begun and begun[-1].number not in document.passed_over:
                stop = await end_of(document, begun[-1])
                if byte <= stop or "unexpected" in error.text:
                    return begun[-1], stop, error
            after = byte + 1

    def _unmended(self, name: str, place: Place, error: Diagnostic) -> HoleResult:
        return HoleResult(
            file=self.source.path,
            line=place.line,
            column=place.column or 0,
            declaration=name,
            outcome=Outcome.TIMEOUT,
            proof=None,
            seconds=0.0,
            detail="the run was interrupted",
            goal="",
            axioms=(),
            assumes=(),
            complete=False,
            lean_version=self.document.lean_version,
            broken=error.text,
        )

    async def _mend(
        self, settler: Settler, command: Command, stop: int, blank: HoleResult
    ) -> Verdict:
        text, started, start = self.source.text.encode(), time.monotonic(), command.start
        old = text[start:stop].decode()
        self._broken.append(_Broken(blank))
        with DeclarationRepair(self.document, self.source.path, settler) as repair:
            try:
                found = await repair.mend(text[:stop] + b"\n", start)
            except LeanFailure as error:
                found = Verdict(Outcome.CRASHED, str(error))
            if isinstance(found, DeclarationVersion) and (
                lost := _changed_variables(text, start, stop, found)
            ):
                detail = f"a proof was found, but `{lost}` is an argument only if the proof uses it"
                found = Verdict(Outcome.REJECTED, detail)
            blank = replace(blank, seconds=time.monotonic() - started, **costs(repair.usage))
            if not isinstance(found, DeclarationVersion):
                admitted = repair.admitted and repair.admitted[start:-1].decode()
                failed = replace(blank, outcome=found.outcome, detail=found.detail)
                if found.counterexample is not None:
                    failed = replace(failed, counterexample=dict(found.counterexample))
                stand_in = (old, admitted) if admitted else None
                self._broken[-1] = replace(self._broken[-1], result=failed, stand_in=stand_in)
                return replace(found, seconds=blank.seconds)
            new = found.text.bytes[start:].decode().removesuffix("\n")
            kept, replaces, proof = _difference(old, new)
            start += len(kept.encode())
            edit = Edit(start, start + len(replaces.encode()), "", proof, "")
            source = Source(self.source.path, self.source.edited([edit]))
            # The workers hold the mended text only until the end of this block.
            document = found.document.with_text(source.text)
            await document.scan_all(lambda: document.has_reached(found.command.stop))
        self._seconds += self.document.elaboration_seconds
        self.document.close()
        self.source, self.document = source, document
        mended = replace(blank, outcome=Outcome.UNAUDITED, proof=proof, replaces=replaces)
        self._broken[-1] = _Broken(mended, command.number, command.line + new.count("\n"))
        return Verdict(Outcome.PROVED, seconds=blank.seconds)

    async def rebased(self, result: FileResult, settler: Settler) -> FileResult:
        """`result` is that of filling the holes of `source`. This adds the repairs to it, with
        their verdicts in the final text, and gives all places as they were in the file."""
        back = self.original_line
        holes = [replace(hole, line=back(hole.line)) for hole in result.holes]
        errors = tuple(replace(error, line=back(error.line)) for error in result.lean_errors)
        result = replace(result, original=self._original.original, lean_errors=errors)
        repairs = [one.result for one in self._broken]
        if any(one.proof is not None for one in repairs):
            try:
                repairs = await self._audited(result, settler)
            except (LeanFailure, InputError) as error:
                detail = f"the repaired file did not pass the last audit: {error}"
                holes, repairs = (
                    [_withdrawn(h, detail) for h in some] for some in (holes, repairs)
                )
                result = replace(result, edited=result.original)
        broken = {one.declaration for one in repairs if one.proof is None}
        holes = [h for h in holes if h.goal or h.declaration not in broken]
        return replace(
            result, holes=tuple(sorted([*holes, *repairs], key=lambda h: (h.line, h.column)))
        )

    async def _audited(self, result: FileResult, settler: Settler) -> list[HoleResult]:
        seconds, text = self._seconds + self.document.elaboration_seconds, normalize(result.edited)
        entries = await survey_version(self.document, text, settler.settings, seconds)
        by_number, repairs = {entry.number: entry for entry in entries}, []
        for one in self._broken:
            added = sum(len(hole.lemmas) for hole in result.holes if hole.line <= one.last_line)
            is_mended = one.result.proof is not None
            repairs.append(
                _judged(one.result, by_number.get(one.number + added)) if is_mended else one.result
            )
        return repairs

    def compilable(self, text: str) -> str:
        """With `sorry` for the proofs that are still broken, so that other files can import it."""
        for old, new in (one.stand_in for one in self._broken if one.stand_in):
            text = text.replace(old, new, 1)
        return text


def _changed_variables(text: bytes, start: int, stop: int, new: DeclarationVersion) -> str:
    """A definition, unlike a theorem, takes those section variables that its body names."""
    old, now = (mask(part.decode()).code for part in (text[start:stop], new.text.bytes[start:]))
    if re.search(WORD.format("theorem|lemma|example"), old):
        return ""
    changed = set(re.findall(r"[\w']+", old)) ^ set(re.findall(r"[\w']+", now))
    return min(changed & section_variables(text[:start].decode()), default="")


def _judged(repair: HoleResult, entry: CommandVerdict | None) -> HoleResult:
    names = (repair.declaration, entry.declaration if entry else "")
    written, found = (name_parts(name)[-1:] for name in names)
    if entry is None or written not in (found, ("instance",)):
        raise LeanFailure(f"{repair.declaration}: Lean does not reach it")
    if not (verdict := entry.verdict).passed:
        raise LeanFailure(f"{repair.declaration}: {verdict.detail}")
    about = {name: getattr(verdict, name) for name in ("outcome", "detail", "axioms", "assumes")}
    return replace(repair, complete=verdict.valid, **about)


def _withdrawn(hole: HoleResult, detail: str) -> HoleResult:
    if hole.proof is None:
        return hole
    found = f"{detail}; the search found:\n{hole.proof}"
    return replace(hole, outcome=Outcome.UNAUDITED, proof=None, detail=found, complete=False)


def _difference(old: str, new: str) -> tuple[str, str, str]:
    """What both start with, then each one's part up to what both end with. No word is cut."""
    before, after = (re.findall(r"\s|\S+", text) for text in (old, new))
    head = _shared(before, after)
    before, kept, after = before[head:], before[:head], after[head:]
    tail = _shared(before[::-1], after[::-1])
    return "".join(kept), "".join(before[: len(before) - tail]), "".join(after[: len(after) - tail])


def _shared(one: list[str], other: list[str]) -> int:
    return len([*takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))])


@lru_cache(maxsize=8)
def _line_map(old: str, new: str) -> Callable[[int], int]:
    """From a line of `old` to the same line of `new`, or to the nearest that replaces it."""
    matcher = SequenceMatcher(None, old.split("\n"), new.split("\n"), autojunk=False)
    changes = matcher.get_opcodes() if old != new else []

    def moved(line: int) -> int:
        for _, first, last, start, stop in changes:
            if first < line <= last:
                return max(1, min(start + line - first, stop))
        return line

    return moved
