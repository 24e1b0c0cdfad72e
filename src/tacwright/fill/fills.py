"""The proofs that a file's holes have got, each laid out and audited in its declaration."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace

from tacwright.core.errors import LeanFailure
from tacwright.core.holes import Hole
from tacwright.core.layout import Fill, layouts, place
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.lean.audit import Allowances
from tacwright.lean.document import Document, EditAudit
from tacwright.lean.pool import Worker
from tacwright.lean.session import LeanSession

_AUDIT_SECONDS = 60.0
"""For each edit, on top of the time that the file took without it."""
_FEW_HOLES = 4


class Fills:
    def __init__(
        self,
        document: Document,
        text: bytes,
        assume_sorried: bool,
        revise: Callable[[Hole, Verdict], None],
    ) -> None:
        """`revise` is told when a hole's verdict changes after its offer."""
        self._document, self._text = document, text
        self._assume_sorried, self._revise = assume_sorried, revise
        self.kept: dict[Hole, Fill] = {}
        self.defers = False
        """Whether a declaration of many holes is audited once for all of them, and not for each."""
        self._command_locks: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._unconditional: list[Hole] = []
        self._unconfirmed: dict[Hole, tuple[list[list[str]], Allowances]] = {}
        self._doubted: set[Hole] = set()
        """Those whose deferred proofs could not be confirmed together."""

    def proved_before(self, position: int) -> frozenset[tuple[int, int]]:
        return frozenset((h.line, h.column) for h in self._unconditional if h.start < position)

    @property
    def proved_count(self) -> int:
        return len(self._unconditional)

    async def offer(
        self, worker: Worker, hole: Hole, scripts: Iterable[list[str]], allow: Allowances
    ) -> Verdict:
        """Keeps the first script that passes in its declaration, in the first layout that does.

        If it `defers`, a proof of the hole's goal alone may be kept until `confirm`.
        """
        offered = list(scripts)
        if offered and self._may_defer(hole):
            verdict = await self._judge_alone(worker, hole, offered[0], allow)
            if verdict.passed and not verdict.assumes:
                self.kept[hole] = next(layouts(self._text, hole, offered[0]))
                self._unconfirmed[hole] = offered, allow
                self._unconditional.append(hole)
                return verdict
        async with self._command_locks[hole.command]:
            return await self._offer_in_place(worker, hole, offered, allow)

    @property
    def are_confirmed(self) -> bool:
        return not self._unconfirmed

    async def confirm(self) -> list[Hole]:
        """Audits the deferred proofs in their declarations. Returns the holes that lose theirs."""
        lost = list[Hole]()
        async with self._document.lease() as worker:
            while self._unconfirmed:
                command = min(hole.command for hole in self._unconfirmed)
                async with self._command_locks[command]:
                    offers = {h: o for h, o in self._unconfirmed.items() if h.command == command}
                    await self._confirm(worker, sorted(offers, key=lambda hole: hole.start))
                for hole in (hole for hole in offers if hole not in self.kept):
                    lost.append(hole)
                    self._doubt_after(command, offers[hole][1])
        return lost

    def _doubt_after(self, command: int, allow: Allowances) -> None:
        """Later proofs may rest on a declaration that has just lost one of its own."""
        for hole, fill in self.kept.items():
            if hole.command > command:
                self._unconfirmed.setdefault(hole, ([list(fill.lines)], allow))

    def _may_defer(self, hole: Hole) -> bool:
        if not self.defers or len(hole.goals) > 1 or hole in self._doubted:
            return False
        return sum(other.command == hole.command for other in self._document.holes) > _FEW_HOLES

    async def _judge_alone(
        self, worker: Worker, hole: Hole, script: list[str], allow: Allowances
    ) -> Verdict:
        session = LeanSession(worker, self._document, hole, 0, allow, negate=False, explain=False)
        try:
            with closing(session):
                await session.start()
                return await session.judge("\n".join(script), _AUDIT_SECONDS, provisional=True)
        except LeanFailure as error:
            return Verdict(Outcome.UNAUDITED, str(error))

    async def _confirm(self, worker: Worker, holes: list[Hole]) -> None:
        if len(holes) > 1:
            if await self._pass_together(worker, holes):
                for hole in holes:
                    del self._unconfirmed[hole]
                return
            await self._confirm(worker, holes[: len(holes) // 2])
            await self._confirm(worker, holes[len(holes) // 2 :])
        elif holes:
            (hole,) = holes
            if self.kept.pop(hole, None):
                self._revise(hole, Verdict(Outcome.UNAUDITED, "the run ended during its audit"))
                self._unconditional = [other for other in self._unconditional if other != hole]
            self._doubted.add(hole)
            self._revise(hole, await self._offer_in_place(worker, hole, *self._unconfirmed[hole]))
            del self._unconfirmed[hole]

    async def _pass_together(self, worker: Worker, holes: list[Hole]) -> bool:
        if any(hole not in self.kept for hole in holes):  # Its own audit was cut off.
            return False
        fills, (_, allow) = [self.kept[hole] for hole in holes], self._unconfirmed[holes[0]]
        try:
            verdicts = await self._audit_beside(worker, fills, allow)
        except LeanFailure:
            return False
        return all(verdict.passed for verdict in verdicts.values())

    async def _offer_in_place(
        self, worker: Worker, hole: Hole, scripts: list[list[str]], allow: Allowances
    ) -> Verdict:
        refusal = None
        for script in scripts:
            for fill in layouts(self._text, hole, script):
                try:
                    verdicts = await self._audit_beside(worker, [fill], allow)
                except LeanFailure as error:
                    return Verdict(Outcome.UNAUDITED, str(error))
                failed = next((v for v in verdicts.values() if not v.passed), None)
                if failed is None:
                    self.kept[hole] = fill
                    if not verdicts[hole].assumes:
                        self._unconditional.append(hole)
                    return verdicts[hole]
                refusal = refusal or failed
        return refusal or Verdict(Outcome.REJECTED, "there was no script")

    async def _audit_beside(
        self, worker: Worker, new: list[Fill], allow: Allowances
    ) -> dict[Hole, Verdict]:
        """Judges fills of one command, together with those that have passed there."""
        holes = [hole for hole in self._document.holes if hole.command == new[0].hole.command]
        known = {h: f for h, f in self.kept.items() if h not in self._unconfirmed}
        known |= {fill.hole: fill for fill in new}
        fills = sorted((known[h] for h in holes if h in known), key=lambda fill: fill.hole.start)
        # An edit moves the holes after it in its command, so only earlier commands are vouched for.
        # Its neighbours were judged by the same flags, if not in this same round.
        filled, sorried = self.proved_before(holes[0].start), self._assume_sorried
        lenient = replace(allow, filled=filled, sorried=sorried)
        audit = await self.audit(worker, fills, lenient, to_end=False)
        return {fill.hole: v for fill, v in zip(fills, audit.verdicts, strict=False)}

    async def audit(
        self, worker: Worker, fills: Sequence[Fill], allow: Allowances, *, to_end: bool
    ) -> EditAudit:
        edits, seconds = place(self._text, fills), _AUDIT_SECONDS * len(fills)
        return await self._document.audit(worker, edits, allow, seconds=seconds, to_end=to_end)
