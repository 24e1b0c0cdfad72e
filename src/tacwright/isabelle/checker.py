"""What "proved" means in Isabelle. Every route goes through `Checker.check`."""

import asyncio
import re
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Set
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from tacwright import machine
from tacwright.core.errors import InputError, Notify, SetupError
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.problem import Problem
from tacwright.core.settings import Settings
from tacwright.isabelle import guard
from tacwright.isabelle.server import IsabelleFailure, IsabelleServer, IsabelleSession, TaskFailed
from tacwright.isabelle.theory import Theory, imports_of

UNTRIED = "note: Tacwright's Isabelle verifier has not been run against real Isabelle."
PROOF_SECONDS = 360.0
STEP_SECONDS = 10.0
"""Both are STP's."""

_IMPORT_SECONDS = 3600.0
_NATIVE = ("Code_Generator.holds_by_evaluation", "Code_Generator.normalization_by_evaluation")
_LOGIC = ("Pure.", "HOL.")
"""The theories whose rules are in nearly every proof term, and so do not count as lemmas."""
_BAD_IMPORT = re.compile(r"Cannot load theory|No such file|Bad theory import|Bad import")
_SCHEMATIC = re.compile(r"\?(?=[A-Za-z'\\])")
_JOBS = 4
"""By default, at most. Each session has threads of its own, and a heap of gigabytes."""


@dataclass(frozen=True, slots=True)
class ProofCheck:
    verdict: Verdict
    lemmas: dict[str, str] = field(default_factory=dict)
    """The statements of the named theorems that a proof uses, by their full names."""


@dataclass(frozen=True, slots=True)
class _TheoryOutput:
    """What a theory said, if it went through without a fault."""

    fault: Verdict | None = None
    output: tuple[str, ...] = ()
    theory: Theory | None = None
    seconds: float = 0.0

    def reports(self, kind: str) -> list[list[str]]:
        lead = [self.theory.mark if self.theory else "", kind]
        return [words[2:] for text in self.output if (words := text.split())[:2] == lead]


@asynccontextmanager
async def open_checker(settings: Settings, notify: Notify) -> AsyncIterator["Checker"]:
    notify(UNTRIED)
    jobs = settings.jobs or min(_JOBS, machine.default_jobs())
    with tempfile.TemporaryDirectory(prefix="tacwright-") as folder:
        server = IsabelleServer(settings.logic, jobs, Path(folder).resolve())
        try:
            checker = Checker(server, jobs, settings.allow_native)
            await checker.start()
            yield checker
        finally:
            await server.stop()


class Checker:
    """Its methods raise `InputError` if a header's imports cannot be loaded."""

    def __init__(self, server: IsabelleServer, jobs: int, allow_native: bool) -> None:
        self.server, self.jobs, self.allow_native = server, jobs, allow_native
        self.statements: dict[str, str] = {}
        """Of all the lemmas that `check` has reported."""
        self._commands: dict[str, frozenset[str]] = {}
        self._unloadable: dict[str, str] = {}

    async def start(self) -> None:
        try:
            async with self.server.session() as session:
                await self._load(session, '"Pure"')
        except (IsabelleFailure, InputError) as error:
            raise SetupError(f"Isabelle cannot be used: {error}") from None

    async def check(
        self,
        problem: Problem,
        proof: str,
        seconds: float = PROOF_SECONDS,
        *,
        step: float | None = STEP_SECONDS,
        with_lemmas: bool = True,
    ) -> ProofCheck:
        try:
            text = guard.plain_proof(proof, allow_native=self.allow_native)
        except guard.Refused as error:
            return ProofCheck(Verdict(Outcome.REJECTED, str(error)))

        def write(theory: Theory, statement: str, commands: Set[str]) -> Theory:
            guard.require_proof(text, commands)
            return theory.proving(statement, text, with_lemmas)

        answer = await self._ask(problem, write, seconds, step)
        verdict = answer.fault or self._audited(answer)
        used = answer.reports("lemma") if verdict.valid else []
        named = (words for words in used if words and not words[0].startswith(_LOGIC))
        lemmas = {name: _as_lemma(name, rest) for name, *rest in named}
        self.statements |= lemmas
        return ProofCheck(replace(verdict, seconds=answer.seconds, lemmas=tuple(lemmas)), lemmas)

    async def objection(self, problem: Problem) -> Verdict | None:
        """None if the statement is one theorem, and Isabelle accepts it."""
        answer = await self._ask(problem, lambda theory, text, _: theory.stating(text))
        if answer.fault or answer.reports("reached"):
            return answer.fault
        return Verdict(Outcome.UNAUDITED, "Isabelle did not report on the statement")

    async def restates(self, conjecture: Problem, seed: Problem) -> bool | None:
        """Whether `solve_direct` proves the conjecture from its seed; None if it could not tell."""

        def write(theory: Theory, statement: str, commands: Set[str]) -> Theory:
            known = guard.plain(seed.statement)
            guard.require_statement(known, commands)
            return theory.comparing(statement, known)

        answer = await self._ask(replace(seed, statement=conjecture.statement), write)
        said = [" ".join(text.split()) for text in answer.output]
        found = [text for text in said if text.startswith("solve_direct:")]
        if answer.theory is None or not (found or "No proof found" in said):
            return None
        return any(answer.theory.seed in text for text in found)

    def _audited(self, answer: _TheoryOutput) -> Verdict:
        reports = answer.reports("oracles")
        if len(reports) != 1:
            return Verdict(Outcome.UNAUDITED, "Isabelle did not report on the theorem")
        oracles = tuple(sorted(set(reports[0])))
        if barred := [name for name in oracles if not (self.allow_native and name in _NATIVE)]:
            hint = "; --allow-native accepts it" if set(barred) <= set(_NATIVE) else ""
            detail = f"it rests on the oracle {', '.join(barred)}{hint}"
            return Verdict(Outcome.REJECTED, detail, oracles)
        return Verdict(Outcome.PROVED, axioms=oracles)

    async def _ask(
        self,
        problem: Problem,
        write: Callable[[Theory, str, Set[str]], Theory],
        seconds: float = PROOF_SECONDS,
        step: float | None = None,
    ) -> _TheoryOutput:
        imports, refusal = imports_of(problem.header, problem.source), Outcome.BROKEN_STATEMENT
        try:
            statement = guard.plain(problem.statement)
            async with self.server.session() as session:
                commands = await self._load(session, imports)
                guard.require_statement(statement, commands)
                guard.require_sound_header(problem.header, commands)
                refusal = Outcome.REJECTED
                theory = write(Theory(imports, problem.header), statement, commands)
                return await self._run(session, theory, seconds, step)
        except guard.Refused as error:
            return _TheoryOutput(Verdict(refusal, str(error)))
        except IsabelleFailure as error:
            return _TheoryOutput(Verdict(Outcome.CRASHED, str(error)))

    async def _load(self, session: IsabelleSession, imports: str) -> frozenset[str]:
        """Outside any proof's time. Returns the commands that the imports define."""
        if imports not in session.imports and imports not in self._unloadable:
            try:
                answer = await self._run(session, Theory(imports).probing(), _IMPORT_SECONDS, None)
            except TaskFailed as error:
                if not _BAD_IMPORT.search(str(error)):
                    raise
                answer = _TheoryOutput(Verdict(Outcome.BROKEN_STATEMENT, str(error)))
            commands = frozenset(word for words in answer.reports("commands") for word in words)
            if answer.fault and answer.fault.outcome is Outcome.BROKEN_STATEMENT:
                self._unloadable[imports] = answer.fault.detail
            elif answer.fault:
                raise IsabelleFailure(f"the audit's own test failed: {answer.fault.detail}")
            elif self._audited(answer).axioms != ("Pure.skip_proof",) or "ML" not in commands:
                raise IsabelleFailure("the audit's own test failed: it did not report a `sorry`")
            else:
                self._commands[imports] = commands
                session.imports.add(imports)
        if imports in self._unloadable:
            raise InputError(f"the imports {imports} cannot be loaded: {self._unloadable[imports]}")
        return self._commands[imports]

    async def _run(
        self, session: IsabelleSession, theory: Theory, seconds: float, step: float | None
    ) -> _TheoryOutput:
        started = time.monotonic()

        def faulty(outcome: Outcome, detail: str) -> _TheoryOutput:
            detail = detail.replace("\\<^here>", "").replace(theory.name, "Scratch")
            return _TheoryOutput(Verdict(outcome, detail), seconds=time.monotonic() - started)

        try:
            async with asyncio.timeout(seconds):
                results = await self.server.use(session, theory.name, theory.text, step or 0.0)
        except TimeoutError:
            return faulty(Outcome.TIMEOUT, f"it took more than {seconds:g} s")
        own = [node for node in results.nodes if node.theory_name == f"Draft.{theory.name}"]
        if len(own) != 1:
            return faulty(Outcome.UNAUDITED, "Isabelle answered for another theory")
        status, messages = own[0].status, own[0].messages
        if any(node.status.canceled for node in results.nodes):
            return faulty(Outcome.CRASHED, "Isabelle was interrupted, perhaps for lack of memory")
        for node in results.nodes:
            for error in (message for message in node.messages if message.kind == "error"):
                if node is not own[0]:
                    return faulty(Outcome.BROKEN_STATEMENT, f"{node.node_name}: {error.message}")
        if errors := [message for message in messages if message.kind == "error"]:
            line, text = min(((e.pos.line or 0) if e.pos else 0, e.message) for e in errors)
            return faulty(*_blame(theory, line, text))
        if not status.consolidated and step:
            return faulty(Outcome.TIMEOUT, f"a step took more than {step:g} s")
        is_done = status.consolidated and not (status.unprocessed or status.running)
        if not (results.ok and status.ok and is_done) or results.errors or status.failed:
            return faulty(Outcome.UNAUDITED, "Isabelle did not finish the theory")
        output = tuple(message.message for message in messages if message.kind == "writeln")
        return _TheoryOutput(None, output, theory, time.monotonic() - started)


def _blame(theory: Theory, line: int, text: str) -> tuple[Outcome, str]:
    """For a theory's first error."""
    if 0 < line <= theory.written:
        outcome = Outcome.BROKEN_STATEMENT if line <= theory.stated else Outcome.REJECTED
        return outcome, f"line {line}: {text}"
    if line == theory.written + 1 and text.startswith("Bad context for command"):
        return Outcome.REJECTED, "the proof is not finished"
    return Outcome.UNAUDITED, f"the audit failed: {text}"


def _as_lemma(name: str, words: list[str]) -> str:
    return f'lemma {name.rpartition(".")[2]}: "{_SCHEMATIC.sub("", " ".join(words))}"'
