"""Inductions over the natural numbers, and sequences that are progressions."""

from collections.abc import Iterator

from tacwright.builtin.algebra.arithmetic import Arithmetic, Fact, Universal, ordered
from tacwright.builtin.algebra.expansion import SYMBOLS, Expander
from tacwright.builtin.algebra.polynomials import Polynomial
from tacwright.builtin.context import SLOW, RuleContext, Suggestion
from tacwright.builtin.rules.competition.pack import rule, safe
from tacwright.builtin.rules.scripts import nesting
from tacwright.core.term import Term


@rule("index-induction", 0.95, "Induction on how far a power, a sum or a sequence goes.")
def _index_induction(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    for name in goal.integers if not nesting(context) else ():
        is_free = not any(name in fact.term.variables for fact in goal.facts)
        if not (is_free and goal.variables[name] == "Nat" and _is_index(goal, name)):
            continue
        names = context.names()
        ih, start = names.fresh("ih"), f"induction {name}"
        tactic = f"{start} with\n| zero => ?_\n| succ {name} {ih} => ?_"
        yield Suggestion(0.05, tactic, detour=-0.7, about="induction")
        if any(map(_skips_one, goal.universals)):
            arms = f"| zero => ?_\n| one => ?_\n| more {name} {ih} {names.fresh('ih')} => ?_"
            tactic = f"{start} using Nat.twoStepInduction with\n{arms}"
            yield Suggestion(0.0, tactic, detour=-0.7, about="induction")


@rule("induction-from-bound", 1.0, "Induction from the least value that a hypothesis allows.")
def _induction_from_bound(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    for fact, name, least in _lower_bounds(goal) if not nesting(context) else ():
        if not fact.is_whole:
            continue
        lines = [
            f"induction {name}, {fact.name} using Nat.le_induction with",
            "| base => ?_",
            f"| succ {name} {fact.name} {context.names().fresh('ih')} => ?_",
        ]
        if fact.term.head != "≤":
            lines.insert(0, f"replace {fact.name} : {least} ≤ {name} := by omega")
        cost, detour = (0.0, -0.7) if _is_index(goal, name) else (1.4, 0.0)
        yield Suggestion(cost, "\n".join(lines), SLOW, detour, about="induction")


@rule("shift-variable", 1.1, "Counted from its least value, a number needs no subtraction.")
def _shift_variable(context: RuleContext, goal: Arithmetic) -> Iterator[str]:
    for _, name, least in _lower_bounds(goal):
        if any(term.args[0].head == name for term in goal.having("-")):
            k = context.names().fresh("k")
            yield (
                f"obtain ⟨{name}, rfl⟩ : ∃ {k}, {name} = {k} + {least} := "
                f"⟨{name} - {least}, by omega⟩\n"
                "simp only [Nat.add_sub_cancel, Nat.add_succ_sub_one] at *"
            )


def _is_index(goal: Arithmetic, name: str) -> bool:
    functions = [name for name, kind in goal.types.items() if kind.head == "→"]
    indices = [term.args[1] for term in goal.having("^", "∑", "∏")]
    indices += [term.args[0] for term in goal.having("Nat.factorial", *functions)]
    return any(name in index.variables for index in indices)


def _skips_one(law: Universal) -> bool:
    match law.body:
        case Term("=", (Term(_, (Term("+", (_, Term("2"))),), local=True), _)):
            return True
    return False


def _lower_bounds(goal: Arithmetic) -> Iterator[tuple[Fact, str, int]]:
    """Each fact that keeps a natural number above 0, with the number and its least value."""
    for fact in goal.facts:
        match ordered(fact.term) or fact.term:
            case (Term(number=int(bound)), Term(name), strict):
                least = bound + strict
            case Term("≠", (Term(name), Term("0"))):
                least = 1
            case _:
                continue
        if least and goal.variables.get(name) == "Nat":
            yield fact, name, least


@rule("progression", 0.35, "An arithmetic or a geometric progression has a general term.")
def _progression(context: RuleContext, goal: Arithmetic) -> Iterator[Suggestion]:
    for law in goal.universals:
        simple = law.fact.is_whole and len(law.layers) == 1 and law.variables[0].type == "Nat"
        call = next((t for t in law.body.subterms() if t.local and t.args), None)
        if not (simple and law.body.head == "=" and call and call.type in SYMBOLS.keys() - {"Nat"}):
            continue
        names, f, n = context.names(), call.head, law.variables[0].head
        first, step = names.fresh("c"), names.fresh("d")
        match _kind_of_progression(law, call):
            case "arithmetic":
                bound, form, given = (
                    [first, step],
                    f"{first} + {n} * {step}",
                    f"{f} 0, {f} 1 - {f} 0",
                )
            case Polynomial() as ratio:
                bound, form, given = [first], f"{first} * {ratio.bracketed} ^ {n}", f"{f} 0"
            case _:
                continue
        yield safe(
            f"obtain ⟨{', '.join(bound)}, {names.fresh('general')}⟩ : "
            f"∃ {' '.join(bound)} : {SYMBOLS[call.type]}, ∀ {n} : ℕ, {f} {n} = {form} := by\n"
            f"  refine ⟨{given}, fun {n} => ?_⟩\n"
            f"  have := {law.fact.name} 0\n"
            f"  induction {n} using Nat.twoStepInduction <;> grind\n"
            f"clear {law.fact.name}"
        )


def _kind_of_progression(law: Universal, call: Term) -> str | Polynomial | None:
    """Either "arithmetic", or the ratio of a geometric one."""
    expander, f, n = Expander(call.type), call.head, law.variables[0].head
    if not (rest := expander.difference(law.body)):
        return None
    terms = [f"({f} {n})", f"({f} ({n} + 1))", f"({f} ({n} + 2))"]
    a, b, c = factors = [rest.derivative(term) for term in terms]
    for factor, term in zip(factors, terms, strict=True):
        rest -= factor * Polynomial.product_of([term])
    if any(n in expander.atoms[v].variables for p in [*factors, rest] for v in p.variables):
        return None
    even_steps = c and not c.degree and not (rest or a - c or b + c + c)
    first_order = b and not b.degree and not c
    if even_steps or (first_order and not a + b):
        return "arithmetic"
    return a.scaled(-1 / b.at_zero) if first_order and a and not rest else None
