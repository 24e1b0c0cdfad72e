"""Goes through a text one command at a time, with the probes."""

import bisect
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tacwright.lean.process import Reply
from tacwright.lean.repl.link import ProbeChannel

Span = tuple[int, int]
"""From one byte to another."""
_FALSE_END = "this command poses as the end of the text"


@dataclass(frozen=True, slots=True)
class Point:
    """A place between two commands, and the names under which the probes hold its state."""

    snapshot: str
    at: int = 0
    recovering: bool = False
    ledger: str | None = None
    """What the kernel has accepted by now. Whatever is missing is replayed when it is needed."""

    def past(self, command: Reply) -> "Point":
        return replace(self, at=command["next"], recovering=command["recovering"])


class Reader:
    def __init__(self, link: ProbeChannel, name: str, text: str) -> None:
        self._link = link
        self.name = name
        self.data = text.encode()
        self._lines = [0, *(match.end() for match in re.finditer(b"\n", self.data))]

    def place(self, byte: int) -> tuple[int, int]:
        """Its line and column, as in Lean's messages."""
        line = bisect.bisect_right(self._lines, byte)
        return line, len(self.data[self._lines[line - 1] : byte].decode(errors="ignore"))

    def offset(self, error: Reply) -> int:
        start = self._lines[min(max(error["line"], 1), len(self._lines)) - 1]
        rest = self.data[start : start + 4 * error["column"]].decode(errors="ignore")
        return start + len(rest[: error["column"]].encode())

    async def open(self) -> Reply:
        """Hands the text to the probes, and reads its imports."""
        return await self._link.probe("header", text=self.data.decode(), into=self.name)

    async def read(self, point: Point, boundary: int | None = None) -> Reply:
        """Parses a command. Its `value` is the one in which the text after `boundary` starts."""
        command = await self._probe("read", point, boundary=boundary)
        start, stop = command["span"]
        # A text can give syntax of its own the kind at which every reader stops.
        if command["end"] and (start != stop or command["next"] < len(self.data)):
            line, column = self.place(start or point.at)
            command["errors"].append({"line": line, "column": column, "text": _FALSE_END})
        return command

    async def run(
        self, point: Point, into: str, untrusted: Sequence[Span] = (), watched: Sequence[Span] = ()
    ) -> Reply:
        """Elaborates a command, unless it is `refused`. Its exhibits last until the next is run."""
        return await self._probe("run", point, into=into, untrusted=untrusted, watched=watched)

    async def _probe(self, op: str, point: Point, **fields: object) -> Reply:
        place = {"snapshot": point.snapshot, "at": point.at, "recovering": point.recovering}
        return await self._link.probe(op, None, input=self.name, **place, **fields)


async def account(
    link: ProbeChannel, exhibit: int, ledger: str | None, *, native: bool = False, **fields: object
) -> Reply:
    """Replays some constants through the kernel, and says what they rest on."""
    fields = {"exhibit": exhibit, "ledger": ledger, "native": native, "basis": True, **fields}
    return await link.probe("account", None, **fields)


async def accounts(
    link: ProbeChannel,
    ran: Reply,
    ledger: str | None,
    into: str,
    *,
    native: bool,
    basis: bool = True,
) -> list[Reply]:
    """Those of each `example` in a command and of its own constants, which make a new ledger."""
    found = []
    for example in ran["examples"]:
        kept = None
        if basis and link.example_ledgers is not None:
            link.example_ledgers.append(kept := link.new_name())
        found.append(await account(link, example, ledger, native=native, basis=basis, into=kept))
    found.append(await account(link, ran["own"], ledger, native=native, basis=basis, into=into))
    return [each for each in found if each["constants"]]


def parts(command: Reply, *kinds: str) -> list[tuple[Span, str]]:
    """The places and names of these kinds of part in a command, outermost first."""
    return [
        ((start, stop), name)
        for kind, (start, stop), name in command["outline"]
        if kind in kinds and start is not None
    ]
