"""A user's file inside the workers: its holes, and the audit of edits to them."""

import hashlib
import time
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import groupby
from weakref import WeakKeyDictionary, WeakSet

from tacwright.core.errors import InputError
from tacwright.core.holes import Edit, Hole
from tacwright.core.outcomes import Diagnostic, Outcome, Verdict
from tacwright.lean.audit import Allowances, read_verdict, wire_setup
from tacwright.lean.header import import_header
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool, Worker
from tacwright.lean.process import Cause, Reply, Unanswered

COMMAND_SECONDS = 300.0
"""The limit on one command of the user's. One that takes longer is passed over."""
_IN_USE: "WeakKeyDictionary[Pool, WeakSet[Document]]" = WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class Sorried:
    """A declaration of which Lean warns that it uses `sorry`, whether or not it has a hole."""

    command: int
    declaration: str
    line: int
    column: int
    reason: str
    """What to tell the user if the warning stays once its holes are filled."""


@dataclass(frozen=True, slots=True)
class Theorem:
    name: str
    written: str
    """Its name without the namespace that it stands in."""
    value: int
    """The byte at which its statement ends and its `:=`, alternatives or `where` begin."""


@dataclass(frozen=True, slots=True)
class Command:
    number: int
    line: int
    start: int
    stop: int
    theorem: Theorem | None
    """Set if the command is one theorem, with no error."""


@dataclass(frozen=True, slots=True)
class EditAudit:
    verdicts: tuple[Verdict, ...]
    """For the edits in order, up to the first command in which one fails."""
    complete: tuple[bool, ...]
    """For each of those, whether the whole of its declaration passes."""
    broken: Diagnostic | None
    """A new error in a command that has no edit."""
    cleared: frozenset[int] = frozenset()
    """The commands of which Lean no longer warns that they use `sorry`."""


class Document:
    """Each worker elaborates it at most once, and only as far as it needs to."""

    def __init__(
        self,
        pool: Pool,
        context: Context,
        text: str,
        command_seconds: float = COMMAND_SECONDS,
        *,
        skippable: int | None = None,
        base: str = "",
    ) -> None:
        """Within the first `skippable` bytes, a worker may skip commands that it knows to be free
        of errors. They and their holes are then missing from `commands` and `holes`.

        `base` is the key of another version of the text. A worker that still holds that one
        elaborates only from the first difference on.
        """
        self.text = text
        # No path goes into it, so that a state has the same key on every node of a cluster.
        terms = context.program.toolchain.build, context.setup.module, context.setup.options
        self.key = hashlib.sha256(f"{terms}\n{skippable}\n{text}".encode()).hexdigest()[:20]
        self._skippable, self._base = skippable, base
        self._imports = import_header(text)
        self._next = 0
        """The number of the first command that is neither scanned nor skipped."""
        self.holes: list[Hole] = []
        self.sorried: list[Sorried] = []
        self.errors: list[Diagnostic] = []
        self.pool = pool
        self.context = context
        self._command_seconds = command_seconds
        self.commands: list[Command] = []
        self.scanned = False
        self.elaboration_seconds = 0.0
        self.passed_over: dict[int, str] = {}
        """The commands that stop or kill Lean, and how they did."""
        self.works_from: dict[str, int] = {}
        """The first command at which each of some tactics is known to work."""
        self._in_use = _IN_USE.setdefault(pool, WeakSet())

    @property
    def lean_version(self) -> str:
        return self.context.program.toolchain.version

    def with_text(self, text: str) -> "Document":
        """Another version of the same file."""
        return Document(self.pool, self.context, text, self._command_seconds, base=self.key)

    async def elaborated(self, text: str) -> "Document":
        """`with_text`, scanned to its end. It is the caller's to close, unless this raises."""
        version = self.with_text(text)
        try:
            await version.scan_all()
        except BaseException:
            version.close()
            raise
        return version

    def lease(self) -> AbstractAsyncContextManager[Worker]:
        return self.pool.lease(self.context, self._imports, self.key, self._base)

    async def is_outdated(self) -> bool:
        """Whether its project was built, or gives it other options, since its context was found."""
        return await self.context.current() != self.context

    async def scan(
        self, worker: Worker, until: Callable[[], object] = lambda: False
    ) -> AsyncIterator[Hole]:
        """Elaborates the rest of the text, and yields holes as it meets them."""
        while not (self.scanned or until()):
            report = await self._read_command(worker, self._next)
            if "skipped" in report:
                self._next = report["skipped"]
                continue
            holes = [read_hole(self._next, wire) for wire in report["holes"]]
            theorem = report["theorem"] and Theorem(**report["theorem"])
            self.commands.append(
                Command(self._next, report["line"], report["start"], report["stop"], theorem)
            )
            self.sorried += [Sorried(self._next, **wire) for wire in report["sorried"]]
            self._next += 1
            self.scanned = report["isLast"]
            self.errors += [Diagnostic(**error) for error in report["errors"]]
            self.holes += holes
            for hole in holes:
                yield hole

    async def scan_all(self, until: Callable[[], object] = lambda: False) -> None:
        async with self.lease() as worker:
            async for _ in self.scan(worker, until):
                pass

    def between(self, start: int, stop: int | None) -> str:
        """The text between those bytes."""
        return self._bytes[start:stop].decode()

    @cached_property
    def _bytes(self) -> bytes:
        return self.text.encode()

    def byte_at(self, line: int, column: int) -> int:
        """Of a place as Lean gives it. One beyond the end of its line is at that end."""
        *above, own = self.text.split("\n", line)[:line]
        return len("\n".join([*above, own[:column]]).encode())

    def has_reached(self, byte: int) -> bool:
        """Whether the command that has that byte, or else the one after it, is scanned."""
        return self.scanned or (bool(self.commands) and self.commands[-1].stop >= byte)

    async def ask(self, command: int, request: Reply) -> Reply:
        """A request about one of the commands that are scanned."""
        async with self.lease() as worker:

            async def attempt() -> Reply:
                await self.reach(worker, command + 1)
                return await self._call(worker, {**request, "command": command})

            return await worker.persist(attempt)

    async def reach(self, worker: Worker, commands: int) -> None:
        """Has the worker's process hold the first `commands` commands."""
        self._in_use.add(self)
        with worker.setup:
            if self.key not in worker.documents:
                request = {"op": "document", "setup": wire_setup(self.context), "text": self.text}
                known = {"skippable": self._skippable, "base": self._base}
                reply = await self._call(worker, {**request, **known})
                if "error" in reply:
                    raise InputError(reply["error"])
                worker.documents[self.key] = 0
            while worker.documents[self.key] < commands:
                await self._advance(worker, worker.documents[self.key])

    async def audit(
        self,
        worker: Worker,
        edits: Sequence[Edit],
        allow: Allowances,
        *,
        seconds: float,
        to_end: bool,
    ) -> EditAudit:
        """Judges the text with `edits` made. `seconds` is on top of what the text took before."""
        request = {
            "op": "audit",
            "document": self.key,
            "edits": [asdict(edit) for edit in edits],
            "toEnd": to_end,
            "allow": allow.wire(),
        }
        last = next(hole.command for hole in self.holes if hole.start == edits[-1].start)

        async def attempt() -> Reply:
            await self.reach(worker, self._next if to_end else last + 1)
            return await worker.call(request, seconds + 4 * self.elaboration_seconds)

        if to_end:
            async for _ in self.scan(worker):
                pass
        report = (await worker.persist(attempt))["report"]
        return EditAudit(
            tuple(map(read_verdict, report["verdicts"])),
            tuple(report["complete"]),
            Diagnostic(**report["broken"]) if report["broken"] else None,
            frozenset(report.get("cleared", ())),
        )

    def hidden_sorries(self, filled: Collection[int], cleared: Collection[int]) -> list[Sorried]:
        """What still uses `sorry` and has no open hole to show for it.

        `filled` are the bytes at which filled holes start, and `cleared` is from their audit.
        """
        found = []
        for command, warned in groupby(self.sorried, lambda sorried: sorried.command):
            if command not in cleared:
                holes = [hole for hole in self.holes if hole.command == command]
                found += _unexplained(list(warned), holes, filled)
        return found

    def close(self) -> None:
        """Equal texts are one document in a worker, which the last of their users frees."""
        self._in_use.discard(self)
        if any(other.key == self.key for other in self._in_use):
            return
        for worker in self.pool.workers:
            if worker.documents.pop(self.key, None) is not None:
                worker.release("documents", self.key)

    async def _read_command(self, worker: Worker, index: int) -> Reply:
        deaths = 0

        async def attempt() -> Reply:
            nonlocal deaths
            await self.reach(worker, index)
            started = time.monotonic()
            try:
                report = await self._advance(worker, index)
            except Unanswered as error:
                if error.cause is Cause.OUTSIDE or index in self.passed_over:
                    raise
                deaths += 1
                # A process can be full from earlier work, so a fresh one gets a try.
                if error.cause is not Cause.MEMORY or deaths > 1:
                    self.passed_over[index] = str(error)
                return await worker.persist(attempt)
            self.elaboration_seconds += time.monotonic() - started
            return report

        return await worker.persist(attempt)

    async def _advance(self, worker: Worker, index: int) -> Reply:
        request = {"op": "advance", "command": index, "skip": index in self.passed_over}
        report: Reply = (await self._call(worker, request))["report"]
        held = report.get("skipped", index + 1)
        worker.documents[self.key] = max(worker.documents[self.key], held)
        return report

    async def _call(self, worker: Worker, request: Reply) -> Reply:
        return await worker.call({**request, "document": self.key}, self._command_seconds)


def _unexplained(
    warned: list[Sorried], holes: list[Hole], filled: Collection[int]
) -> list[Sorried]:
    """Of one command, which Lean still warns of. A `mutual` block has several declarations."""
    # Lean warns of each helper that a tactic makes, too.
    each = list({sorried.declaration: sorried for sorried in reversed(warned)}.values())

    def has_hole(sorried: Sorried) -> bool:
        own = f"{sorried.declaration}."
        names = (f"{hole.declaration}." for hole in holes)
        return any(own.startswith(name) or name.startswith(own) for name in names)

    if len(each) > 1 and (holeless := [sorried for sorried in each if not has_hole(sorried)]):
        return holeless
    return each if all(hole.start in filled for hole in holes) else []


def read_hole(command: int, wire: Reply) -> Hole:
    obstacle = wire["obstacle"]
    return Hole(
        command,
        wire["start"],
        wire["stop"],
        wire["line"],
        wire["column"],
        wire["isTerm"],
        wire["declaration"],
        wire["declarationColumn"],
        tuple(wire["goals"]),
        Verdict(Outcome(obstacle[0]), obstacle[1]) if obstacle else None,
    )
