"""Answers the requests of the worker's `Requests.lean` through the REPL."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from tacwright.core.errors import LeanFailure, SetupError
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.lean.process import Cause, Reply, Unanswered
from tacwright.lean.repl import edits, rules
from tacwright.lean.repl.document import ReplDocument
from tacwright.lean.repl.link import Exchange, ProbeChannel, Thrown, errors_in, literal
from tacwright.lean.repl.program import ROOT, ReplProgram
from tacwright.lean.repl.reader import Point, Reader, account
from tacwright.lean.repl.session import ReplSession
from tacwright.lean.repl.verify import SCRATCH, Verifier

_LIGHT = re.compile(r"(import (Init|Std)\b\S*\s*)*")
_UNSHARED = re.compile(r"^(module|prelude)$", re.M)
_kept_apart: set[tuple[str, ...]] = set()
"""Imports that turned out not to include all of `Lean`, each with its search path."""


class Adapter:
    def __init__(
        self, program: ReplProgram, exchange: Exchange, is_interrupted: Callable[[], bool]
    ) -> None:
        self._program = program
        self._link = ProbeChannel(exchange, is_interrupted)
        self._verifier = Verifier(self._link)
        self._header: list[str] = []
        self._doubt: str | None = "the imports are not loaded"
        """Why no verdict can be given, if none can."""
        self._starts: dict[str, tuple[Point, int]] = {}
        self._documents: dict[str, ReplDocument] = {}
        self._sessions: dict[int, ReplSession] = {}

    async def answer(self, request: Reply) -> Reply:
        self._release(request.get("release", {}))
        self._link.heartbeats = request["heartbeats"]
        match request["op"]:
            case "load":
                return await self._load(request)
            case "verify":
                return {"verdict": rules.wire(await self._verify(request))}
            case "compile":
                return {"verdict": rules.wire(await self._compile(request))}
            case "document":
                return await self._open_document(request)
            case "advance" | "audit" | "session":
                return await self._on_document(self._documents[request["document"]], request)
            case _ if "session" in request:
                return await self._on_session(self._sessions[request["session"]], request)
            case other:
                return {"missing": other}

    async def _on_document(self, document: ReplDocument, request: Reply) -> Reply:
        if request["op"] == "audit":
            self._check_kernel()
            return {"report": await edits.audit(self._link, document, request)}
        if request["op"] == "advance":
            if request["command"] == len(document.commands):
                await document.advance(request["skip"])
            return {"report": document.commands[request["command"]].report}
        command, allow = document.commands[request["command"]], document.allowed(request["allow"])
        session, reply = await ReplSession.open(self._link, command, allow, request)
        self._sessions[request["session"]] = session
        return reply

    async def _on_session(self, session: ReplSession, request: Reply) -> Reply:
        match request["op"]:
            case "step":
                return await session.step(request)
            case "goals":
                return {"goals": session.goals(request["state"])}
            case "judge":
                self._check_kernel()
                return {"verdict": rules.wire(await session.judge(request["tactic"]))}
            case "describe":
                goal = await session.describe(request["state"])
                return {"goal": goal} if goal else {"missing": "describe"}
            case "terms":
                return {"terms": await session.terms(request["state"])}
            case "glossary":
                return {"entries": await session.glossary(request["state"])}
            case "barred":
                return {"barred": [await session.barred(), []]}
            case other:
                return {"missing": other}

    def _release(self, garbage: Reply) -> None:
        for name in garbage.get("documents", ()):
            if document := self._documents.pop(name, None):
                document.close()
        for number in garbage.get("sessions", ()):
            self._sessions.pop(number, None)
        for number, state in garbage.get("states", ()):
            if number in self._sessions:
                self._sessions[number].states.pop(state, None)

    async def _load(self, request: Reply) -> Reply:
        """The probes need `Lean`, which must not be added to what a text imports.

        A module that is imported a second time is copied into memory. So imports that include all
        of `Lean` anyway, as Mathlib's do, share one environment with the probes.
        """
        link, header = self._link, request["text"]
        if ROOT in header:
            return {"error": f"unknown module prefix '{ROOT}'"}
        with suppress(Thrown):
            await link.command("", 1 << 30)  # Whatever is no REPL shows it here.
        identity = (header, *request["searchPath"])
        may_share = not (_LIGHT.fullmatch(header) or _UNSHARED.search(header))
        if may_share and identity not in _kept_apart and not await self._install(header, request):
            if not (await link.probe("imports"))["lean"]:
                _kept_apart.add(identity)
                raise Unanswered(Cause.OUTSIDE, "the REPL is started again, for its imports")
        elif error := await self._load_apart(header, request):
            return {"error": error}
        self._header = (await Reader(link, "text", header).open())["tokens"]
        self._doubt = await self._try_kernel()
        return {}

    async def _install(self, header: str, request: Reply) -> str | None:
        """Imports the probes after `header`. Returns the error, if there is one."""
        lines = [header, f"import {ROOT}", f"#eval {ROOT}.install {literal(self._link.secret)}"]
        lines += [f"#eval Lean.loadDynlib {literal(library)}" for library in request["dynlibs"]]
        try:
            self._link.home = (await self._link.command("\n".join(lines), None))["env"]
            await self._link.probe("imports")
        except LeanFailure as error:
            return str(error)
        return None

    async def _load_apart(self, header: str, request: Reply) -> str | None:
        link = self._link
        if await self._install("", request):
            if link.is_interrupted():
                raise LeanFailure("interrupted")
            version = self._program.toolchain.version
            raise SetupError(
                f"{self._program.binary}: this REPL cannot load what Lean {version} compiles. "
                f"Build it with Lean {version}, or name the Lean that built it with --lean."
            )
        with suppress(LeanFailure):
            env = (await link.command(header, None))["env"]
            if (await link.probe("imports", env))["modules"] or header == "prelude":
                link.home = env
                return None
        errors = (await link.probe("blame", text=header))["errors"]
        return next((error["text"] for error in errors), "the REPL did not load them")

    async def _try_kernel(self) -> str | None:
        """Sees that the replay accepts a true theorem and refuses a false one."""
        try:
            exhibit = (await self._link.probe("trial"))["exhibit"]
            found = await account(self._link, exhibit, None)
        except LeanFailure:
            found = {"constants": []}
        if [constant["accepted"] for constant in found["constants"]] == [True, False]:
            return None
        return f"the kernel replay does not work with Lean {self._program.toolchain.version}"

    def _check_kernel(self) -> None:
        if self._doubt:
            raise LeanFailure(self._doubt)

    async def _start(self, reader: Reader, setup: Reply) -> tuple[Point, int] | Reply:
        """The point after a text's imports and the REPL's environment there, or the error."""
        header = await reader.open()
        if header["errors"]:
            return dict(header["errors"][0])
        if header["tokens"] != self._header:
            raise LeanFailure("the text's imports are not those that this worker loaded")
        key = json.dumps(setup)
        if key not in self._starts:
            link = self._link
            env = (await link.probe("module", module=setup["moduleName"]))["env"]
            for name, value in setup["options"]:
                reply = await link.command(_set_option(name, value), env)
                if not errors_in(reply):
                    env = reply["env"]
                elif not name.startswith("weak."):
                    raise LeanFailure(f"the project's option {name}: {errors_in(reply)[0]['text']}")
            snapshot = link.new_name()
            await link.probe("keep", env, into=snapshot)
            self._starts[key] = Point(snapshot), env
        point, env = self._starts[key]
        return replace(point, at=header["next"]), env

    async def _verify(self, request: Reply) -> Verdict:
        reader = Reader(self._link, "text", request["text"])
        try:
            self._check_kernel()
            start = await self._start(reader, request["setup"])
            if isinstance(start, dict):
                return rules.of_error(Outcome.BROKEN_STATEMENT, start)
            return await self._verifier.check(reader, start[0], request)
        except LeanFailure as error:
            return Verdict(Outcome.UNAUDITED, str(error))

    async def _compile(self, request: Reply) -> Verdict:
        """`_verify`, which also writes what has passed as modules. See `recheck.py`."""
        link = self._link
        examples = link.example_ledgers = []
        try:
            verdict = await self._verify(request)
            for number, ledger in enumerate([None, SCRATCH, *examples] if verdict.passed else ()):
                module = f"TacwrightRecheck{number}"
                await link.probe("save", ledger=ledger, folder=request["folder"], module=module)
            return verdict
        finally:
            link.example_ledgers = None
            for name in examples:
                link.forget(name)

    async def _open_document(self, request: Reply) -> Reply:
        reader = Reader(self._link, self._link.new_name(), request["text"])
        try:
            start = await self._start(reader, request["setup"])
        except LeanFailure as error:
            self._link.forget(reader.name)
            return {"error": str(error)}
        if isinstance(start, dict):
            self._link.forget(reader.name)
            return {"error": rules.render(start)}
        self._documents[request["document"]] = ReplDocument(self._link, reader, *start)
        return {}


def _set_option(name: str, value: str) -> str:
    is_bare = value in ("true", "false") or value.isdecimal()
    return f"set_option {name.removeprefix('weak.')} {value if is_bare else literal(value)}"
