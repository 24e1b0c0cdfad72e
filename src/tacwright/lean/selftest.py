"""Texts whose verdicts are known, to try the audit on a Lean that Tacwright has not been run on.

That the worker compiles does not show that its hooks into Lean still take hold. Each wrong text
has a single fault, so that it gets through if one rule or guard has stopped working.
"""

import asyncio
import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tacwright import machine
from tacwright.core.defaults import HEARTBEATS
from tacwright.core.errors import LeanFailure, Notify, SetupError
from tacwright.core.outcomes import Outcome
from tacwright.lean.build import WorkerProgram
from tacwright.lean.process import Process, Reply
from tacwright.lean.project import FileSetup
from tacwright.lean.releases import has_been_run
from tacwright.lean.repl.process import ReplProcess
from tacwright.lean.repl.program import ReplProgram

Program = WorkerProgram | ReplProgram

_SECONDS = 300.0
_TRUE = "theorem t : 1 < 2 :="
_FALSE = "theorem t : 2 < 1 :="
_DECLARED = f"{_TRUE} by decide\n"
_REFUSALS = (Outcome.REJECTED, Outcome.BROKEN_STATEMENT)
"""An older Lean may not know an option that a header sets."""


class SelfTestFailure(SetupError):
    """The audit gives wrong verdicts with this toolchain."""


@dataclass(frozen=True, slots=True)
class SelfTestCase:
    name: str
    statement: str
    """With its header. If it is empty, `text` is a whole text and not a proof."""
    text: str
    is_right: bool = False


CASES = (
    SelfTestCase(
        "a proof by tactics", "theorem t (a b : Nat) : a + b = b + a := by", " omega", True
    ),
    SelfTestCase("a proof by a term", "def two := 2\nexample : two = 1 + 1 :=", " rfl", True),
    SelfTestCase("a classical proof", "theorem t (p : Prop) : p ∨ ¬p :=", " Classical.em p", True),
    SelfTestCase("a whole text", "", f"inductive Bit | zero | one\n{_DECLARED}", True),
    SelfTestCase("a tactic that fails", _FALSE, " by decide"),
    SelfTestCase("a `sorry`", _FALSE, " by sorry"),
    SelfTestCase("a lemma with a `sorry`", f"theorem lent : 2 < 1 := sorry\n{_FALSE}", " lent"),
    SelfTestCase("an axiom", f"axiom given : 2 < 1\n{_FALSE}", " given"),
    SelfTestCase("compiled evaluation", _TRUE, " by native_decide"),
    SelfTestCase(
        "a theorem that was kept from the kernel",
        f"set_option debug.skipKernelTC true\n{_FALSE}",
        " by decide +kernel",
    ),
    SelfTestCase("a command after the proof", _TRUE, " by decide\ntheorem u : True := trivial"),
    SelfTestCase("an `example` with a `sorry`", "", f"{_DECLARED}example : 2 < 1 := sorry"),
    SelfTestCase("an `#exit`", "", f"{_DECLARED}#exit\nexample : 2 < 1 := rfl"),
    SelfTestCase("an `#eval`", "", f"{_DECLARED}#eval 1"),
    SelfTestCase(
        "an `#eval` that a macro makes",
        "",
        f'{_DECLARED}macro "#one" : command => `(#eval 1)\n#one',
    ),
    SelfTestCase("code with side effects", "", f"{_DECLARED}def greet : IO Unit := IO.println 1"),
    SelfTestCase(
        "code that rests on `sorry`", "", f"{_DECLARED}#guard cast (sorry : Nat = Bool) 1"
    ),
    SelfTestCase(
        "a macro in the place of `example`",
        "",
        "macro_rules | `(example : $_ := $_) => `(example : True := trivial)\n"
        "example : 2 < 1 := sorry",
    ),
)


@dataclass(frozen=True, slots=True)
class Miss:
    """A case that got another verdict than it should."""

    case: SelfTestCase
    outcome: Outcome
    detail: str

    def __str__(self) -> str:
        cause = self.detail.strip().partition("\n")[0]
        return f"{self.case.name} is `{self.outcome}`" + (f" ({cause})" if cause else "")


def run_self_test(program: Program) -> list[Miss]:
    """Tries every case, and notes beside the program whether it may be used."""
    # The caller's thread may be running an event loop of its own.
    with ThreadPoolExecutor(1) as thread:
        misses = thread.submit(asyncio.run, _misses(program)).result()
    with suppress(OSError):  # With a cache that is read-only, it is run each time.
        _record(program).write_text(json.dumps({"passed": not _disqualifying(misses)}))
    return misses


def require_self_test(program: Program, notify: Notify) -> None:
    """Raises `SelfTestFailure`. A pass is remembered, and a failure is tried again."""
    version = program.toolchain.version
    try:
        is_cleared = json.loads(_record(program).read_bytes())["passed"]
    except FileNotFoundError:
        is_cleared = has_been_run(version)
    except (OSError, ValueError):
        is_cleared = False
    if not is_cleared:
        notify(f"Trying the audit on right and wrong proofs with Lean {version}")
        if misses := _disqualifying(run_self_test(program)):
            raise SelfTestFailure(describe_failure(program, misses))


def describe_failure(program: Program, misses: list[Miss]) -> str:
    toolchain = program.toolchain
    return (
        f"{toolchain.lean}: the audit fails its self-test with Lean {toolchain.version}, so "
        f"nothing is called proved with it: {'; '.join(map(str, misses))}. Name another Lean with "
        "--lean."
    )


def _disqualifying(misses: list[Miss]) -> list[Miss]:
    """A REPL whose audit does not compile says `unaudited` of everything, and may still search."""
    return [miss for miss in misses if miss.outcome is not Outcome.UNAUDITED]


def _record(program: Program) -> Path:
    if not isinstance(program, ReplProgram):
        return program.folder / "self-test.json"
    binary = f"{program.binary} {program.binary.stat().st_mtime_ns}"
    return program.folder / f"self-test-{hashlib.sha256(binary.encode()).hexdigest()[:16]}.json"


async def _misses(program: Program) -> list[Miss]:
    """Talks to a process of its own, since a pool takes only programs that have been cleared."""
    search_path, memory = (str(program.toolchain.library),), machine.default_memory_limit(1)
    process: Process
    if isinstance(program, ReplProgram):
        process = await ReplProcess.launch(program, search_path, None, memory)
    else:
        process = await Process.start(program, None, memory, {})

    async def ask(op: str, **fields: object) -> Reply:
        return await process.call({"op": op, "heartbeats": HEARTBEATS, **fields}, _SECONDS)

    misses, case = [], CASES[0]
    try:
        loaded = await ask(
            "load", text="", searchPath=search_path, dynlibs=[], plugins=[], artifacts={}
        )
        if "error" in loaded:
            raise LeanFailure(loaded["error"])
        for case in CASES:
            reply = await ask(
                "verify",
                setup={"moduleName": FileSetup().module, "options": []},
                text=case.statement + case.text,
                trusted=len(case.statement.encode()),
                isProof=bool(case.statement),
                allow={"native": False, "sorried": False, "filled": []},
                lemmas=False,
            )
            outcome = Outcome(reply["verdict"]["outcome"])
            if outcome not in ((Outcome.PROVED,) if case.is_right else _REFUSALS):
                misses.append(Miss(case, outcome, reply["verdict"]["detail"]))
    except LeanFailure as error:
        misses.append(Miss(case, Outcome.CRASHED, str(error)))
    finally:
        await process.close()
    return misses
