"""The REPL's two kinds of request, and probes carried by each."""

import itertools
import json
import secrets
from collections.abc import Awaitable, Callable

from tacwright.core.errors import LeanFailure
from tacwright.lean.process import Reply

Exchange = Callable[[Reply], Awaitable[Reply]]


class Thrown(LeanFailure):
    """The REPL reported an exception in place of a result."""


def literal(text: str) -> str:
    """`text` as a Lean string."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def errors_in(reply: Reply) -> list[Reply]:
    return [
        {
            "line": message["pos"]["line"],
            "column": message["pos"]["column"],
            "text": message["data"],
        }
        for message in reply.get("messages", ())
        if message["severity"] == "error"
    ]


class ProbeChannel:
    def __init__(self, exchange: Exchange, is_interrupted: Callable[[], bool]) -> None:
        self._exchange = exchange
        self.is_interrupted = is_interrupted
        self.secret = secrets.token_hex(12)
        self.home = 0
        """The REPL's environment right after the imports, which no text has had a say in."""
        self.heartbeats = 0
        """Those of the request in hand."""
        self.example_ledgers: list[str] | None = None
        """While it is a list, the ledger of each judged `example` is kept, and named here."""
        self._names = itertools.count()
        self._forgotten: list[str] = []

    def new_name(self) -> str:
        """A name under which the probes can store something."""
        return f"n{next(self._names)}"

    def forget(self, name: str) -> None:
        self._forgotten.append(name)

    async def command(self, text: str, env: int | None) -> Reply:
        """Has the REPL elaborate a text. Without `env`, the text starts with its imports."""
        return await self._send({"cmd": text} if env is None else {"cmd": text, "env": env})

    async def probe(self, op: str, env: int | None = None, **fields: object) -> Reply:
        mark, carried = self._carry(op, fields)
        reply = await self.command(f"#print {carried}", self.home if env is None else env)
        return _answer(mark, reply) | {"env": reply["env"]}

    async def probe_state(
        self, op: str, state: int, only: tuple[int, int] | None, **fields: object
    ) -> Reply:
        """Runs a probe on a proof state, or on `only` a run of its goals."""
        mark, carried = self._carry(op, {**fields, "only": only})
        reply = await self._send({"tactic": f"dbg_trace {carried}", "proofState": state})
        return _answer(mark, reply) | {"state": reply["proofState"], "goals": reply["goals"]}

    async def _send(self, message: Reply) -> Reply:
        reply = await self._exchange(message)
        if "message" in reply:
            raise Thrown(reply["message"].removeprefix("Lean error:\n"))
        return reply

    def _carry(self, op: str, fields: dict[str, object]) -> tuple[str, str]:
        mark = secrets.token_hex(8)
        request = {"op": op, "id": mark, "secret": self.secret, "forget": self._forgotten}
        self._forgotten = []
        # Older releases of Lean read a surrogate pair as two characters, so nothing is escaped.
        text = json.dumps({**request, "heartbeats": self.heartbeats, **fields}, ensure_ascii=False)
        return f"{mark}=", literal(text)


def _answer(mark: str, reply: Reply) -> Reply:
    for message in reply.get("messages", ()):
        if message["data"].startswith(mark):
            answer: Reply = json.loads(message["data"].removeprefix(mark))
            if "fault" in answer:
                raise LeanFailure(answer["fault"])
            return answer
    cause = next((f": {error['text']}" for error in errors_in(reply)), "")
    raise LeanFailure(f"a probe was not answered{cause}")
