"""Finite sums and products."""

import re
from collections.abc import Iterator

from tacwright.builtin.context import PATIENT, SLOW, RuleContext, Suggestion
from tacwright.builtin.numbers.progress import progress
from tacwright.builtin.numbers.reading import Reading

_SHALLOW = 20
"""How many terms `simp` can write out within Lean's limit on recursion."""
_SHORT = 120


def sums(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    yield from _calculations(context, reading)
    text = context.text
    steps = ", ".join(
        f"Finset.{operation}_{law}"
        for sign, operation in (("∑", "sum"), ("∏", "prod"))
        for span, law in (("range", "range_succ"), ("Icc", "Icc_succ_top"), ("Ico", "Ico_succ_top"))
        if sign in text and span in text
    )
    if not steps:
        return
    if "+ 1)" in text:
        discharge = " (disch := omega)" * ("Ic" in steps)
        yield Suggestion(0.2, f"simp{discharge} only [{steps}]")
    lengths = [int(length) for length in re.findall(r"(?:range|Ic[co] \d+) (\d{1,9})\b", text)]
    written = f"norm_num [{steps}]" + " at *" * bool(context.facts)
    if max(lengths, default=0) > _SHALLOW:
        written = f"set_option maxRecDepth 8000 in\n{written}"
    if lengths and max(lengths) <= _SHORT and not context.times_used(written):
        yield progress(0.7, written, PATIENT)
    else:
        yield Suggestion(2.2, written, PATIENT, detour=0.5)


def _calculations(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    """The kernel adds up long sums far sooner than `norm_num`, but not among the reals."""
    target = reading.target
    if not context.goal.closed or not target or not reading.having("∑", "∏"):
        return
    if "Real" not in context.goal.numbers:
        yield Suggestion(0.25, "decide +kernel", SLOW)
    elif target.head == "=":
        left, right = (re.sub(r"Icc (\d+)", r"Icc (\1 : ℕ)", side.text) for side in target.parts)
        name = context.names().fresh("h")
        laws = [
            "sum",
            "prod",
            "add",
            "sub",
            "neg",
            "mul",
            "div₀",
            "inv₀",
            "pow",
            "natCast",
            "ofNat",
            "one",
        ]
        lines = [
            f"have {name} : ({left} : ℚ) = {right} := by decide +kernel",
            f"simpa only [{', '.join(f'map_{law}' for law in laws)}]",
            f"  using congrArg (Rat.castHom ℝ) {name}",
        ]
        yield Suggestion(1.0, "\n".join(lines), SLOW)
