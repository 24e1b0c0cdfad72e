"""Finite sums and products."""

from collections.abc import Iterator
from dataclasses import replace

from tacwright.builtin.algebra.arithmetic import Arithmetic, numerals
from tacwright.builtin.context import PATIENT, SLOW, RuleContext, Suggestion
from tacwright.builtin.rules.competition.pack import everywhere, rule
from tacwright.core.term import Term

_SHALLOW = 20
"""How many terms `simp` can write out within Lean's limit on recursion."""
_SHORT = 120
_LAST_TERM = {
    "Finset.range": "range_succ",
    "Finset.Icc": "Icc_succ_top",
    "Finset.Ico": "Ico_succ_top",
}
_PRESERVED = "sum prod add sub neg mul div₀ inv₀ pow natCast ofNat one"


@rule("last-term", 0.2, "A sum up to `n + 1` is the sum up to `n` and one more term.")
def _last_term(_: RuleContext, goal: Arithmetic) -> Iterator[str]:
    spans, laws = _spans(goal)
    if any(span.args[-1].head == "+" for span in spans):
        discharge = " (disch := omega)" * any(span.head != "Finset.range" for span in spans)
        yield f"simp{discharge} only [{laws}]"


@rule("write-out-sum", 0.7, "A short sum or product can be written out.")
def _write_out(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    spans, laws = _spans(goal)
    if not spans:
        return
    length = max(numerals(span.args[-1] for span in spans), default=0)
    tactic = f"norm_num [{laws}]{everywhere(context)}"
    if length > _SHALLOW:
        tactic = f"set_option maxRecDepth 8000 in\n{tactic}"
    if 0 < length <= _SHORT and not context.times_applied("write-out-sum", about=tactic):
        yield Suggestion(0.0, tactic, PATIENT, about=tactic, safe=True)
    else:
        yield Suggestion(1.5, tactic, PATIENT, detour=0.5)


def _spans(goal: Arithmetic) -> tuple[list[Term], str]:
    """The intervals over which sums and products run, and the lemmas that shorten them."""
    folds = [term for term in goal.anywhere("∑", "∏") if term.args[1].head in _LAST_TERM]
    laws = (
        f"Finset.{'sum' if t.head == '∑' else 'prod'}_{_LAST_TERM[t.args[1].head]}" for t in folds
    )
    return [term.args[1] for term in folds], ", ".join(dict.fromkeys(laws))


@rule("calculate-sum", 0.25, "The kernel adds up long sums far sooner than `norm_num`.")
def _calculate(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    if goal.target.variables or not goal.having("∑", "∏"):
        return
    if "Real" not in context.goal.numbers:
        yield Suggestion(0.0, "decide +kernel", SLOW)
    elif goal.target.head == "=":
        # It cannot calculate with reals, but a rational equation carries over to them.
        name, laws = context.names().fresh("h"), (f"map_{law}" for law in _PRESERVED.split())
        lines = [
            f"have {name} : {_as_rational(goal.target).text} := by decide +kernel",
            f"simpa only [{', '.join(laws)}]",
            f"  using congrArg (Rat.castHom ℝ) {name}",
        ]
        yield Suggestion(0.75, "\n".join(lines), SLOW)


def _as_rational(term: Term) -> Term:
    kind = "Rat" if term.type == "Real" else term.type
    return replace(term, args=tuple(map(_as_rational, term.args)), type=kind)
