"""Mends one declaration, an error at a time. Lean judges every change."""

import re
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from tacwright.core.holes import Edit, Hole
from tacwright.core.library import FoundLemma
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.outline import Fault, ProofPart
from tacwright.core.text import WORD, mask
from tacwright.core.usage import Spending, Usage
from tacwright.fill.hole import HOPELESS
from tacwright.fill.job import FileJob
from tacwright.fill.repair.version import DeclarationVersion
from tacwright.fill.settle import Settler
from tacwright.fill.source import Source
from tacwright.lean.document import Document
from tacwright.lean.inspection import lemmas_named, remarks
from tacwright.lean.process import MissingPart
from tacwright.lean.session import open_session
from tacwright.lean.survey import survey_command
from tacwright.repair import gaps, rewrites
from tacwright.repair.bridge import find_bridge
from tacwright.repair.mender import MOST_FAULTS, NARROW, NEAR_NAMES, Mender
from tacwright.repair.patches import Patch
from tacwright.search.attempt import Pass
from tacwright.searchers import plain_search

_NOT_FOUND = Verdict(Outcome.EXHAUSTED, "nothing was found to mend it")
_ROOTS_TRIED = 8


class DeclarationRepair(Mender[DeclarationVersion]):
    """Use it in a `with` block, which frees what the workers hold of its versions."""

    def __init__(self, base: Document, path: Path, settler: Settler) -> None:
        super().__init__()
        self._base, self._path, self._settler = base, path, settler
        self._documents = ExitStack()
        self._failure = _NOT_FOUND
        self.usage, self._spending = Usage(), Spending()
        self.admitted: bytes | None = None
        """The text with `sorry` for the proof, if that compiles."""

    def __enter__(self) -> "DeclarationRepair":
        return self

    def __exit__(self, *_: object) -> None:
        self._documents.close()

    async def mend(self, text: bytes, start: int) -> DeclarationVersion | Verdict:
        """`text` ends with the declaration, which begins at `start`. A verdict says why not."""
        version = await self._elaborate(text, start)
        for _ in range(MOST_FAULTS):
            if not version.unparsed or not (readable := await self._make_readable(version)):
                break
            version = readable
        while renamed := await self._rename_field(version):
            version = renamed
        found = await self._mend_each(version)
        if isinstance(found, Verdict) and self._guessed_blindly:
            self._may_guess = False
            return await self._mend_each(version)
        return found

    async def _mend_each(self, first: DeclarationVersion) -> DeclarationVersion | Verdict:
        version = first
        for _ in range(MOST_FAULTS):
            if not version.faults:
                verdict = await survey_command(
                    version.document, version.command.number, self._settler.settings
                )
                if verdict is None or verdict.passed:
                    return version
                return replace(verdict, detail=f"it can be made to compile, but {verdict.detail}")
            if not (root := await self._root(version)):
                return self._failure
            mended = await self._mend_fault(version, root)
            if mended is None and version is not first and len(_values(first)) == 1:
                # Earlier changes may have led the wrong way, and are no part of a new proof.
                version, root = first, await self._root(first) or root
            if not (mended := mended or await self._prove_anew(version, root)):
                return self._failure
            version = mended
        return self._failure

    async def _elaborate(self, text: bytes, start: int) -> DeclarationVersion:
        version = await DeclarationVersion.of(self._base, text, start)
        self._documents.callback(version.document.close)
        return version

    async def _patched(self, version: DeclarationVersion, patch: Patch) -> DeclarationVersion:
        self._base = version.document
        return await self._elaborate(version.text.patched(patch), version.start)

    async def _make_readable(self, version: DeclarationVersion) -> DeclarationVersion | None:
        text, fault, values = version.text, version.unparsed[0], _values(version)
        values = [value for value in values if value.start <= fault.start]
        if not values:
            return None
        start, stop = values[-1].start, len(text.bytes.rstrip())
        everything = gaps.whole(text, replace(values[-1], stop=stop, children=()), _margin(version))
        if not (await self._patched(version, everything)).can_fill(everything):
            return None  # It is a definition, whose meaning is not for guessing.
        patches = [*gaps.unparsed(text, fault.start, start, stop)]
        if not _has_helpers(version, start, stop):
            patches.append(replace(everything, text=everything.text.removesuffix("sorry") + "fail"))
        for patch in patches:
            new = await self._patched(version, patch)
            mended = max(new.text.line_stop(patch.end) + 1, patch.moved(fault.start))
            if all(later.start > mended for later in new.unparsed):
                self._lost_names += patch.hints
                return new
        return None

    async def _rename_field(self, version: DeclarationVersion) -> DeclarationVersion | None:
        """Only a field that is a proof, since another name for data may be another meaning."""
        for patch in rewrites.other_fields(version.text, version.faults):
            new = await self._patched(version, patch)
            gap = gaps.field_value(new.text, new.outline, patch.end)
            if gap and (await self._patched(new, gap)).can_fill(gap):
                return new
        return None

    async def _root(self, version: DeclarationVersion) -> ProofPart | None:
        """The largest part around the first error that is a proof. Nothing outside it changes."""
        if version.unparsed:
            self._failure = Verdict(Outcome.BROKEN_STATEMENT, "Lean cannot parse it")
            return None
        fault, values = version.faults[0], _values(version)
        path = version.path(fault)
        # Lean puts some errors at the name, such as that a recursion does not end.
        parts = path[path.index(value) :] if (value := _first(path, values)) else values[:1]
        parts = [part for part in parts if part.role in ("value", "block", "term")]
        for part in [p for p in parts if not _has_helpers(version, p.start, p.stop)][:_ROOTS_TRIED]:
            patch = gaps.whole(version.text, part, _margin(version))
            new = await self._patched(version, patch)
            if new.can_fill(patch) and not new.new_faults(version, patch, fault):
                self.admitted = self.admitted or (None if new.faults else new.text.bytes)
                return part
        if values and "termination" in fault.text:
            return replace(value or values[0], role="name")
        where = "a definition" if value else "its statement"
        self._failure = Verdict(
            Outcome.BROKEN_STATEMENT, f"the error is in {where}, not in a proof"
        )
        return None

    async def _mend_fault(
        self, version: DeclarationVersion, root: ProofPart
    ) -> DeclarationVersion | None:
        fault = version.faults[0]
        if "termination" in fault.text.partition("\n")[0]:
            ending = version.text.append(root, _margin(version), ["decreasing_by all_goals sorry"])
            return await self._fill_first(version, fault, [ending], NARROW[:1])
        return await self._mend_first(version, root, _margin(version))

    async def _names_near(self, version: DeclarationVersion, name: str) -> list[FoundLemma]:
        document, number = version.document, version.command.number
        with suppress(MissingPart):
            return await lemmas_named(
                document, number, name, NEAR_NAMES, near=True, definitions=True
            )
        return []

    async def _remarks(self, version: DeclarationVersion) -> list[Fault]:
        at = version.document.byte_at
        with suppress(MissingPart):
            said = await remarks(version.document, version.command.number)
            return [Fault(at(r.line, r.column), at(r.end_line, r.end_column), r.text) for r in said]
        return []

    async def _find_bridge(
        self,
        version: DeclarationVersion,
        hole: Hole,
        rest: str,
        hints: tuple[str, ...],
        share: float,
    ) -> str | None:
        settings = self._settler.settings
        policy = plain_search(settings).policy(Pass(hints=hints))
        async with open_session(version.document, hole) as session:
            return await find_bridge(session, policy, rest, share * settings.search_seconds)

    async def _prove_anew(
        self, version: DeclarationVersion, root: ProofPart
    ) -> DeclarationVersion | None:
        self._failure = _NOT_FOUND  # A false goal in the old proof says nothing of the whole.
        if root.role == "name":
            return None
        patch = gaps.whole(version.text, root, _margin(version))
        return await self._fill_first(version, version.faults[0], [patch], [1.0])

    async def _fill(
        self, version: DeclarationVersion, patch: Patch, share: float
    ) -> DeclarationVersion | None:
        settler, holes = self._settler, version.holes_in(patch)
        if share < 1:  # A chat model is asked only for the whole proof.
            settler = replace(settler.within(share * settler.settings.search_seconds), brief=True)
        source = Source(self._path, version.document.text)
        job = FileJob(source, version.document, settler.settings)
        for hole in set(version.document.holes).difference(holes):
            job.pass_over(hole)
        for hole in holes:
            job.hints[hole] = patch.hints + self._lost_names
            job.usage[hole], job.spending[hole] = self.usage, self._spending
            self._failure = await settler.settle(job, hole)
            if self._failure.detail.startswith(HOPELESS):
                self._failure = replace(self._failure, outcome=Outcome.BROKEN_STATEMENT)
            if not self._failure.passed:
                return None
        self._failure = _NOT_FOUND
        self._base = version.document
        # The space before a hole is of no use once its proof starts on a new line.
        edits = [
            replace(e, start=e.start - 1) if _breaks_line(version, e) else e for e in job.edits
        ]
        return await self._elaborate(source.edited(edits).encode(), version.start)


def _values(version: DeclarationVersion) -> list[ProofPart]:
    return [part for part in version.outline.nodes if part.role == "value"]


def _first(path: Sequence[ProofPart], among: Sequence[ProofPart]) -> ProofPart | None:
    return next((part for part in path if part in among), None)


def _margin(version: DeclarationVersion) -> int:
    return len(version.text.before(version.start))


def _breaks_line(version: DeclarationVersion, edit: Edit) -> bool:
    return edit.text.startswith("\n") and version.text.before(edit.start).endswith(" ")


def _has_helpers(version: DeclarationVersion, start: int, stop: int) -> bool:
    """Those of a `where` are declarations, which other proofs may cite."""
    return bool(re.search(WORD.format("where"), mask(version.text.between(start, stop)).code))
