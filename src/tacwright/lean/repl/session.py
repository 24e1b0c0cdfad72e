"""Tactic steps on the REPL's proof states. Nothing here is trusted: the audit has the last word."""

from dataclasses import dataclass
from typing import Self

from tacwright.core.errors import LeanFailure
from tacwright.core.outcomes import Verdict
from tacwright.lean.process import Reply
from tacwright.lean.repl import rules
from tacwright.lean.repl.document import ReplCommand
from tacwright.lean.repl.edits import judge_run
from tacwright.lean.repl.link import ProbeChannel, Thrown
from tacwright.lean.repl.rules import Allowed


@dataclass(frozen=True, slots=True)
class _State:
    number: int
    """The REPL's."""
    only: tuple[int, int] | None
    """Where its goals start among that state's, and how many they are."""
    goals: tuple[str, ...]


class ReplSession:
    def __init__(self, link: ProbeChannel, allow: Allowed) -> None:
        self._link = link
        self._allow = allow
        self.states: dict[int, _State] = {}
        """Under the numbers that the client gives. The root is 0."""

    @classmethod
    async def open(
        cls, link: ProbeChannel, command: ReplCommand, allow: Allowed, request: Reply
    ) -> tuple[Self, Reply]:
        site = command.sites[request["start"]][request["site"]]
        opened = await link.probe_state(
            "open", site, None, after=command.after.snapshot, negate=request["negate"]
        )
        session = cls(link, allow)
        session.states[0] = _State(opened["state"], None, tuple(opened["goals"]))
        objection = session._objection(opened["leaning"])
        return session, {"key": opened["states"][0][0], "objection": objection}

    async def step(self, request: Reply) -> Reply:
        fields = {name: request[name] for name in ("tactic", "apart", "explain")}
        reply = await self._run(request["state"], fields)
        if "failed" in reply:
            return {"failed": reply["failed"], "message": reply["message"]}
        if objection := self._objection(reply["leaning"]):
            return {"failed": "refused", "message": objection}
        start = 0
        for handle, (_, count) in enumerate(reply["states"], request["into"]):
            goals = tuple(reply["goals"][start : start + count])
            self.states[handle] = _State(reply["state"], (start, count), goals)
            start += count
        suggestions = [text for text in reply["said"] if text.startswith("Try this:")]
        return {"states": reply["states"], "suggestions": suggestions}

    async def judge(self, script: str) -> Verdict:
        """Audits a script as a proof of the root, for a goal that stands in no text."""
        reply = await self._run(0, {"tactic": script, "judge": True, "explain": True})
        if "failed" in reply:
            return rules.rejected(reply["message"])
        allow = Allowed(self._allow.native, self._allow.sorried)
        return await judge_run(self._link, reply["run"], None, allow)

    def goals(self, state: int) -> tuple[str, ...]:
        return self._held(state).goals

    async def describe(self, state: int) -> Reply:
        return await self._ask("describe", state)

    async def terms(self, state: int) -> Reply:
        return await self._ask("terms", state)

    async def glossary(self, state: int) -> list[str]:
        return list((await self._ask("glossary", state)).get("entries", ()))

    async def barred(self) -> list[str]:
        lemmas = (await self._ask("barred", 0)).get("lemmas", ())
        return [name for name, sorried in lemmas if rules.objection((), sorried, self._allow)]

    def _held(self, state: int) -> _State:
        if state not in self.states:
            raise LeanFailure("unknown state")
        return self.states[state]

    async def _probe(self, op: str, state: int, fields: Reply) -> Reply:
        held = self._held(state)
        return await self._link.probe_state(op, held.number, held.only, **fields)

    async def _run(self, state: int, fields: Reply) -> Reply:
        try:
            return await self._probe("step", state, fields)
        except Thrown as error:
            # Running out of heartbeats or of depth is an exception that no tactic can catch.
            kind = "heartbeats" if rules.is_out_of_heartbeats(str(error)) else "error"
            return {"failed": kind, "message": str(error) if fields["explain"] else ""}

    async def _ask(self, op: str, state: int) -> Reply:
        """Empty if the probe is missing or fails. A search can do without it."""
        try:
            return await self._probe(op, state, {})
        except LeanFailure:
            return {}

    def _objection(self, leaning: Reply) -> str | None:
        if leaning["sorry"]:
            return "it uses `sorry`"
        axioms = [a for a in leaning["axioms"] if not a["imported"] or rules.is_native(a)]
        return rules.objection(axioms, leaning["sorried"], self._allow)
