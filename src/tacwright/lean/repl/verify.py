"""Checks whole texts: a proof of a given statement, or every declaration in a text."""

from collections import OrderedDict
from dataclasses import replace

from tacwright.core.outcomes import NO_STATEMENT, Outcome, Verdict
from tacwright.lean.process import Reply
from tacwright.lean.repl import rules
from tacwright.lean.repl.link import ProbeChannel
from tacwright.lean.repl.reader import Point, Reader, accounts, parts
from tacwright.lean.repl.rules import Allowed, of_error, rejected

_RECALLED = 2048
SCRATCH = "scratch"
"""Names the state and the ledger after the last command that was checked."""
_NO_DECLARATION = "the text has no declaration"
_NOT_KEPT = "Lean kept nothing of a declaration in this command, so it cannot be audited"


class Verifier:
    """Texts that start alike pay for the commands that they share once."""

    def __init__(self, link: ProbeChannel) -> None:
        self._link = link
        self._prefixes: OrderedDict[tuple[str, int, bytes], str] = OrderedDict()

    async def check(self, reader: Reader, point: Point, request: Reply) -> Verdict:
        trusted, allow = request["trusted"], Allowed(request["allow"]["native"])
        if not request["isProof"]:
            return await self._check_all(reader, point, trusted, allow)
        while not (command := await reader.read(point, trusted))["terminal"]:
            if command["next"] > trusted or command["next"] >= len(reader.data):
                return await self._check_proof(reader, point, command, trusted, allow)
            after = await self._header_command(reader, point, command)
            if isinstance(after, Verdict):
                return after
            point = after
        return Verdict(Outcome.BROKEN_STATEMENT, NO_STATEMENT)

    async def _header_command(
        self, reader: Reader, point: Point, command: Reply
    ) -> Point | Verdict:
        """It may use `sorry`, but not fool the kernel."""
        if command["errors"]:
            return of_error(Outcome.BROKEN_STATEMENT, command["errors"][0])
        key = point.snapshot, point.at, reader.data[point.at : command["next"]]
        if key not in self._prefixes:
            name = self._link.new_name()
            if failure := await self._elaborate_header(reader, point, name):
                self._link.forget(name)
                return failure
            self._prefixes[key] = name
            if len(self._prefixes) > _RECALLED:
                self._link.forget(self._prefixes.popitem(last=False)[1])
        self._prefixes.move_to_end(key)
        name = self._prefixes[key]
        return replace(point.past(command), snapshot=name, ledger=name)

    async def _elaborate_header(self, reader: Reader, point: Point, name: str) -> Verdict | None:
        ran = await reader.run(point, name)
        if ran["errors"]:
            return of_error(Outcome.BROKEN_STATEMENT, ran["errors"][0])
        found = await accounts(self._link, ran, point.ledger, name, native=False, basis=False)
        return next((rules.of_refusal(r) for each in found for r in each["refusals"]), None)

    async def _check_proof(
        self, reader: Reader, point: Point, command: Reply, trusted: int, allow: Allowed
    ) -> Verdict:
        refusal = await self._misread(reader, point, command, trusted)
        ran = {} if refusal else await reader.run(point, SCRATCH, [(trusted, len(reader.data))])
        if refusal or "refused" in ran:
            broken = await self._statement_alone(reader, point, command, trusted)
            return broken or refusal or rejected(ran["refused"])
        start = command["value"][0]
        if ran["errors"]:
            is_early = any(reader.offset(error) < start for error in ran["errors"])
            broken = await self._statement_error(reader, point, start) if is_early else None
            return broken or of_error(Outcome.REJECTED, ran["errors"][0])
        found = await accounts(self._link, ran, point.ledger, SCRATCH, native=allow.native)
        verdict = rules.together([rules.judge(each, allow) for each in found])
        if not verdict.passed:
            return verdict
        placed = [constant for each in found for constant in each["constants"] if constant["place"]]
        stated = [c for c in placed if tuple(c["place"]) < reader.place(start)]
        if not stated:
            return rejected("the statement was not declared")
        if any(constant["unsafe"] for constant in stated):
            return rejected("an unsafe declaration proves nothing")
        if not all(constant["claim"] for constant in stated):
            return Verdict(Outcome.SKIPPED, "the statement is not a proposition")
        return verdict

    async def _misread(
        self, reader: Reader, point: Point, command: Reply, trusted: int
    ) -> Verdict | None:
        """Why the proof text is not exactly the value of `command`."""
        if command["errors"]:
            return of_error(Outcome.REJECTED, command["errors"][0])
        following = await reader.read(point.past(command))
        if command["value"] is None or command["value"][1] <= trusted:
            # Lean takes `by` with no tactics for a whole proof, and what comes next for a command.
            if command["span"][1] <= trusted and (
                errors := following["errors"] or (await reader.run(point, SCRATCH))["errors"]
            ):
                return of_error(Outcome.REJECTED, errors[0])
            return rejected("the proof text is not the value of the statement's declaration")
        if (
            command["value"][1] == command["span"][1]
            and following["end"]
            and not following["errors"]
        ):
            return None
        line, column = reader.place(command["next"])
        complaint = "".join(f": {error['text']}" for error in following["errors"][:1])
        return rejected(
            f"{line}:{column}: the proof is followed by text that is not part of it{complaint}"
        )

    async def _statement_alone(
        self, reader: Reader, point: Point, command: Reply, trusted: int
    ) -> Verdict | None:
        """Parses the statement again, so that the proof has no say in whether it is broken."""
        if (command["span"][0] or 0) >= trusted:
            return None
        errors = []
        for placeholder in (" sorry", "\n  := sorry"):
            alone = Reader(self._link, "statement", reader.data[:trusted].decode() + placeholder)
            await alone.open()
            parsed = await alone.read(point, trusted)
            if not parsed["errors"]:
                value = parsed["value"]
                return await self._statement_error(alone, point, value[0]) if value else None
            errors += parsed["errors"]
        return of_error(Outcome.BROKEN_STATEMENT, errors[0])

    async def _statement_error(self, reader: Reader, point: Point, value: int) -> Verdict | None:
        """Elaborates the statement without the proof, to tell whose fault an error is."""
        alone = Reader(self._link, "statement", reader.data[:value].decode() + ":= sorry")
        await alone.open()
        for error in (await alone.run(point, SCRATCH))["errors"]:
            # Under `warningAsError`, the `sorry` is itself an error.
            if not error["text"].startswith("declaration uses"):
                return of_error(Outcome.BROKEN_STATEMENT, error)
        return None

    async def _check_all(
        self, reader: Reader, point: Point, trusted: int, allow: Allowed
    ) -> Verdict:
        verdicts: list[Verdict] = []
        # A header's declarations are audited, but do not make up for a text that has none.
        text_start = trusted if trusted < len(reader.data) else 0
        declared = False
        while not (command := await reader.read(point))["errors"]:
            if command["end"]:
                return rules.together(verdicts) if declared else rejected(_NO_DECLARATION)
            if command["terminal"] and reader.data.startswith(b"#exit", command["span"][0]):
                exit_early = rejected("`#exit` leaves the rest of the text unchecked")
                return _located(reader, command, exit_early)
            ran = await reader.run(point, SCRATCH, [(trusted, len(reader.data))])
            if "refused" in ran:
                return _located(reader, command, rejected(ran["refused"]))
            if ran["errors"]:
                return of_error(Outcome.REJECTED, ran["errors"][0])
            found = await accounts(self._link, ran, point.ledger, SCRATCH, native=allow.native)
            for each in found:
                if (verdict := _judge_declared(each, allow)) is None:
                    continue
                if not verdict.passed:
                    return _located(reader, command, verdict)
                verdicts.append(verdict)
                if parts(command, "value", "declaration") and command["span"][1] > text_start:
                    declared = True
            if not all(_is_kept(reader.place(start), found) for start in command["written"]):
                return _located(reader, command, rejected(_NOT_KEPT))
            point = replace(point.past(command), snapshot=SCRATCH, ledger=SCRATCH)
        return of_error(Outcome.REJECTED, command["errors"][0])


def _is_kept(place: tuple[int, int], found: list[Reply]) -> bool:
    """A command can hide the error of a declaration in it, as `#guard_msgs` does, or discard it."""
    placed = (constant for each in found for constant in each["constants"] if constant["place"])
    return any(tuple(c["place"]) <= place < tuple(c["until"]) for c in placed)


def _judge_declared(account: Reply, allow: Allowed) -> Verdict | None:
    """None if it is all code that the kernel has no say in."""
    for constant in account["constants"]:
        # The older compiler keeps its intermediate code as unsafe constants of the same type.
        is_code = constant["parts"][-1].startswith(("_cstage", "_spec")) and not constant["place"]
        if constant["unsafe"] and constant["claim"] and not is_code:
            return rejected(f"`{rules.shown(constant)}` is unsafe, so it proves nothing")
    return rules.judge(account, allow) if any(map(rules.is_safe, account["constants"])) else None


def _located(reader: Reader, command: Reply, verdict: Verdict) -> Verdict:
    line, column = reader.place(command["span"][0] or 0)
    return replace(verdict, detail=f"{line}:{column}: {verdict.detail}")
