"""Ways to prove that an integer is at most, or at least, a given number."""

from collections.abc import Iterator

from tacwright.builtin.algebra.formulas import ORDERS
from tacwright.builtin.algebra.kinds import INTEGERS
from tacwright.builtin.context import SLOW, RuleContext, Suggestion
from tacwright.builtin.numbers.progress import progress
from tacwright.builtin.numbers.reading import Reading, opposite


def ceilings(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    target = reading.target
    if not (context.facts and target and target.head in ORDERS) or context.times_used("by_contra!"):
        return
    variable, limit = sorted(target.parts, key=lambda part: part.number is not None)
    name, kind = variable.head, reading.variables.get(variable.head)
    if kind not in INTEGERS or limit.number is None:
        return
    sign = opposite(target.head)
    wrong = context.names().fresh("h")
    start = f"by_contra! {wrong}"
    if (sign[0] in "<≤") == (variable is target.parts[0]):
        yield Suggestion(1.1, f"{start}\nrevert {name}\ndecide +kernel", SLOW)
        yield Suggestion(1.2, start)
        return
    least = limit.number + (sign in "<>")
    lines = []
    for term in reading.having("^", "factorial"):
        if term.parts[-1] == variable and term.head == "factorial":
            lines.append(f"have : Nat.factorial {least} ≤ {term.text} := Nat.factorial_le {wrong}")
            lines.append("norm_num [Nat.factorial] at this")
        elif term.parts[-1] == variable and (base := term.parts[0].number):
            law = f"Nat.pow_le_pow_right (by norm_num) {wrong}"
            lines.append(f"have : {base} ^ {least} ≤ {term.text} := {law}")
        elif not reading.is_closed(term.parts[-1]):
            lines.append(f"have : 0 < {term.text} := by positivity")
    if lines:
        yield progress(0.8, "\n".join([start, *lines]), SLOW)
    for fact in reading.facts:
        power = fact.term.parts[0] if fact.term.head == "∣" else None
        if power and power.head == "^" and power.parts[1] == variable:
            larger = f"(pow_dvd_pow _ (show {least} ≤ {name} from {wrong})).trans {fact.proof}"
            yield Suggestion(0.5, f"{start}\nexact absurd ({larger}) (by decide +kernel)", SLOW)
    if f"MOD {name}]" in context.text or f"% {name}" in context.text:
        laws = "Nat.ModEq, Nat.mod_eq_of_lt"
        yield progress(0.9, f"{start}\nsimp (disch := omega) only [{laws}] at *", SLOW)
    if (wider := reading.expander.ambient) not in INTEGERS:
        yield Suggestion(
            0.9, f"{start}\nreplace {wrong} : ({least} : {wider}) ≤ {name} := mod_cast {wrong}"
        )
