"""Gets the most out of a model's proof: mends its errors, and fills or refutes its gaps.

What cannot be mended becomes a `sorry`, so that the steps after it still count.
"""

import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from tacwright.core.drafts import Mistake, OpenGap, Review
from tacwright.core.holes import Hole
from tacwright.core.layout import layouts, place
from tacwright.core.library import FoundLemma
from tacwright.core.outline import Fault, ProofPart
from tacwright.core.script import scripts_for_all
from tacwright.core.states import Policy, Session
from tacwright.core.text import WORD, mask
from tacwright.core.usage import Usage
from tacwright.planning.cache import SubgoalCache
from tacwright.repair import gaps, lean3, rewrites
from tacwright.repair.bridge import find_bridge
from tacwright.repair.gap_prover import WHOLE_PROOF, GapProver, GapTarget
from tacwright.repair.mender import MOST_FAULTS, NEAR_NAMES, Mender, holes_around
from tacwright.repair.patches import Patch, ProofText, names_in
from tacwright.repair.version import Version
from tacwright.search.attempt import OutOfTime, Pass, Prover, Timer

_SEARCHING = re.compile(WORD.format(r"(?:exact|apply|rw|try)\?"))
_OVERTIME_SHARE, _LEAST_OVERTIME = 0.25, 1.0
"""Once the time for searches is spent, this is left for making gaps of the other errors."""
_WHOLE_SHARE = 0.5
"""Of a gap's time, for the whole goal with the names in a proof of which nothing could be kept."""


class _NoDrafts(Exception):
    """The back end cannot run a script on past its first error."""


@dataclass(frozen=True, slots=True)
class DraftReviewer:
    """Implements `Reviewer`."""

    prover: Prover
    policy: Callable[[Pass], Policy]
    seconds: float
    """For the search in one gap."""
    cache: SubgoalCache | None = None
    tests: bool = True
    """Whether the tester may look at the gaps."""

    def start(self, turn: Pass, usage: Usage) -> GapProver:
        return GapProver(self.prover, turn, usage, self.cache, self.tests)

    async def explain(self, session: Session, text: str, timer: Timer) -> Review | None:
        return await DraftMender(self, session, timer, None).review(text)

    async def mend(
        self, session: Session, text: str, timer: Timer, turn: Pass, usage: Usage
    ) -> Review | None:
        return await DraftMender(self, session, timer, self.start(turn, usage)).review(text)


class DraftMender(Mender[Version]):
    """For one draft of a proof of the session's root. Without a prover, it changes nothing."""

    def __init__(
        self, reviewer: DraftReviewer, session: Session, timer: Timer, prover: GapProver | None
    ) -> None:
        super().__init__()
        self._reviewer, self._session, self._timer, self._prover = reviewer, session, timer, prover
        self._drafts = session.drafts(session.root)
        self._mistakes: list[Mistake] = []
        self._unread: list[int] = []
        """The places in `_mistakes` of the parser's errors, each of which has left a `fail`."""
        self._searched: set[str] = set()
        """The goals of the gaps that stand for failing steps."""
        self._near: dict[str, list[FoundLemma]] = {}
        self._seconds = reviewer.seconds
        self._overtime = max(_OVERTIME_SHARE * timer.left, _LEAST_OVERTIME - min(timer.left, 0))
        self._latest: Version
        """The last version that was settled on, which counts if the time runs out."""

    async def review(self, text: str) -> Review | None:
        """None if the back end cannot tell."""
        try:
            version = self._latest = await self._check(
                _with_sorries(text) if self._prover else text
            )
        except _NoDrafts:
            return None
        with suppress(OutOfTime):
            if self._prover is None:
                for fault in version.faults:
                    self._mistakes.append(await self._mistake(version, fault))
            else:
                for stage in (self._make_readable, self._mend_each, self._fill_own):
                    self._latest = await stage(self._latest)
                    self._latest = await self._without_open_lemmas(self._latest)
        told = {mistake.fault for mistake in self._mistakes}
        untold = (fault for fault in self._latest.faults if fault not in told)
        self._mistakes += [Mistake(_text(self._latest), fault) for fault in untold]
        return self._reviewed(self._latest)

    async def with_proof(
        self, review: Review, gap: Hole, proofs: Sequence[str], timer: Timer
    ) -> Review:
        """With a proof of each goal of one of its gaps, if they fit there."""
        self._timer = timer
        version = await self._placed(await self._check(review.script), gap, proofs)
        return self._reviewed(await self._without_open_lemmas(version)) if version else review

    async def _without_open_lemmas(self, version: Version) -> Version:
        """If the rest is a whole proof without them, and without the lemmas that need them."""
        shorter = version
        while places := [*(f.start for f in shorter.faults), *(h.start for h in shorter.holes)]:
            path = shorter.outline.around(min(places), min(places))
            if len(path) < 2 or len(path[0].children) < 2 or "have" not in path[1].kind.lower():
                return version
            shorter = await self._patched(shorter, shorter.text.remove(path[1], path[0].children))
        return shorter

    def _reviewed(self, version: Version) -> Review:
        false, doubted = (
            (self._prover.refutations, self._prover.doubts) if self._prover else ({}, {})
        )
        left = (
            OpenGap(
                hole,
                next((false[goal] for goal in hole.goals if goal in false), ""),
                self._searched.isdisjoint(hole.goals),
                next(filter(None, map(doubted.get, hole.goals)), ""),
            )
            for hole in version.holes
        )
        script = version.text.bytes.decode()
        return Review(script, tuple(self._mistakes), tuple(left), not version.faults)

    async def _check(self, text: str) -> Version:
        if (seconds := min(WHOLE_PROOF.seconds, self._timer.left + self._overtime)) <= 0:
            raise OutOfTime
        if (draft := await self._drafts.check(text, seconds)) is None:
            raise _NoDrafts
        unparsed = () if draft.outline.parses else draft.outline.errors
        return Version(ProofText(text.encode()), draft.outline, draft.gaps, unparsed)

    async def _patched(self, version: Version, patch: Patch) -> Version:
        return await self._check(version.text.patched(patch).decode())

    async def _make_readable(self, version: Version) -> Version:
        if version.unparsed:
            readings = [await self._check(text) for text in lean3.readings(_text(version))]
            version = min(
                readings, key=lambda v: (bool(v.unparsed), len(v.faults)), default=version
            )
        for _ in range(MOST_FAULTS):
            if not version.unparsed:
                return version
            if not (new := await self._read_on(version, version.unparsed[0])):
                break
            version = self._latest = new
        return version

    async def _read_on(self, version: Version, fault: Fault) -> Version | None:
        """Past the first step that Lean cannot parse."""
        text, size = version.text, len(version.text.bytes)
        if fault.start != fault.stop:
            return None  # It was refused, or ran out of time.
        respelt = [*lean3.respelt(text, fault.start)]
        rest = text.replace(gaps.outermost_start(text, fault.start), size, "fail")
        for patch in [*respelt, *gaps.unparsed(text, fault.start, -1, size), rest]:
            new = await self._patched(version, patch)
            mended = max(new.text.line_stop(patch.end) + 1, patch.moved(fault.start))
            mended = patch.moved(fault.start) + 1 if patch in respelt else mended
            if all(later.start >= mended for later in new.unparsed):
                if patch.text.endswith("fail"):
                    self._lost_names += patch.hints
                    self._unread.append(len(self._mistakes))
                    shown = replace(fault, start=min(fault.start, patch.start), stop=patch.stop)
                    self._mistakes.append(Mistake(_text(version), shown))
                return new
        return None

    async def _mend_each(self, version: Version) -> Version:
        for _ in range(MOST_FAULTS):
            if version.unparsed or not version.faults or not version.outline.nodes:
                break
            if new := await self._in_lean_4(version):
                version = self._latest = new
                continue
            fault, root = version.faults[0], version.outline.nodes[0]
            number = await self._note(version, fault)
            self._share_time(len(version.faults) + len(self._own_gaps(version)))
            if self._timer.left > 0 and (new := await self._mend_first(version, root, 0)):
                self._mark(number, mended=True)
            elif not (new := await self._admit(version, root, number)):
                break
            version = self._latest = new
        return version

    async def _in_lean_4(self, version: Version) -> Version | None:
        """A habit shows in many places at once, so no change to one of them would seem to help."""
        fault, script = version.faults[0], _text(version)
        for text in (
            lean3.with_namespace(script, fault),
            lean3.with_new_goals(version.text, version.faults),
        ):
            new = await self._check(text) if text != script else None
            if new and not new.unparsed:
                there = (other.text for other in new.faults if other.start == fault.start)
                if not any(map(rewrites.UNKNOWN.search, there)):
                    return new
        return None

    async def _note(self, version: Version, fault: Fault) -> int:
        """The place in `_mistakes` of what is said about an error."""
        mistake = await self._mistake(version, fault)
        if self._unread and version.text.between(fault.start, fault.stop) == "fail":
            self._mark(self._unread[0], goal=mistake.goal)
            return self._unread.pop(0)
        self._mistakes.append(mistake)
        return len(self._mistakes) - 1

    def _mark(self, number: int, **changes: str | bool) -> None:
        self._mistakes[number] = replace(self._mistakes[number], **changes)  # type: ignore[arg-type]

    async def _mistake(self, version: Version, fault: Fault) -> Mistake:
        text, goal = version.text, ""
        steps = gaps.steps_of(version.path(fault))
        if steps and not gaps.is_unsolved(fault) and not gaps.lacks_arm(fault):
            block, step = steps[0]
            patch = text.replace(step.start, block.stop, "sorry")
            holes = (await self._patched(version, patch)).holes_in(patch)
            goal = "\n\n".join(goal for hole in holes for goal in hole.goals)
        unknown = rewrites.UNKNOWN.search(fault.text)
        near = await self._names_near(version, unknown[1]) if unknown else []
        usable = (one.statement for one in near if not (one.deprecated or one.sorried))
        return Mistake(_text(version), fault, goal, tuple(usable))

    async def _admit(self, version: Version, root: ProofPart, number: int) -> Version | None:
        """With a `sorry` for as little as will do."""
        fault, everything = version.faults[0], gaps.whole(version.text, root, 0)
        narrow, wide = holes_around(version, version.path(fault) or [root])
        # A part of a term may be false where the whole step is not.
        steps = [patch for patch in narrow if not _is_term(version, patch)]
        for patch in [*steps, *wide, everything]:
            if opened := await self._opened(version, fault, patch):
                new, patch = opened
                is_all = not mask(_text(new)).code.replace("sorry", "").strip()
                if (
                    is_all
                    and patch.hints
                    and (filled := await self._fill(new, patch, _WHOLE_SHARE))
                ):
                    self._mark(number, mended=True)
                    return filled
                self._searched.update(goal for hole in new.holes_in(patch) for goal in hole.goals)
                return new
        return None

    def _own_gaps(self, version: Version) -> list[Hole]:
        return [h for h in version.holes if not h.obstacle and self._searched.isdisjoint(h.goals)]

    async def _fill_own(self, version: Version) -> Version:
        """From the last on, so that those before it stay where they are."""
        own = [] if version.faults else self._own_gaps(version)
        hints = names_in(_text(version))
        for index in reversed(range(len(own))):
            self._share_time(index + 1)
            hole = next((hole for hole in version.holes if hole.start == own[index].start), None)
            version = (hole and await self._fill_one(version, hole, 1.0, hints)) or version
            self._latest = version
        return version

    def _share_time(self, tasks: int) -> None:
        self._seconds = min(self._reviewer.seconds, self._timer.left / max(tasks, 1))

    async def _fill(self, version: Version, patch: Patch, share: float) -> Version | None:
        for start in reversed([hole.start for hole in version.holes_in(patch)]):
            hole = next((hole for hole in version.holes if hole.start == start), None)
            hints = patch.hints + self._lost_names
            if not (filled := hole and await self._fill_one(version, hole, share, hints)):
                return None
            version = filled
        return version

    async def _fill_one(
        self, version: Version, hole: Hole, share: float, hints: tuple[str, ...]
    ) -> Version | None:
        assert self._prover
        proofs = []
        for site in range(len(hole.goals)):
            target = GapTarget(self._drafts, _text(version), hole, site)
            seconds = min(share * self._seconds, self._timer.left)
            if not (proof := await self._prover.prove(target, seconds, hints)):
                return None
            proofs.append(proof)
        return await self._placed(version, hole, proofs)

    async def _placed(self, version: Version, hole: Hole, proofs: Sequence[str]) -> Version | None:
        text = version.text.bytes
        for lines in scripts_for_all([proof.split("\n") for proof in proofs]):
            for fill in layouts(text, hole, lines):
                (edit,) = place(text, [fill])
                start = edit.start - (edit.text.startswith("\n") and text[edit.start - 1] == 32)
                new = await self._patched(version, Patch(start, edit.stop, edit.text))
                if not new.unparsed and len(new.faults) <= len(version.faults):
                    return new
        return None

    async def _likely(
        self, version: Version, fault: Fault, path: Sequence[ProofPart], step: ProofPart | None
    ) -> AsyncIterator[Patch]:
        text = version.text
        if step and (named := lean3.named_cases(text.of(step))):
            probes = (text.replace(step.start, step.stop, probe) for probe in named.probes)
            before, after = [
                [
                    goal
                    for hole in (await self._patched(version, p)).holes_in(p)
                    for goal in hole.goals
                ]
                for p in probes
            ]
            yield text.replace(step.start, step.stop, named.with_arms(before, after))
            return
        for patch in lean3.renamings(text, fault, step):
            yield patch
        async for patch in super()._likely(version, fault, path, step):
            yield patch

    async def _names_near(self, version: Version, name: str) -> list[FoundLemma]:
        if name not in self._near:
            library = self._session.library
            self._near[name] = await library.names_near(lean3.capitalised(name), NEAR_NAMES)
        return self._near[name]

    async def _find_bridge(
        self, version: Version, hole: Hole, rest: str, hints: tuple[str, ...], share: float
    ) -> str | None:
        async with GapTarget(self._drafts, _text(version), hole).open() as session:
            policy = self._reviewer.policy(Pass(hints=hints))
            return await find_bridge(session, policy, rest, share * self._seconds)


def _text(version: Version) -> str:
    return version.text.bytes.decode()


def _is_term(version: Version, patch: Patch) -> bool:
    parts = version.outline.around(patch.start, patch.stop) if patch.start < patch.stop else []
    return bool(parts) and parts[-1].role in ("term", "name")


def _with_sorries(text: str) -> str:
    """In place of the tactics that search, and so belong in no finished proof."""
    for found in reversed([*_SEARCHING.finditer(mask(text).code)]):
        text = f"{text[: found.start()]}sorry{text[found.end() :]}"
    return text
