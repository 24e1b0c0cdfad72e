"""Rewrites a goal into the forms that the closers know."""

from collections.abc import Iterator

from tacwright.builtin.algebra.arithmetic import Arithmetic
from tacwright.builtin.algebra.expansion import FIELDS
from tacwright.builtin.context import SLOW, RuleContext, Suggestion
from tacwright.builtin.rules.competition.pack import everywhere, opened, rule, safe


@rule("inline-functions", 0.25, "A function that is given by a formula can be replaced by it.")
def _inline_functions(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    if formulas := _formulas(goal):
        names = [*formulas.values()]
        tactic = f"simp only [{', '.join(names)}]{_elsewhere(context, names)}"
        # The formulas can go unless a function is also used unapplied, or out of sight.
        if all(term.args for term in goal.subterms if term.head in formulas):
            tactic += f" <;> clear {' '.join(names)}"
        yield safe(tactic)


def _formulas(goal: Arithmetic) -> dict[str, str]:
    """For each function, the first hypothesis of the form `∀ x, f x = …` that does not recur."""
    found: dict[str, str] = {}
    for law in goal.universals:
        if law.fact.is_whole and not law.guards and law.body.head == "=":
            call, value = law.body.args
            if call.local and call.args == law.variables and call.head not in value.variables:
                found.setdefault(call.head, law.fact.name)
    return found


def _elsewhere(context: RuleContext, used: list[str]) -> str:
    others = [fact.name for fact in reversed(context.facts) if fact.name not in used]
    return f" at {' '.join(others)} ⊢" if others else ""


@rule("rewrite-by-laws", 0.6, "Hypotheses that say what a function or a set is are rewrite rules.")
def _rewrite_by_laws(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    laws = [
        n for n, t in goal.statements.items() if t.head in ("∀", "∀{}", "→") and t.has("=", "↔")
    ]
    listed, late = ", ".join(laws), 1.5 * bool(_formulas(goal))
    if laws and not context.times_applied("rewrite-by-laws", about=listed):
        rest = f"[{listed}]{_elsewhere(context, laws)}"
        yield Suggestion(late, f"simp only {rest}", detour=-0.3, about=listed)
        yield Suggestion(0.6 + late, f"norm_num {rest}", SLOW, about=listed)


@rule("substitute-all", 0.55, "Variables that are given by equations can all go at once.")
def _substitute_all(context: RuleContext, _: Arithmetic) -> Iterator[Suggestion]:
    if sum(fact.shape == "variable_eq" for fact in context.facts) > 1:
        yield safe("subst_vars")


@rule("name-witness", 0.5, "The nonlinear closers do not look inside an `∃`.")
def _name_witness(context: RuleContext, _: Arithmetic) -> Iterator[Suggestion]:
    fact = next((fact for fact in context.facts if fact.head == "Exists"), None)
    if fact and context.goal.nonlinear:
        witness = context.names([fact.name]).fresh("w", "v")
        yield safe(f"obtain ⟨{witness}, {fact.name}⟩ := {fact.name}")


@rule("function-laws", 0.5, "Uses the laws of factorials, inverses, norms, logarithms and floors.")
def _function_laws(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    if any(term.args[0].head == "+" for term in goal.anywhere("Nat.factorial")):
        yield safe("simp only [Nat.factorial_succ]")
    if goal.anywhere("Equiv.invFun", "Equiv.symm"):
        laws = "invFun_as_coe", "toFun_as_coe", "symm_apply_eq", "eq_symm_apply", "apply_symm_apply"
        yield safe(f"simp only [{', '.join(f'Equiv.{law}' for law in laws)}] at *", cost=0.1)
    if "Complex" in context.goal.numbers and goal.anywhere("Norm.norm", "Complex.normSq"):
        listed = "Complex.norm_def, Complex.normSq_apply"
        yield Suggestion(0.5, f"norm_num [{listed}]{everywhere(context)}", SLOW)
    if goal.anywhere("Real.log", "Real.logb"):
        listed = "Real.logb, Real.log_mul, Real.log_div, Real.log_pow, Real.log_rpow, ne_of_gt"
        tactic = f"simp (disch := positivity) only [{listed}]{everywhere(context)}"
        yield Suggestion(1.1, tactic, SLOW)
    if goal.anywhere("Int.floor", "Int.ceil"):
        yield Suggestion(1.1, "simp only [Int.floor_eq_iff, Int.ceil_eq_iff] at *")


@rule("ring-normal-form", 2.2, "Once products are multiplied out, equal ones meet.", once=True)
def _ring_normal_form(context: RuleContext, _: Arithmetic) -> Iterator[Suggestion]:
    if context.goal.nonlinear:
        yield Suggestion(0.0, f"ring_nf{everywhere(context)}", SLOW)


@rule("push-casts", 0.35, "To the closers, the cast of a sum or a product is an atom.", once=True)
def _push_casts(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    if casts := goal.anywhere("↑"):
        tactic = f"push_cast{everywhere(context)}"
        compound = any(cast.args[0].head in ("+", "*", "^") for cast in casts)
        yield safe(tactic) if compound else Suggestion(2.05, tactic)


@rule("nonnegative-to-real", 0.95, "The closers know the reals better than `NNReal`.", once=True)
def _nonnegative_to_real(context: RuleContext, _: Arithmetic) -> Iterator[Suggestion]:
    if "NNReal" in context.goal.numbers:
        laws = "← NNReal.coe_inj, ← NNReal.coe_le_coe, ← NNReal.coe_lt_coe"
        yield safe(f"simp only [{laws}, ne_eq, gt_iff_lt] at *\npush_cast at *")


@rule("one-number-type", 1.2, "Moves what is said of integers into a single type.", once=True)
def _one_number_type(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion | str]:
    if not (goal.anywhere("↑") and goal.integers and goal.facts):
        return
    yield Suggestion(0.4, "norm_cast at *", SLOW)
    if len(goal.integers) == len(goal.variables) and goal.anywhere("/"):
        lines = [*opened(context, goal)[0], "field_simp at *", "norm_cast at *"]
        yield Suggestion(0.0, "\n".join(lines), SLOW, detour=-0.9)
    if goal.claim and goal.expander.ambient in FIELDS:
        yield from goal.casting([goal.claim])


@rule("exact-subtraction", 1.5, "Among the integers, subtraction is not cut off at 0.", once=True)
def _exact_subtraction(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    cut = [term.args for term in goal.having("-") if term.type == "Nat"]
    if context.goal.nonlinear and 0 < len(cut) < 4:
        for cost, check in ((0.0, "omega"), (0.8, "nlinarith")):
            laws = [f"show {small.text} ≤ {large.text} by {check}" for large, small in cut]
            yield Suggestion(cost, f"zify [{', '.join(laws)}] at *", SLOW)
