"""One file's holes on their way to being filled, and the audits of their edits."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from tacwright.core.errors import InputError, LeanFailure
from tacwright.core.holes import Edit, Hole
from tacwright.core.layout import Fill, place
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.plans import Planning
from tacwright.core.settings import ProveSettings
from tacwright.core.usage import Spending, Usage
from tacwright.fill.fills import Fills
from tacwright.fill.results import FileResult, HoleResult, Leads, costs
from tacwright.fill.selection import Place, Selection, Span
from tacwright.fill.source import Source
from tacwright.lean.audit import Allowances
from tacwright.lean.document import Document, EditAudit, Sorried
from tacwright.lean.pool import Worker


class FileJob:
    def __init__(
        self,
        source: Source,
        document: Document,
        settings: ProveSettings,
        selection: Selection | None = None,
    ) -> None:
        self.source = source
        self.document = document
        self.selection = selection or Selection()
        """Only what it takes is reported."""
        self.checks_rest = True
        """Whether the last audit goes on after the last edit, to see that nothing there breaks."""
        self.hints: dict[Hole, tuple[str, ...]] = {}
        self.leads: dict[Hole, Leads] = {}
        self.usage: defaultdict[Hole, Usage] = defaultdict(Usage)
        self.spending: defaultdict[Hole, Spending] = defaultdict(Spending)
        self.remembered: set[Hole] = set()
        self.lemmas_seen: dict[Hole, frozenset[tuple[int, int]]] = {}
        """For each hole whose search failed, the holes before it that were proved in time."""
        self.waiting: deque[Hole] = deque()
        """Holes that no runner has taken yet."""
        self.scanned = False
        self.error: str | None = None
        self.unreached = Verdict(Outcome.TIMEOUT, "the run was interrupted")
        """What is said of a hole whose search never ended."""
        self.plannings: dict[Hole, Planning] = {}
        """Kept up to date during a search, so that an interrupted one still has its sketch."""
        self._settings = settings
        self._text = source.text.encode()
        self._verdicts: dict[Hole, Verdict] = {}
        self.fills = Fills(document, self._text, settings.assume_sorried, self._revise)
        self._settlement = asyncio.Event()

    @property
    def settled(self) -> bool:
        return self.scanned and len(self._verdicts) == len(self.document.holes)

    def settle(self, hole: Hole, verdict: Verdict) -> None:
        self._verdicts[hole] = verdict
        self._settlement.set()
        self._settlement = asyncio.Event()

    def pass_over(self, hole: Hole) -> None:
        """A search that fails waits for the holes before it, so each of those must be settled."""
        self.settle(hole, Verdict(Outcome.SKIPPED, "it was not asked for"))

    def takes(self, place: Hole | Sorried) -> bool:
        if not self.selection:
            return True
        own = Place(place.line, place.column)
        return self.selection.takes(place.declaration, own, self.span(place.command))

    def span(self, number: int) -> Span:
        command = next(one for one in reversed(self.document.commands) if one.number == number)
        last = command.line + self._text.count(b"\n", command.start, command.stop)
        holes = (Place(h.line, h.column) for h in self.document.holes if h.command == number)
        return Span(command.line, last, tuple(holes))

    def reopen_waiting(self) -> bool:
        """Queues the holes again whose searches had failed before an earlier hole was proved."""
        for hole, seen in sorted(self.lemmas_seen.items(), key=lambda item: item[0].start):
            if self.proved_before(hole.start) != seen and hole in self._verdicts:
                del self._verdicts[hole]
                self.waiting.append(hole)
        return bool(self.waiting)

    def proved_before(self, position: int) -> frozenset[tuple[int, int]]:
        return self.fills.proved_before(position)

    @property
    def edits(self) -> list[Edit]:
        return place(self._text, self.fills.kept.values())

    @property
    def scripts(self) -> dict[Hole, str]:
        """The tactics for each hole that is filled."""
        return {hole: "\n".join(fill.lines) for hole, fill in self.fills.kept.items()}

    def on(self, source: Source) -> "FileJob":
        """A job like this one, for another version of the file's text."""
        return FileJob(source, self.document.with_text(source.text), self._settings)

    def allowances(self, hole: Hole) -> Allowances:
        settings = self._settings
        return Allowances(
            settings.allow_native, settings.assume_sorried, self.proved_before(hole.start)
        )

    async def await_earlier(self, hole: Hole) -> bool:
        """Waits for another hole to be settled. False if none before this one is still open."""
        if all(h in self._verdicts for h in self.document.holes if h.start < hole.start):
            return False
        await self._settlement.wait()
        return True

    async def offer(
        self, worker: Worker, hole: Hole, scripts: Iterable[list[str]], allow: Allowances
    ) -> Verdict:
        return await self.fills.offer(worker, hole, scripts, allow)

    async def confirm(self) -> None:
        """Queues the holes again whose deferred proofs fail in their declarations."""
        for hole in await self.fills.confirm():
            if self._verdicts.pop(hole, None):
                self.waiting.append(hole)

    async def conclude(self) -> FileResult:
        return written(await self.audited(), self._settings)

    async def audited(self) -> FileResult:
        """Audits the text with all its edits, and drops any that fail."""
        if not self.fills.are_confirmed:
            with suppress(LeanFailure, InputError):  # The next audit meets the same, and says so.
                await self.fills.confirm()
        audit = await self._audit_whole_text() if self.fills.kept else EditAudit((), (), None)
        self.document.close()
        edits = self.edits
        passed = dict(
            zip(
                [e.start for e in edits],
                zip(edits, audit.verdicts, audit.complete, strict=True),
                strict=True,
            )
        )
        holes = []
        for hole in filter(self.takes, self.document.holes):
            found = self._verdicts.get(hole, self.unreached)
            edit, verdict, complete = passed.get(hole.start, (None, found, False))
            planning = self.plannings.get(hole, Planning())
            settled = edit or verdict.outcome is Outcome.DISPROVED
            leads = Leads() if settled else self.leads.get(hole, Leads(planning.sketch))
            holes.append(
                HoleResult(
                    file=self.source.path,
                    line=hole.line,
                    column=hole.column,
                    declaration=hole.declaration,
                    outcome=verdict.outcome,
                    proof=edit.text if edit else None,
                    seconds=found.seconds,
                    detail=verdict.detail,
                    goal="\n\n".join(hole.goals),
                    axioms=verdict.axioms,
                    assumes=verdict.assumes,
                    complete=complete,
                    sketch=leads.sketch,
                    open_goals=leads.open_goals,
                    would_close=leads.would_close,
                    remembered=hole in self.remembered,
                    plans=planning.plans,
                    **costs(self.usage[hole]),
                    counterexample=None
                    if (values := verdict.counterexample) is None
                    else dict(values),
                    lean_version=self.document.lean_version,
                )
            )
        hidden = self.document.hidden_sorries(passed, audit.cleared)
        holes += map(self._unfillable, filter(self.takes, hidden))
        holes.sort(key=lambda hole: (hole.line, hole.column))
        return FileResult(
            path=self.source.path,
            holes=tuple(holes),
            original=self.source.original,
            edited=self.source.edited(edits),
            lean_errors=tuple(self.document.errors),
            error=self.error,
        )

    def _unfillable(self, sorried: Sorried) -> HoleResult:
        return HoleResult(
            file=self.source.path,
            line=sorried.line,
            column=sorried.column,
            declaration=sorried.declaration,
            outcome=Outcome.SKIPPED,
            proof=None,
            seconds=0.0,
            detail=sorried.reason,
            goal="",
            axioms=(),
            assumes=(),
            complete=False,
            lean_version=self.document.lean_version,
        )

    async def _audit_whole_text(self) -> EditAudit:
        """The only audit whose verdicts are reported. It takes no hole's proof on trust."""
        allow = Allowances(self._settings.allow_native, self._settings.assume_sorried)
        try:
            async with self.document.lease() as worker:
                while fills := sorted(self.fills.kept.values(), key=lambda fill: fill.hole.start):
                    audit = await self.fills.audit(worker, fills, allow, to_end=self.checks_rest)
                    failed = [
                        (f, v) for f, v in zip(fills, audit.verdicts, strict=False) if not v.passed
                    ]
                    if audit.broken:
                        culprit = await self._first_that_breaks(worker, fills, allow)
                        detail = f"a proof was found, but it breaks later text: {audit.broken.text}"
                        failed = [(culprit, Verdict(Outcome.REJECTED, detail))]
                    elif not failed and len(audit.verdicts) < len(fills):
                        raise LeanFailure("Lean did not reach every edit")
                    if not failed:
                        return audit
                    for fill, verdict in failed:
                        self._drop(fill.hole, verdict)
        except (LeanFailure, InputError) as error:
            for hole in list(self.fills.kept):
                found = "\n".join(self.fills.kept[hole].lines)
                detail = (
                    f"the edited file could not be audited ({error}); the search found:\n{found}"
                )
                self._drop(hole, Verdict(Outcome.UNAUDITED, detail))
        return EditAudit((), (), None)

    async def _first_that_breaks(
        self, worker: Worker, fills: list[Fill], allow: Allowances
    ) -> Fill:
        harmless, harmful = 0, len(fills)
        while harmful - harmless > 1:
            middle = (harmless + harmful) // 2
            if (await self.fills.audit(worker, fills[:middle], allow, to_end=True)).broken:
                harmful = middle
            else:
                harmless = middle
        return fills[harmless]

    def _drop(self, hole: Hole, verdict: Verdict) -> None:
        del self.fills.kept[hole]
        self._revise(hole, verdict)

    def _revise(self, hole: Hole, verdict: Verdict) -> None:
        self._verdicts[hole] = replace(verdict, seconds=self._verdicts.get(hole, verdict).seconds)


def written(result: FileResult, settings: ProveSettings) -> FileResult:
    """Writes the edited text, if the settings ask for that."""
    if not settings.writes or result.edited == result.original:
        return result
    try:
        Source(result.path, result.original).write(result.edited)
    except InputError as error:
        return replace(result, error=str(error))
    return replace(result, written=True)
