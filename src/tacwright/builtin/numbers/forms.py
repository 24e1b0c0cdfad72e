"""Rewrites a goal into the forms that the closers know."""

import re
from collections.abc import Iterator

from tacwright.builtin.algebra.kinds import INTEGERS, kind_of
from tacwright.builtin.context import SLOW, RuleContext, Suggestion
from tacwright.builtin.numbers.progress import progress
from tacwright.builtin.numbers.reading import Reading


def forms(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    unfoldings = list(_functions(context, reading))
    yield from unfoldings
    yield from _definitions(context, late=1.5 * len(unfoldings))
    yield from _existences(context)
    yield from _normal_forms(context)
    yield from _casts(context, reading)
    yield from _differences(context, reading)
    yield from _inverses(context)


def _rules(context: RuleContext) -> list[str]:
    """Hypotheses that say what a function or a set is."""
    return [
        fact.name
        for fact in reversed(context.facts)
        if fact.shape == "forall" and re.search(" [=↔] ", context.type_of(fact))
    ]


def _functions(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    """A function that is given outright can be replaced everywhere, and then forgotten."""
    given: dict[str, str] = {}
    for fact in reading.facts:
        bound, body = [], fact.term
        while body.head == "∀":
            bound.append(body.parts[0])
            body = body.parts[2]
        if bound and body.head == "=" and fact.proof == fact.name:
            call, value = body.parts
            outright = call.head in reading.types and list(call.parts) == bound
            if outright and not value.mentions(call.head):
                given.setdefault(call.head, fact.name)
    if given:
        rules = list(given.values())
        places = [fact.name for fact in reversed(context.facts) if fact.name not in rules]
        tactic = f"simp only [{', '.join(rules)}]" + f" at {' '.join(places)} ⊢" * bool(places)
        read = reading.target and len(reading.facts) >= len(context.facts)
        if read and all(call.parts for call in reading.having(*given)):
            tactic += f" <;> clear {' '.join(rules)}"
        yield progress(0.25, tactic)


def _existences(context: RuleContext) -> Iterator[Suggestion]:
    for fact in context.facts if context.goal.nonlinear else ():
        if fact.head == "Exists":
            witness = context.names([fact.name]).fresh("w", "v")
            yield progress(0.5, f"obtain ⟨{witness}, {fact.name}⟩ := {fact.name}")
            return


def _definitions(context: RuleContext, late: float) -> Iterator[Suggestion]:
    rules = _rules(context)
    if rules and not context.times_used(f"[{', '.join(rules)}]"):
        others = [fact.name for fact in reversed(context.facts) if fact.name not in rules]
        place = f" at {' '.join(others)} ⊢" if others else ""
        yield Suggestion(0.6 + late, f"simp only [{', '.join(rules)}]{place}", detour=-0.3)
        yield Suggestion(1.2 + late, f"norm_num [{', '.join(rules)}]{place}", SLOW)
    if sum(fact.shape == "variable_eq" for fact in context.facts) > 1:
        yield progress(0.55, "subst_vars")


def _normal_forms(context: RuleContext) -> Iterator[Suggestion]:
    text, everywhere = context.text, " at *" * bool(context.facts)
    if "‖" in text or "normSq" in text:
        laws = "Complex.norm_def, Complex.normSq_apply"
        yield Suggestion(1.0, f"norm_num [{laws}]{everywhere}", SLOW)
    if re.search(r"\(\S+ \+ 1\)(!|\.factorial)", text):
        yield progress(0.5, "simp only [Nat.factorial_succ]")
    if "Real.log" in text:
        laws = "Real.logb, Real.log_mul, Real.log_div, Real.log_pow, Real.log_rpow, ne_of_gt"
        yield Suggestion(1.6, f"simp (disch := positivity) only [{laws}]{everywhere}", SLOW)
    if "⌊" in text or "⌈" in text:
        yield Suggestion(1.6, "simp only [Int.floor_eq_iff, Int.ceil_eq_iff] at *")
    if context.goal.nonlinear and not context.times_used("ring_nf"):
        yield Suggestion(2.2, f"ring_nf{everywhere}", SLOW)
    if "↑" in text and not context.times_used("push_cast"):
        pushed = f"push_cast{everywhere}"
        yield (
            progress(0.35, pushed) if re.search(r"↑\(\S+ [+*^] ", text) else Suggestion(2.4, pushed)
        )


def _casts(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    numbers = context.goal.numbers
    if "NNReal" in numbers and not context.times_used("NNReal.coe"):
        laws = "← NNReal.coe_inj, ← NNReal.coe_le_coe, ← NNReal.coe_lt_coe"
        yield progress(0.95, f"simp only [{laws}, ne_eq, gt_iff_lt] at *\npush_cast at *", SLOW)
    if "↑" in context.text and reading.integers and context.facts:
        if not context.times_used("ify", "norm_cast"):
            yield Suggestion(1.6, "norm_cast at *", SLOW)
        whole = len(reading.integers) == len(reading.variables)
        if whole and "/" in context.text and not context.times_used("norm_cast"):
            cleared = "\n".join([*reading.opened()[0], "field_simp at *", "norm_cast at *"])
            yield Suggestion(1.2, cleared, SLOW, detour=-0.9)
        if reading.claim and reading.expander.ambient not in INTEGERS:
            yield from (Suggestion(1.2, cast) for cast in reading.casting([reading.claim]))
    finite = [v.name for v in context.variables if v.head == "ZMod"]
    if finite:
        yield Suggestion(0.8, f"revert {' '.join(finite)}\ndecide +kernel", SLOW)


def _differences(context: RuleContext, reading: Reading) -> Iterator[Suggestion]:
    """Subtraction is cut off at zero among the natural numbers, and not among the integers."""
    if not context.goal.nonlinear or context.times_used("zify"):
        return
    cut = [term.parts for term in reading.having("-") if kind_of(term, reading.types) == "ℕ"]
    powers = [t.parts[1] for t in reading.having("^") if t.parts[0].number == 2]
    if cut and not context.times_used("lt_two_pow"):
        for exponent in [term for term in powers if not reading.is_closed(term)][:2]:
            law = f"Nat.lt_two_pow_self (n := {exponent.text})"
            yield Suggestion(1.1, f"have {context.names().fresh('h')} := {law}", detour=-0.6)
    for cost, reason in ((1.5, "omega"), (2.3, "nlinarith")) if 0 < len(cut) < 4 else ():
        laws = [f"show {pair[-1].text} ≤ {pair[0].text} by {reason}" for pair in cut]
        yield Suggestion(cost, f"zify [{', '.join(laws)}] at *", SLOW)


def _inverses(context: RuleContext) -> Iterator[Suggestion]:
    """What an equivalence and its inverse do to each other."""
    for variable in context.variables:
        name = variable.name
        if (
            variable.head == "Equiv"
            and f"{name}.invFun" in context.text
            and not context.times_used("_inv")
        ):
            names = context.names()
            lines = [
                f"have {names.fresh('h')} : ∀ x, {name}.{f} ({name}.{g} x) = x := {name}.{side}_inv"
                for f, g, side in (("toFun", "invFun", "right"), ("invFun", "toFun", "left"))
            ]
            yield Suggestion(0.7, "\n".join(lines))
            laws = (
                "Equiv.invFun_as_coe, Equiv.toFun_as_coe, Equiv.symm_apply_eq, Equiv.eq_symm_apply"
            )
            yield progress(0.6, f"simp only [{laws}, Equiv.apply_symm_apply] at *")
