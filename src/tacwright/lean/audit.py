"""Asks the worker's audit about whole texts. The rules themselves are in `worker/`."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

from tacwright.core.errors import LeanFailure
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.lean.header import import_header, normalize
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool, Worker
from tacwright.lean.process import Cause, Reply, Unanswered


@dataclass(frozen=True, slots=True)
class Allowances:
    """What a proof may rest on beyond the standard axioms."""

    native: bool = False
    sorried: bool = False
    filled: frozenset[tuple[int, int]] = frozenset()
    """Lines and columns of holes that are proved, but not yet in the text that Lean holds."""

    def wire(self) -> Reply:
        return {"native": self.native, "sorried": self.sorried, "filled": sorted(self.filled)}


def wire_setup(context: Context) -> Reply:
    return {"moduleName": context.setup.module, "options": context.setup.options}


def read_verdict(wire: Reply) -> Verdict:
    return Verdict(
        Outcome(wire["outcome"]), wire["detail"], tuple(wire["axioms"]), tuple(wire["assumes"])
    )


async def audit_text(
    pool: Pool,
    context: Context,
    *,
    trusted: str,
    untrusted: str,
    is_proof: bool,
    allow_native: bool = False,
    assume_sorried: bool = False,
    seconds: float,
) -> Verdict:
    """Judges `trusted + untrusted`. Loading the imports does not count towards `seconds`.

    With `is_proof`, `trusted` ends with a statement and `untrusted` is its proof. Otherwise every
    declaration is audited. Raises `ImportFailure` if the imports cannot be loaded.
    """
    async with pool.lease(context, import_header(normalize(trusted + untrusted))) as worker:
        return await audit_on(
            worker,
            context,
            trusted=trusted,
            untrusted=untrusted,
            is_proof=is_proof,
            allow_native=allow_native,
            assume_sorried=assume_sorried,
            seconds=seconds,
        )


async def audit_on(
    worker: Worker,
    context: Context,
    *,
    trusted: str,
    untrusted: str,
    is_proof: bool,
    allow_native: bool = False,
    assume_sorried: bool = False,
    seconds: float,
    lemmas: bool = False,
    compile_into: Path | None = None,
) -> Verdict:
    """`audit_text`, on a worker that is leased already. For `compile_into`, see `recheck.py`."""
    request = {
        "op": "verify",
        "setup": wire_setup(context),
        "text": normalize(trusted + untrusted),
        "trusted": len(normalize(trusted).encode()),
        "isProof": is_proof,
        "allow": Allowances(allow_native, assume_sorried).wire(),
        "lemmas": lemmas,
    }
    if compile_into:
        request |= {"op": "compile", "folder": str(compile_into)}
    async with worker.turn():
        started = time.monotonic() - worker.setup.seconds
        try:
            reply = await worker.persist(lambda: worker.call(request, seconds))
            verdict = replace(read_verdict(reply["verdict"]), lemmas=tuple(reply.get("lemmas", ())))
        except LeanFailure as error:
            if isinstance(error, Unanswered) and error.cause is Cause.TIME:
                verdict = Verdict(Outcome.TIMEOUT, f"no verdict within {seconds:g} s (--timeout)")
            else:
                verdict = Verdict(Outcome.CRASHED, str(error))
        spent = time.monotonic() - worker.setup.seconds - started
        return replace(verdict, seconds=spent, lean_version=context.program.toolchain.version)
