"""Has a checker in another process judge what the audit has passed.

The checker gets the very constants that the audit replayed, as compiled modules. Compiling the text
again with `lean` would run it without the guards, and would leave out every `example`.
"""

import asyncio
import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from tacwright.core.errors import InputError, SetupError
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.lean.artifacts import link_into
from tacwright.lean.audit import audit_on
from tacwright.lean.header import import_header, normalize
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool

_MODULE = "TacwrightRecheck{}"
"""Number 0 has the text's imports and nothing else; the others have its constants."""
_LONGEST_COMPLAINT = 600


class _NoAnswer(Exception):
    """The checker neither accepted a module nor refused it."""


def checker_words(command: str) -> list[str]:
    """Splits it as a shell would. No shell runs it."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"--recheck {command}: {str(error).lower()}") from None
    if not words:
        raise InputError("--recheck: the command is empty")
    return words


class SecondChecker:
    """The user's command, set to judge the modules in `folder`."""

    def __init__(self, command: str, context: Context, folder: Path, seconds: float) -> None:
        self.name, *arguments = checker_words(command)
        imports = folder / "lake-artifacts"
        link_into(imports, json.loads(context.setup.artifacts), context.search_path)
        search_path = os.pathsep.join([str(folder), str(imports), *context.search_path])
        self._environment = {**context.program.toolchain.environment(), "LEAN_PATH": search_path}
        program = shutil.which(self.name, path=self._environment["PATH"])
        if program is None:
            raise SetupError(
                f"--recheck {command}: no such executable, in Lean's toolchain or on PATH"
            )
        self._command = [program, *arguments]
        self._seconds = seconds

    async def complaint(self, module: str) -> str | None:
        """What it says against a module, or None if it accepts it."""
        try:
            child = await asyncio.create_subprocess_exec(
                *self._command,
                module,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=self._environment,
                start_new_session=True,
            )
        except OSError as error:
            raise SetupError(f"--recheck {self.name}: cannot be run: {error.strerror}") from error
        try:
            output, _ = await asyncio.wait_for(child.communicate(), self._seconds)
        except TimeoutError:
            raise _NoAnswer(f"gave no answer within {self._seconds:g} s (--timeout)") from None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
            status = await child.wait()
        if status < 0:
            raise _NoAnswer(f"was ended by signal {-status}")
        said = output.decode(errors="replace").strip()[-_LONGEST_COMPLAINT:]
        return (said or f"exit status {status}") if status else None


async def audit_and_recheck(
    pool: Pool,
    context: Context,
    *,
    command: str,
    trusted: str,
    untrusted: str,
    is_proof: bool,
    allow_native: bool = False,
    seconds: float,
) -> Verdict:
    """`audit_text`, with a verdict that passes only if `command` accepts each module too."""
    with TemporaryDirectory(prefix="tacwright-") as name:
        folder = Path(name)
        # The lease lasts until the checker ends, so that no more run at once than there are jobs.
        async with pool.lease(context, import_header(normalize(trusted + untrusted))) as worker:
            checker = SecondChecker(command, worker.context, folder, seconds)
            verdict = await audit_on(
                worker,
                context,
                trusted=trusted,
                untrusted=untrusted,
                is_proof=is_proof,
                allow_native=allow_native,
                seconds=seconds,
                compile_into=folder,
            )
            if not verdict.passed:
                return verdict
            started = time.monotonic()
            verdict = await second_opinion(checker, folder, verdict)
            return replace(verdict, seconds=verdict.seconds + time.monotonic() - started)


async def second_opinion(checker: SecondChecker, folder: Path, verdict: Verdict) -> Verdict:
    """`verdict`, which has passed, if the checker accepts each module in `folder`."""
    count = len(list(folder.glob("*.olean")))
    if count < 2:
        return replace(verdict, outcome=Outcome.UNAUDITED, detail="nothing of it was compiled")
    try:
        for number in range(1, count):
            if complaint := await checker.complaint(_MODULE.format(number)):
                # A checker that is broken, or is built for another Lean, refuses everything.
                if fault := await checker.complaint(_MODULE.format(0)):
                    raise _NoAnswer(f"fails even on the imports alone: {fault}")
                detail = f"{checker.name} refuses it: {complaint}"
                return replace(verdict, outcome=Outcome.REJECTED, detail=detail)
    except _NoAnswer as error:
        return replace(verdict, outcome=Outcome.UNAUDITED, detail=f"{checker.name} {error}")
    return verdict
