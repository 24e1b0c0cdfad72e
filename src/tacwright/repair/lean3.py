"""Reads the Lean 3, and the Mathlib, that models write from habit. Lean judges each reading."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tacwright.core.outline import Fault, ProofPart
from tacwright.core.printed import parse_goal
from tacwright.core.text import CLOSING, OPENING, WORD, mask
from tacwright.repair.patches import Patch, ProofText
from tacwright.repair.rewrites import UNKNOWN

_BINDERS = "[λ∀∃Π∑∏⨆⨅⋃⋂Σ]|" + WORD.format("fun")
_TOKEN = re.compile(
    rf"{_BINDERS}|{WORD.format('begin|end')}|=>|↦|[,;\n]|<;>|[{re.escape(OPENING + CLOSING)}]"
)
_TAKES_LIST = re.compile(
    r"\s*(?:· )?(?:use|exists|match|induction|r?cases|generalize)\b(?!.* with )"
)
_NAMES = "lean3_names"
"""An alternative that no type has. It holds the names of a `with` until Lean gets to the step."""
_ARGUMENT = r"(?:←\s*)?(?:\(.*\)|[^\s\[;,]+)(?: (?!at\b)(?:\([^()]*\)|[\w.']+))*"
_RESPELT = (
    (rf"\b(rwa?|erw|rewrite|simp_rw) ({_ARGUMENT})", r"\1 [\2]"),
    (
        r"\b(induction|cases)'? (.+?) with ((?:[\w']+ )*?[\w']+)( generalizing .*)?$",
        rf"\1 \2\4 with | {_NAMES} \3 => skip",
    ),
    (r"\b(induction|cases)'", r"\1"),
    (r"\b(induction|cases)(.*?) with ⟨", r"rcases\2 with ⟨"),
    (r"\| *\.(\w)", r"| \1"),
    (r"\bassume\b", "intro"),
    (r"\brefl\b|\breflexivity\b", "rfl"),
    (r"\bsymmetry\b", "symm"),
    (r"\bdec_trivial\b", "decide"),
    (r"\b(simp|simpa|dsimp) \*", r"\1 [*]"),
    (r"\b(?:use|existsi) \[?(.*?)\]?$", r"refine ⟨\1, ?_⟩ <;> try trivial"),
    (r"\bby_contra(?:diction)?!? ([\w']+)", r"refine Classical.byContradiction fun \1 => ?_"),
    (r"\bsplit_ifs\b.*?( at .*)?$", r"repeat' split\1"),
    (r"\b(?:norm_num|push_neg|field_simp)\b", "simp"),
    (r"\bsimp_rw\b", "simp only"),
    (r"\bfrom\b", "exact"),
    (r"^(\s*)\.\.\. (.*) : ", r"\1_ \2 := "),
    (r"\bcalc (.*) : ", r"calc \1 := "),
    ("ℕ", "Nat"),
    ("ℤ", "Int"),
)
"""For a line that Lean cannot parse."""


def readings(script: str) -> list[str]:
    """Without `begin`, `end`, commas after tactics and braces around them. Empty if it has none.

    Lean 3's `;` is Lean 4's `<;>`, and a model may mean either.
    """
    found = (_relaid(script, semicolon) for semicolon in (";", " <;>"))
    return [] if _relaid(script, ";") == script else list(dict.fromkeys(found))


def _relaid(script: str, semicolon: str) -> str:
    outer = re.fullmatch(r"\s*(?:exact\s+)?begin\b(.*)\bend\s*", script, re.DOTALL)
    text = textwrap.dedent(outer[1].lstrip(" ")).strip("\n").rstrip() if outer else script
    code, pieces = mask(text).code, list(text)
    inside: list[str] = []
    """The open brackets, and the binders that still wait for their commas."""
    for token in _TOKEN.finditer(code):
        word, at = token[0], token.start()
        done, after = "".join(pieces[:at]), code[token.end() :]
        before = done.rpartition("\n")[2]
        among_tactics = not inside or inside[-1] in ("·", "begin")
        new = word
        if word == "{" and among_tactics and not before.strip(" {·") and ":=" not in after[:1]:
            # After `have h : P,` the block is its proof.
            is_proof = done.rstrip().endswith(":= by")
            inside.append("·")
            new = (" " if is_proof else "·") + " " * (after[:1] not in " \n")
        elif word == "begin":
            inside.append(word)
            new = "" if done.rstrip().endswith("by") else "by"
        elif word in OPENING or re.fullmatch(_BINDERS, word):
            inside.append(word)
        elif word in CLOSING or word == "end":
            while inside and re.fullmatch(_BINDERS, inside[-1]):
                inside.pop()
            new = "" if inside and inside.pop() in ("·", "begin") else word
        elif word in ("=>", "↦") and inside[-1:] in (["λ"], ["fun"]):
            inside.pop()
        elif word == "," and inside and re.fullmatch(_BINDERS, inside[-1]):
            new = " =>" if inside.pop() in ("λ", "fun") else word
        elif word == "," and among_tactics:
            new = _separator(before, after)
        elif word == ";" and among_tactics:
            new = semicolon
        pieces[at : token.end()] = [new, *[""] * (len(word) - 1)]
    relaid = re.sub(r"(:= by)\s+(?:from\b|by\b)", _joined, "".join(pieces))
    if relaid == text and not outer:
        return script
    return "\n".join(line.rstrip() for line in relaid.split("\n") if line.strip())


def _joined(found: re.Match[str]) -> str:
    return ":=" if found[0].endswith("from") else ":= by"


def _separator(before: str, after: str) -> str:
    """What a comma among tactics becomes."""
    tactic = re.split(r"(?<!\S)·\s|;", before)[-1]
    if re.match(r"\s*(?:have|suffices|obtain)\b", tactic) and ":=" not in tactic:
        return " by" if "suffices" in tactic and after.split()[:1] == ["{"] else " := by"
    if not after.partition("\n")[0].strip(" }"):
        return ""
    return "," if _TAKES_LIST.match(tactic) and "·" not in before else ";"


def respelt(text: ProofText, byte: int) -> Iterator[Patch]:
    """Of the line that has an error of the parser's, which may show only on the next."""
    own = text.line_start(byte)
    for start in dict.fromkeys([own, text.line_start(len(text.bytes[:own].rstrip()))]):
        line = text.between(start, text.line_stop(start))
        line = line[: len(mask(line).code.rstrip())]
        for pattern, new in _RESPELT:
            if (changed := re.sub(pattern, new, line)) != line:
                yield Patch(start, start + len(line.encode()), changed)


def capitalised(name: str) -> str:
    """Lean 3 wrote `nat.succ_le` and `list.perm.refl`."""
    *spaces, last = name.split(".")
    return ".".join([*(_camel(space) for space in spaces), last])


def _camel(word: str) -> str:
    return "".join(part[:1].upper() + part[1:] for part in word.split("_"))


def renamings(text: ProofText, fault: Fault, step: ProofPart | None) -> Iterator[Patch]:
    """For a step that parses as Lean 4, and meant something else in Lean 3."""
    if found := UNKNOWN.search(fault.text):
        written = text.between(fault.start, fault.stop)
        new = {"ℕ": "Nat", "ℤ": "Int", "tt": "true", "ff": "false"}.get(found[1])
        for name in filter(None, [new, capitalised(found[1]), _camel(found[1])]):
            yield Patch(fault.start, fault.stop, written.replace(found[1], name, 1))
    if step and text.of(step) == "split":
        yield Patch(step.start, step.stop, "constructor")


def with_namespace(script: str, fault: Fault) -> str:
    """If the error is about `nat.foo`, with `Nat.` for each `nat.`."""
    found = UNKNOWN.search(fault.text)
    space, dot, _ = found[1].partition(".") if found else ("", "", "")
    return (
        re.sub(rf"(?<![\w'.]){re.escape(space)}\.", f"{_camel(space)}.", script) if dot else script
    )


def with_new_goals(text: ProofText, faults: Sequence[Fault]) -> str:
    """With `?_` for each `_` that Lean cannot fill in. In Lean 3, `refine` made goals of those."""
    script = text.bytes
    unfilled = (f for f in faults if f.text.startswith("don't know how to synthesize placeholder"))
    for start in sorted({f.start for f in unfilled if script[f.start : f.stop] == b"_"})[::-1]:
        script = b"%s?%s" % (script[:start], script[start:])
    return script.decode()


@dataclass(frozen=True, slots=True)
class NamedCases:
    """`induction n with k ih`, whose names go to the new hypotheses of all cases in turn."""

    head: str
    names: Sequence[str]

    @property
    def probes(self) -> tuple[str, str]:
        """To put in its place, for the goal before it and for those after it."""
        return "sorry", f"{self.head} <;> sorry"

    def with_arms(self, before: Sequence[str], after: Sequence[str]) -> str:
        names, arms = list(self.names), []
        for goal in after:
            count = max(0, _unnamed(goal) - sum(map(_unnamed, before)))
            tag = goal.partition("\n")[0].removeprefix("case ").rpartition(".")[2]
            arms.append(" ".join(["|", tag, *names[:count], "=> ?_"]))
            del names[:count]
        return "\n".join([f"{self.head} with", *arms])


def named_cases(step: str) -> NamedCases | None:
    """The step that `respelt` has made of one."""
    found = re.fullmatch(rf"(.*) with \| {_NAMES} (.*) => skip", step)
    return NamedCases(found[1], found[2].split()) if found else None


def _unnamed(goal: str) -> int:
    return sum(names.count("✝") for names, _ in parse_goal(goal).hypotheses)
