"""Mends the first error of a proof: by a small change if it can, else by ever wider searches."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import replace
from typing import Generic, TypeVar

from tacwright.core.holes import Hole
from tacwright.core.library import FoundLemma
from tacwright.core.outline import Fault, ProofPart
from tacwright.repair import gaps, rewrites
from tacwright.repair.patches import Patch
from tacwright.repair.version import Version

V = TypeVar("V", bound=Version)

MOST_FAULTS = 24
NEAR_NAMES = 6
_CASE, NARROW, _BRIDGE, _WIDE = 0.9, (0.25, 0.15), 0.15, (0.3, 0.15, 0.15, 0.1)
"""The shares of the time for each kind of search at one error, in their order."""


class Mender(ABC, Generic[V]):
    """A subclass says how Lean judges a version of the proof, and how its holes get filled."""

    def __init__(self) -> None:
        self._lost_names: tuple[str, ...] = ()
        """Those in the steps that Lean could not parse."""
        self._may_guess, self._guessed_blindly = True, False
        """Lean reports some errors only if there is no other, so a wrong guess can seem right."""

    @abstractmethod
    async def _patched(self, version: V, patch: Patch) -> V: ...

    @abstractmethod
    async def _fill(self, version: V, patch: Patch, share: float) -> V | None:
        """With a proof in each hole of the patch."""

    @abstractmethod
    async def _names_near(self, version: V, name: str) -> list[FoundLemma]: ...

    @abstractmethod
    async def _find_bridge(
        self, version: V, hole: Hole, rest: str, hints: tuple[str, ...], share: float
    ) -> str | None: ...

    async def _remarks(self, version: V) -> list[Fault]:
        """Lean's warnings, which may name the successor of a lemma."""
        return []

    async def _mend_first(self, version: V, root: ProofPart, margin: int) -> V | None:
        """Nothing outside `root` changes, nor all of it. `margin` is its declaration's column."""
        text, fault = version.text, version.faults[0]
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
        own_stop = min((p.stop for p in path if p.role == "argument" or p.kind == "app"), default=0)
        for patch in dict.fromkeys([*likely, *guesses]):
            if text.patched(patch) != text.bytes:
                new = await self._patched(version, patch)
                if not (faults := new.new_faults(version, patch, fault)):
                    self._guessed_blindly |= bool(new.faults) and patch not in likely
                    return new
                is_further = _gets_further(new, max(patch.end, patch.moved(own_stop)), faults[0])
                if patch in likely and not onward and is_further:
                    onward = new
        everything = text.patched(gaps.whole(text, root, margin))
        narrow, wide = (
            [patch for patch in patches if text.patched(patch) != everything]
            for patches in holes_around(version, path)
        )
        if gaps.lacks_case(fault, path):
            # No wider hole is easier, since each has that case in it.
            filled = await self._fill_first(version, fault, narrow, [_CASE])
            return filled or onward or await self._fill_first(version, fault, wide, _WIDE[:1])
        return (
            await self._fill_first(version, fault, narrow, NARROW)
            or (await self._bridge(version, fault, block, step) if block and step else None)
            or onward
            or await self._fill_first(version, fault, wide, _WIDE)
        )

    async def _likely(
        self, version: V, fault: Fault, path: Sequence[ProofPart], step: ProofPart | None
    ) -> AsyncIterator[Patch]:
        """The changes that Lean's own messages point to."""
        text, own = version.text, step or path[0]
        for patch in [*rewrites.successor(text, fault), *rewrites.other_arms(text, fault)]:
            yield patch
        # A call of the wrong type makes errors in its arguments too.
        around = [f for f in version.faults if f.start <= fault.start and fault.stop <= f.stop]
        doubted = (rewrites.doubted_name(text, one, version.path(one)) for one in around)
        for name, place in dict.fromkeys(filter(None, doubted)):
            near = await self._names_near(version, name)
            names = [lemma.name for lemma in near if not (lemma.deprecated or lemma.sorried)]
            for patch in rewrites.renamings(text, place, name, names):
                yield patch
        for said in await self._remarks(version):
            for patch in (
                rewrites.successor(text, said) if own.start <= said.start < own.stop else ()
            ):
                yield patch
        for patch in rewrites.removals(text, fault, path):
            yield patch

    async def _bridge(
        self, version: V, fault: Fault, block: ProofPart, step: ProofPart
    ) -> V | None:
        text, later = version.text, block.children[block.children.index(step) + 1 :]
        if not later:
            return None
        gap = text.replace(step.start, later[-1].stop, "sorry")
        opened = await self._patched(version, gap)
        if not opened.can_fill(gap):
            return None
        margin = " " * len(text.before(later[0].start))
        rest = textwrap.dedent(margin + text.between(later[0].start, later[-1].stop))
        hints = text.replace(step.start, step.stop, "").hints + self._lost_names
        if tactic := await self._find_bridge(opened, opened.holes_in(gap)[0], rest, hints, _BRIDGE):
            patch = text.replace(step.start, step.stop, tactic)
            new = await self._patched(version, patch)
            return None if new.new_faults(version, patch, fault) else new
        return None

    async def _fill_first(
        self, version: V, fault: Fault, patches: Iterable[Patch], shares: Sequence[float]
    ) -> V | None:
        """The first of `patches` that does away with the error, and whose holes can be proved."""
        left = list(shares)
        for patch in patches:
            if not left:
                break
            opened = await self._opened(version, fault, patch)
            if opened and (filled := await self._fill(*opened, left.pop(0))):
                return filled
        return None

    async def _opened(self, version: V, fault: Fault, patch: Patch) -> tuple[V, Patch] | None:
        """With holes for the error, and the patch that made them. None if that brings another."""
        new = await self._patched(version, patch)
        faults = new.new_faults(version, patch, fault)
        if faults and gaps.is_unsolved(faults[0]) and faults[0].stop == patch.end:
            # The steps that are gone had several goals to close.
            column = " " * len(new.text.before(patch.end - len("sorry")))
            holes = f"\n{column}".join(gaps.holes_for(1 + gaps.goals_left(faults[0])))
            patch = replace(patch, text=patch.text.removesuffix("sorry") + holes)
            new = await self._patched(version, patch)
            faults = new.new_faults(version, patch, fault)
        return (new, patch) if not faults and new.can_fill(patch) else None


def holes_around(version: Version, path: Sequence[ProofPart]) -> tuple[list[Patch], list[Patch]]:
    """For the first error: the patches that keep all other steps, and the wider ones."""
    text, fault = version.text, version.faults[0]
    here = [other for other in version.faults if other.start == fault.start]
    narrow = [*gaps.missing_cases(text, here, path)] or [*gaps.narrow(text, fault, path)]
    return narrow, [patch for patch in gaps.wide(text, path) if patch not in narrow]


def _gets_further(version: Version, end: int, fault: Fault) -> bool:
    """Whether the next error is about something after the term that was changed."""
    is_at_the_end = gaps.is_unsolved(fault) or gaps.lacks_arm(fault)
    return not version.unparsed and (fault.start >= end or is_at_the_end)
