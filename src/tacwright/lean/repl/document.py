"""A user's file, which the REPL elaborates one command at a time."""

from dataclasses import dataclass, field, replace

from tacwright.core.errors import LeanFailure
from tacwright.lean.process import Reply
from tacwright.lean.repl import rules
from tacwright.lean.repl.link import ProbeChannel, errors_in
from tacwright.lean.repl.reader import Point, Reader, Span, parts
from tacwright.lean.repl.rules import Allowed

_PASSED_OVER = "this command stops or kills Lean, so it was passed over"
_SORRY_WARNING = "declaration uses"
_NO_HOLE = (
    "it uses a `sorry` that is not written as a term or a tactic, so there is no hole to fill"
)


@dataclass(slots=True)
class ReplCommand:
    """One command of a document, as it was written."""

    before: Point
    after: Point
    skipped: bool
    errors: list[Reply]
    constants: list[Reply] = field(default_factory=list)
    sites: dict[int, list[int]] = field(default_factory=dict)
    """For the byte at which a hole starts, the REPL's proof state for each goal that it closes."""
    sorry_warnings: list[Reply] = field(default_factory=list)
    """Their lines and columns."""
    report: Reply = field(default_factory=dict)


class ReplDocument:
    def __init__(self, link: ProbeChannel, reader: Reader, point: Point, env: int) -> None:
        self._link = link
        self.reader = reader
        self.commands: list[ReplCommand] = []
        self._point = point
        self._env = env
        self._stored = [reader.name]

    def close(self) -> None:
        for name in self._stored:
            self._link.forget(name)

    def allowed(self, wire: Reply) -> Allowed:
        """Older releases do not mark where a `sorry` stood, so whole commands count as filled."""
        places = set(map(tuple, wire["filled"]))
        filled = [
            constant["name"]
            for command in self.commands
            if (holes := command.report["holes"])
            and all((hole["line"], hole["column"]) in places for hole in holes)
            for constant in command.constants
        ]
        return Allowed(wire["native"], wire["sorried"], frozenset(filled))

    async def advance(self, skip: bool) -> None:
        """Elaborates the next command, or passes over it. If it is cut off, nothing has changed."""
        before, env = self._point, self._env
        parsed = await self.reader.read(before)
        start = before.at if parsed["span"][0] is None else parsed["span"][0]
        line, column = self.reader.place(start)
        command = ReplCommand(before, before.past(parsed), skip, parsed["errors"])
        sorries: list[Reply] = []
        if skip:
            command.errors = [{"line": line, "column": column, "text": _PASSED_OVER}]
        elif not parsed["end"]:
            env, sorries = await self._elaborate(command)
        holes = [
            await self._hole(command, parsed, span, sorries)
            for span in sorted({span for span, _ in parts(parsed, "term", "tactic")})
        ]
        command.report = {
            "line": line,
            "start": start,
            "stop": parsed["span"][1] or start,
            "theorem": _theorem(command, parsed),
            "holes": list(filter(None, holes)),
            # The audit here cannot tell what edits leave of a warning, so a hole answers for it.
            "sorried": [
                {"declaration": _declaration(command, parsed, self.reader.offset(place) + 1)}
                | {**place, "reason": _NO_HOLE}
                for place in ([] if any(holes) else command.sorry_warnings)
            ],
            "errors": [e for e in command.errors if not e["text"].startswith(_SORRY_WARNING)],
            "isLast": parsed["terminal"],
        }
        self.commands.append(command)
        self._point, self._env = command.after, env

    async def _elaborate(self, command: ReplCommand) -> tuple[int, list[Reply]]:
        start, stop = command.before.at, command.after.at
        first, last = self.reader.place(start), self.reader.place(stop)
        # Blanks in place of the earlier text keep lines and columns as they are in the file.
        text = "\n" * (first[0] - 1) + " " * first[1] + self.reader.data[start:stop].decode()
        reply = await self._link.command(text, self._env)
        # Older releases repeat what was said of earlier commands.
        found = [e for e in errors_in(reply) if first <= (e["line"], e["column"]) <= last]
        warned = [
            m["pos"] for m in reply.get("messages", ()) if m["data"].startswith(_SORRY_WARNING)
        ]
        command.sorry_warnings = [p for p in warned if first <= (p["line"], p["column"]) <= last]
        if command.errors:
            # Cut off from what follows it, the command has its syntax errors in other words.
            found = [e for e in found if not e["text"].startswith(("unexpected", "expected"))]
        command.errors = command.errors + [e for e in found if e not in command.errors]
        name = self._link.new_name()
        self._stored.append(name)
        since = command.before.snapshot
        try:
            kept = await self._link.probe("keep", last=True, into=name, since=since)
        except LeanFailure:
            kept = await self._link.probe("keep", reply["env"], into=name, since=since)
        command.after, command.constants = replace(command.after, snapshot=name), kept["constants"]
        return reply["env"], reply.get("sorries", [])

    async def _hole(
        self, command: ReplCommand, parsed: Reply, span: Span, sorries: list[Reply]
    ) -> Reply | None:
        line, column = self.reader.place(span[0])
        sites = [
            s["proofState"] for s in sorries if s.get("pos") == {"line": line, "column": column}
        ]
        error = next(map(rules.render, command.errors), None)
        # With no error to blame, a `sorry` that Lean never reached is an unused alternative.
        if not sites and error is None:
            return None
        command.sites[span[0]] = sites
        found = [await self._examine(command, site) for site in sites]
        obstacle = None
        if not sites or any(goal["error"] for goal in found):
            obstacle = ["broken_statement", error or "its goal has an error"]
        elif not all(goal["claim"] for goal in found):
            obstacle = ["skipped", "it stands for data, not for a proof"]
            if error and any("⊢ ?" in goal["goal"] for goal in found):
                obstacle = ["broken_statement", error]
        is_all = any(body == span for body, _ in parts(parsed, "body"))
        return {
            "start": span[0],
            "stop": span[1],
            "line": line,
            "column": column,
            "isTerm": any(term == span for term, _ in parts(parsed, "term")),
            "declaration": _declaration(command, parsed, span[0]),
            "declarationColumn": self.reader.place(parsed["span"][0])[1] if is_all else None,
            "goals": [goal["goal"] for goal in found],
            "obstacle": obstacle,
        }

    async def _examine(self, command: ReplCommand, site: int) -> Reply:
        try:
            return await self._link.probe_state("examine", site, None, after=command.after.snapshot)
        except LeanFailure:
            if self._link.is_interrupted():
                raise
            return {"goal": "", "claim": False, "error": True}


def _declaration(command: ReplCommand, parsed: Reply, byte: int) -> str:
    """The name of the declaration in which a byte lies."""
    written = [name for (start, _), name in parts(parsed, "name", "example") if start < byte]
    if not written:
        named = (rules.shown(c) for c in command.constants if not rules.is_internal(c))
        return min(named, key=len, default="example")
    if written[-1].startswith("_root_."):
        return written[-1].removeprefix("_root_.")
    return ".".join([*parsed["namespace"], written[-1]]) if written[-1] else "example"


def _theorem(command: ReplCommand, parsed: Reply) -> Reply | None:
    names, values = parts(parsed, "name"), parts(parsed, "value")
    if command.errors or parts(parsed, "mutual") or not (parts(parsed, "theorem") and names):
        return None
    written = names[0][1]
    start = next((start for (start, stop), _ in values if stop == parsed["span"][1]), None)
    for constant in command.constants:
        name = ".".join(constant["parts"])
        is_it = f".{name}".endswith("." + written.removeprefix("_root_."))
        if constant["theorem"] and is_it and start is not None:
            return {"name": name, "written": written, "value": start}
    return None
