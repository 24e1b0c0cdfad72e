"""What "proved" means on the REPL: the rules of the worker's `Audit.lean`, on a probe's facts."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from tacwright.core.outcomes import Outcome, Verdict
from tacwright.lean.process import Reply

_STANDARD = ("propext", "Classical.choice", "Quot.sound", "sorryAx")
_NATIVE = ("Lean.ofReduceBool", "Lean.ofReduceNat", "Lean.trustCompiler")
_INTERNAL = re.compile(r"«?(_.*|\d+|(eq|match|proof|omega)_\d+)»?")
_OUT_OF_HEARTBEATS = re.compile(r"\(deterministic\) timeout|\(kernel\) deterministic timeout")


@dataclass(frozen=True, slots=True)
class Allowed:
    native: bool = False
    sorried: bool = False
    filled: frozenset[str] = frozenset()
    """Constants whose every hole has a proof that is not yet in the text. Never "proved"."""


def rejected(detail: str) -> Verdict:
    return Verdict(Outcome.REJECTED, detail)


def render(error: Reply) -> str:
    return f"{error['line']}:{error['column']}: {error['text']}"


def is_out_of_heartbeats(message: str) -> bool:
    return _OUT_OF_HEARTBEATS.search(message) is not None


def of_error(outcome: Outcome, error: Reply) -> Verdict:
    """The verdict on a text whose first error this is."""
    return Verdict(
        Outcome.TIMEOUT if is_out_of_heartbeats(error["text"]) else outcome, render(error)
    )


def of_refusal(refusal: Reply) -> Verdict:
    outcome = Outcome.TIMEOUT if is_out_of_heartbeats(refusal["text"]) else Outcome.REJECTED
    return Verdict(outcome, f"the kernel refuses `{shown(refusal)}`: {refusal['text']}")


def is_internal(constant: Reply) -> bool:
    return any(map(_INTERNAL.fullmatch, constant["parts"]))


def shown(constant: Reply) -> str:
    """The name of the declaration that a constant belongs to, as its author wrote it."""
    parts = constant["parts"]
    written = itertools.takewhile(lambda part: not _INTERNAL.fullmatch(part), parts)
    return "example" if "_example" in parts else ".".join(written) or ".".join(parts)


def is_safe(constant: Reply) -> bool:
    return not constant["unsafe"] and not constant["partial"]


def is_native(axiom: Reply) -> bool:
    return "_native" in axiom["parts"] or (axiom["imported"] and axiom["name"] in _NATIVE)


def objection(axioms: Iterable[Reply], sorried: Iterable[Reply], allow: Allowed) -> str | None:
    """Why a proof may not rest on these, going by their names."""
    for axiom in axioms:
        # A text can declare an axiom of its own under a standard name.
        if axiom["imported"] and axiom["name"] in _STANDARD:
            continue
        reason = f"it rests on the axiom `{axiom['name']}`"
        if not is_native(axiom):
            return reason
        if not allow.native:
            return f"{reason}; --allow-native accepts compiled evaluation"
    for constant in sorried:
        if constant["error"]:
            return f"it rests on `{shown(constant)}`, which has an error"
        if not allow.sorried and constant["name"] not in allow.filled:
            return f"it rests on `{shown(constant)}`, which uses `sorry`"
    return None


def judge(account: Reply, allow: Allowed) -> Verdict:
    """Judges the constants that an error-free text added. Nothing else makes "proved" here."""
    own = list(filter(is_safe, account["constants"]))
    if not own:
        return rejected("it declares nothing that the kernel can vouch for")
    for constant in own:
        if not constant["accepted"]:
            refusals = map(of_refusal, account["refusals"])
            return next(refusals, rejected(f"`{shown(constant)}` did not pass the kernel"))
    axioms = tuple(sorted(axiom["name"] for axiom in account["axioms"]))
    names = {constant["name"] for constant in own}
    native = list(filter(is_native, account["axioms"]))
    reasons = [
        *(f"`{shown(c)}` uses `sorry`" for c in account["sorried"] if c["name"] in names),
        objection(account["axioms"], account["sorried"], allow),
        *(
            f"it rests on the axiom `{axiom['name']}`, which compiled evaluation does not confirm"
            for axiom in native
            if not axiom["imported"] and not axiom["confirmed"]
        ),
    ]
    if "sorryAx" in axioms and not account["sorried"]:
        reasons.append("it rests on the axiom `sorryAx`")
    if reason := next(filter(None, reasons), None):
        return Verdict(Outcome.REJECTED, reason, axioms)
    return Verdict(
        Outcome.CONDITIONAL if account["sorried"] else Outcome.PROVED,
        "trusts the compiler (--allow-native)" if native else "",
        axioms,
        tuple(sorted({shown(c) for c in account["sorried"] if c["name"] not in allow.filled})),
    )


def together(verdicts: Sequence[Verdict]) -> Verdict:
    """The first that fails, or else all that they rest on."""
    if failed := next((verdict for verdict in verdicts if not verdict.passed), None):
        return failed
    if not verdicts:
        return rejected("it declares nothing")
    return replace(
        next((verdict for verdict in verdicts if not verdict.valid), verdicts[0]),
        detail=next((verdict.detail for verdict in verdicts if verdict.detail), ""),
        axioms=tuple(sorted({name for verdict in verdicts for name in verdict.axioms})),
        assumes=tuple(sorted({name for verdict in verdicts for name in verdict.assumes})),
    )


def wire(verdict: Verdict) -> Reply:
    return {
        "outcome": verdict.outcome.value,
        "detail": verdict.detail,
        "axioms": list(verdict.axioms),
        "assumes": list(verdict.assumes),
    }
