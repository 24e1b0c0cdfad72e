"""Mends one declaration, an error at a time. Lean judges every change."""

import re
import textwrap
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.outline import Fault, ProofPart
from tacwright.core.text import WORD, mask
from tacwright.fill.hole import HOPELESS
from tacwright.fill.job import FileJob
from tacwright.fill.repair import gaps, rewrites
from tacwright.fill.repair.bridge import find_bridge
from tacwright.fill.repair.patches import Patch
from tacwright.fill.repair.version import Version
from tacwright.fill.settle import Settler
from tacwright.fill.source import Source
from tacwright.lean.document import Document, Edit
from tacwright.lean.inspection import lemmas_named, remarks
from tacwright.lean.process import MissingPart
from tacwright.lean.session import open_session
from tacwright.lean.survey import survey_command
from tacwright.provers import plain_search
from tacwright.search.attempt import Pass

_NOT_FOUND = Verdict(Outcome.EXHAUSTED, "nothing was found to mend it")
_MOST_FAULTS = 24
_NEAR_NAMES = 6
_ROOTS_TRIED = 8
_NARROW, _BRIDGE, _WIDE = (0.25, 0.15), 0.15, (0.3, 0.15, 0.15, 0.1)
"""The shares of the time for each kind of search at one error, in their order."""


class DeclarationRepair:
    """Use it in a `with` block, which frees what the workers hold of its versions."""

    def __init__(self, base: Document, path: Path, settler: Settler) -> None:
        self._base, self._path, self._settler = base, path, settler
        self._documents = ExitStack()
        self._failure = _NOT_FOUND
        self._lost_names: tuple[str, ...] = ()
        self._may_guess, self._guessed_blindly = True, False
        """Lean reports some errors only if there is no other, so a wrong guess can seem right."""
        self.admitted: bytes | None = None
        """The text with `sorry` for the proof, if that compiles."""

    def __enter__(self) -> "DeclarationRepair":
        return self

    def __exit__(self, *_: object) -> None:
        self._documents.close()

    async def mend(self, text: bytes, start: int) -> Version | Verdict:
        """`text` ends with the declaration, which begins at `start`. A verdict says why not."""
        version = await self._elaborate(text, start)
        for _ in range(_MOST_FAULTS):
            if not version.unparsed or not (readable := await self._make_readable(version)):
                break
            version = readable
        found = await self._mend_each(version)
        if isinstance(found, Verdict) and self._guessed_blindly:
            self._may_guess = False
            return await self._mend_each(version)
        return found

    async def _mend_each(self, first: Version) -> Version | Verdict:
        version = first
        for _ in range(_MOST_FAULTS):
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

    async def _elaborate(self, text: bytes, start: int) -> Version:
        version = await Version.of(self._base, text, start)
        self._documents.callback(version.document.close)
        return version

    async def _patched(self, version: Version, patch: Patch) -> Version:
        self._base = version.document
        return await self._elaborate(version.text.patched(patch), version.start)

    async def _make_readable(self, version: Version) -> Version | None:
        text, fault, values = version.text, version.unparsed[0], _values(version)
        values = [value for value in values if value.start <= fault.start]
        if not values:
            return None
        start, stop = values[-1].start, len(text.bytes.rstrip())
        everything = gaps.whole(text, replace(values[-1], stop=stop, children=()), _margin(version))
        if not _are_provable(await self._patched(version, everything), everything):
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

    async def _root(self, version: Version) -> ProofPart | None:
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
            if _are_provable(new, patch) and not new.new_faults(version, patch, fault):
                self.admitted = self.admitted or (None if new.faults else new.text.bytes)
                return part
        if values and "termination" in fault.text:
            return replace(value or values[0], role="name")
        where = "a definition" if value else "its statement"
        self._failure = Verdict(
            Outcome.BROKEN_STATEMENT, f"the error is in {where}, not in a proof"
        )
        return None

    async def _mend_fault(self, version: Version, root: ProofPart) -> Version | None:
        text, fault = version.text, version.faults[0]
        if "termination" in fault.text.partition("\n")[0]:
            ending = text.append(root, _margin(version), ["decreasing_by all_goals sorry"])
            return await self._fill_first(version, fault, [ending], _NARROW[:1])
        path = version.path(fault)
        if root not in path:
            return None
        path = path[path.index(root) :]
        block, step = next(iter(gaps.steps_of(path)), (None, None))
        likely = [patch async for patch in self._likely(version, fault, path, step)]
        # A variant could only hide a name that is not known, as `simpa` does if `simp` suffices.
        may_vary = self._may_guess and not rewrites.UNKNOWN.search(fault.text)
        guesses = [*rewrites.variants(text, path, step)] if may_vary else []
        if block and step and len(block.children) > 1 and not gaps.is_unsolved(fault):
            guesses.append(text.remove(step, block.children))
        onward = None
        for patch in dict.fromkeys([*likely, *guesses]):
            if text.patched(patch) != text.bytes:
                new = await self._patched(version, patch)
                if not (faults := new.new_faults(version, patch, fault)):
                    self._guessed_blindly |= bool(new.faults) and patch not in likely
                    return new
                if patch in likely and not onward and _gets_further(new, patch, faults[0]):
                    onward = new
        here = [other for other in version.faults if other.start == fault.start]
        holes = [*gaps.missing_cases(text, here, path)] or [*gaps.narrow(text, fault, path)]
        everything = text.patched(gaps.whole(text, root, _margin(version)))
        holes, wider = (
            [patch for patch in patches if text.patched(patch) != everything]
            for patches in (holes, [p for p in gaps.wide(text, path) if p not in holes])
        )
        return (
            await self._fill_first(version, fault, holes, _NARROW)
            or (await self._bridge(version, fault, block, step) if block and step else None)
            or onward
            or await self._fill_first(version, fault, wider, _WIDE)
        )

    async def _likely(
        self, version: Version, fault: Fault, path: Sequence[ProofPart], step: ProofPart | None
    ) -> AsyncIterator[Patch]:
        """The changes that Lean's own messages point to."""
        text, document, number = version.text, version.document, version.command.number
        own = step or path[0]
        for patch in [*rewrites.successor(text, fault), *rewrites.other_arms(text, fault)]:
            yield patch
        with suppress(MissingPart):
            if found := rewrites.UNKNOWN.search(fault.text):
                near = await lemmas_named(document, number, found[1], _NEAR_NAMES, near=True)
                names = [lemma.name for lemma in near if not (lemma.deprecated or lemma.sorried)]
                for patch in rewrites.renamings(text, fault, found[1], names):
                    yield patch
            for said in await remarks(document, number):
                if own.start <= (start := document.byte_at(said.line, said.column)) < own.stop:
                    stop = document.byte_at(said.end_line, said.end_column)
                    for patch in rewrites.successor(text, Fault(start, stop, said.text)):
                        yield patch
        for patch in rewrites.removals(text, fault, path):
            yield patch

    async def _bridge(
        self, version: Version, fault: Fault, block: ProofPart, step: ProofPart
    ) -> Version | None:
        text, later = version.text, block.children[block.children.index(step) + 1 :]
        if not later:
            return None
        gap = text.replace(step.start, later[-1].stop, "sorry")
        opened = await self._patched(version, gap)
        if not _are_provable(opened, gap):
            return None
        margin, settings = " " * len(text.before(later[0].start)), self._settler.settings
        rest = textwrap.dedent(margin + text.between(later[0].start, later[-1].stop))
        hints = text.replace(step.start, step.stop, "").hints + self._lost_names
        policy = plain_search(settings).policy(Pass(hints=hints))
        async with open_session(opened.document, opened.holes_in(gap)[0]) as session:
            tactic = await find_bridge(session, policy, rest, _BRIDGE * settings.timeout)
        if tactic:
            patch = text.replace(step.start, step.stop, tactic)
            new = await self._patched(version, patch)
            return None if new.new_faults(version, patch, fault) else new
        return None

    async def _prove_anew(self, version: Version, root: ProofPart) -> Version | None:
        self._failure = _NOT_FOUND  # A false goal in the old proof says nothing of the whole.
        if root.role == "name":
            return None
        patch = gaps.whole(version.text, root, _margin(version))
        return await self._fill_first(version, version.faults[0], [patch], [1.0])

    async def _fill_first(
        self, version: Version, fault: Fault, patches: Iterable[Patch], shares: Sequence[float]
    ) -> Version | None:
        """The first of `patches` that does away with the error, and whose holes can be proved."""
        times = [share * self._settler.settings.timeout for share in shares]
        for patch in patches:
            if not times:
                break
            new = await self._patched(version, patch)
            faults = new.new_faults(version, patch, fault)
            if faults and gaps.is_unsolved(faults[0]) and faults[0].stop == patch.end:
                # The steps that are gone had several goals to close.
                column = " " * len(new.text.before(patch.end - len("sorry")))
                holes = f"\n{column}".join(gaps.holes_for(1 + gaps.goals_left(faults[0])))
                patch = replace(patch, text=patch.text.removesuffix("sorry") + holes)
                new = await self._patched(version, patch)
                faults = new.new_faults(version, patch, fault)
            is_open = not faults and _are_provable(new, patch)
            if is_open and (filled := await self._fill(new, patch, times.pop(0))):
                return filled
        return None

    async def _fill(self, version: Version, patch: Patch, seconds: float) -> Version | None:
        settler, holes = self._settler.within(seconds), version.holes_in(patch)
        source = Source(self._path, version.document.text)
        job = FileJob(source, version.document, settler.settings)
        for hole in set(version.document.holes).difference(holes):
            job.pass_over(hole)
        for hole in holes:
            job.hints[hole] = patch.hints + self._lost_names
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


def _values(version: Version) -> list[ProofPart]:
    return [part for part in version.outline.nodes if part.role == "value"]


def _first(path: Sequence[ProofPart], among: Sequence[ProofPart]) -> ProofPart | None:
    return next((part for part in path if part in among), None)


def _margin(version: Version) -> int:
    return len(version.text.before(version.start))


def _breaks_line(version: Version, edit: Edit) -> bool:
    return edit.text.startswith("\n") and version.text.before(edit.start).endswith(" ")


def _has_helpers(version: Version, start: int, stop: int) -> bool:
    """Those of a `where` are declarations, which other proofs may cite."""
    return bool(re.search(WORD.format("where"), mask(version.text.between(start, stop)).code))


def _are_provable(version: Version, patch: Patch) -> bool:
    holes = version.holes_in(patch)
    return bool(holes) and not version.unparsed and not any(hole.obstacle for hole in holes)


def _gets_further(version: Version, patch: Patch, fault: Fault) -> bool:
    """Whether the next error is about something after the patch."""
    is_at_the_end = gaps.is_unsolved(fault) or gaps.lacks_arm(fault)
    return not version.unparsed and (fault.start >= patch.end or is_at_the_end)
