"""Makes holes in Lean files, and asks stock Lean which of them are proved.

A hole is a copy of a theorem's statement, proved by `sorry`, placed just before the theorem
itself. It sees exactly what the author saw, and cannot see the theorem that it copies.
"""

import json
import random
import re
import subprocess
from dataclasses import dataclass

from tacwright.lean.toolchain import Toolchain

STANDARD_AXIOMS = {"propext", "Classical.choice", "Quot.sound"}
THEOREM = re.compile(
    r"^(?:@\[[^\]\n]*\] )?(?:protected |public )?theorem \S+"
    r"(?P<signature>(?:(?!\n\S|\n\n|:=).)*?):= by\b",
    re.MULTILINE | re.DOTALL,
)
HOLE = re.compile(
    r"^(?P<statement>theorem (?P<name>hole_\d+)\b.*?:= by)(?P<proof>\s.*?)\n-- end of (?P=name)$",
    re.MULTILINE | re.DOTALL,
)
_AXIOMS = re.compile(
    r"'.*?(hole_\d+)' (?:does not depend on any axioms|depends on axioms: \[(.*)\])", re.DOTALL
)


def hole(number: int, signature: str, proof: str = "\n  sorry") -> str:
    return f"theorem hole_{number}{signature}:= by{proof}\n-- end of hole_{number}\n"


def with_holes(source: str, count: int, seed: int) -> str:
    """The file with holes before `count` of its theorems, or before all if it has fewer."""
    theorems = [theorem for theorem in THEOREM.finditer(source) if stands_alone(source, theorem)]
    chosen = random.Random(seed).sample(theorems, min(count, len(theorems)))
    for number, theorem in reversed(list(enumerate(sorted(chosen, key=re.Match.start)))):
        start = paragraph_of(source, theorem)
        source = f"{source[:start]}{hole(number, theorem['signature'])}\n{source[start:]}"
    return source


def paragraph_of(source: str, theorem: re.Match[str]) -> int:
    blank = source.rfind("\n\n", 0, theorem.start())
    return blank + 2 if blank >= 0 else 0


def stands_alone(source: str, theorem: re.Match[str]) -> bool:
    """Whether only a complete docstring or attributes lie between it and the last blank line."""
    before = source[paragraph_of(source, theorem) : theorem.start()]
    in_comment = source.count("/-", 0, theorem.start()) != source.count("-/", 0, theorem.start())
    preamble = re.fullmatch(r"(/--.*?-/\n)?(@\[[^\n]*\]\n)?", before, re.DOTALL)
    return bool(preamble) and not in_comment


def proofs_in(source: str) -> dict[str, str]:
    """What follows the `:= by` of each hole."""
    return {found["name"]: found["proof"] for found in HOLE.finditer(source)}


class LeanStopped(Exception):
    """Lean ran out of time or crashed, so its messages are not the whole story."""


@dataclass(frozen=True)
class Score:
    proved: list[str]
    """The holes that rest on the standard axioms alone. A failed proof rests on `sorryAx`."""
    errors: list[str]


@dataclass(frozen=True)
class StockLean:
    """The `lean` executable, with none of Tacwright's code in it."""

    toolchain: Toolchain

    def score(self, original: str, proofs: dict[str, str], seconds: float = 1800) -> Score:
        """Only the proofs are taken on trust, so no other change to a file can earn a point."""
        refused = [name for name, proof in proofs.items() if not _is_only_a_proof(proof)]

        def filled(found: re.Match[str]) -> str:
            name = found["name"]
            proof = found["proof"] if name in refused else proofs.get(name, found["proof"])
            return f"{found['statement']}{proof}\n#print axioms {name}"

        score = Score([], [f"{name}: it is more than a proof" for name in refused])
        for line in self._run(HOLE.sub(filled, original), seconds):
            message = json.loads(line)
            if message["severity"] == "error":
                score.errors.append(f"line {message['pos']['line']}: {message['data']}")
            elif (found := _AXIOMS.match(message["data"])) and _are_standard(found[2] or ""):
                score.proved.append(found[1])
        return score

    def closed_by(self, tactic: str, original: str, names: list[str]) -> list[str]:
        """Some tactics never end, so a run that overstays is split. A lone hole is then open."""
        try:
            proofs = dict.fromkeys(names, f"\n  {tactic}")
            return self.score(original, proofs, 60 + 5 * len(names)).proved
        except LeanStopped:
            half = len(names) // 2
            parts = [names[:half], names[half:]] if half else []
            return [name for part in parts for name in self.closed_by(tactic, original, part)]

    def _run(self, source: str, seconds: float) -> list[str]:
        try:
            done = subprocess.run(
                [self.toolchain.lean, "--json", "-M", "6144", "-DmaxErrors=0", "--stdin"],
                input=source,
                env=self.toolchain.environment(),
                capture_output=True,
                encoding="utf-8",
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            raise LeanStopped(f"lean did not end within {seconds:g} s") from None
        if done.returncode not in (0, 1):
            raise LeanStopped(f"lean ended with status {done.returncode}: {done.stderr[-300:]}")
        return [line for line in done.stdout.split("\n") if line.startswith('{"')]


def _is_only_a_proof(proof: str) -> bool:
    """Whether it is indented, starts no command such as `#exit`, and leaves the kernel on."""
    return not re.search(r"\n\S|\s#[a-z]|debug\.", proof)


def _are_standard(axioms: str) -> bool:
    return set(re.findall(r"[^\s,]+", axioms)) <= STANDARD_AXIOMS
