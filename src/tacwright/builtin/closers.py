"""Tactics that finish a goal or simplify it, and how to find out which an environment has."""

from collections.abc import Iterator

from tacwright.builtin.algebra.squares import squares_in
from tacwright.builtin.context import PATIENT, SLOW, RuleContext, Suggestion
from tacwright.core.states import Session, TacticBudget

# A file may know a tactic's syntax and lack the lemmas behind it, so these must prove something.
_TRIED = ("omega", "grind")
_PARSED = (
    "ac_rfl",
    "norm_cast",
    "norm_num",
    "linarith",
    "nlinarith",
    "positivity",
    "ring",
    "field_simp",
    "aesop",
    "tauto",
    "gcongr",
    "interval_cases _",
)
_ORDERS = ("le", "lt")
_RING_LAWS = ("mul_add", "add_mul", "mul_comm", "mul_left_comm", "mul_assoc")
_LOGIC_LAWS = ("or_imp", "forall_and", "and_assoc", "and_left_comm", "or_assoc", "or_left_comm")
_SUM_LAWS = ("add_comm", "add_left_comm", "add_assoc")


async def available_tactics(session: Session) -> frozenset[str]:
    probes = {
        tactic: "have : ∀ a b : Nat, LT.lt a b → LE.le (HAdd.hAdd a 1) (HAdd.hAdd b b) := by\n"
        f"  intro _ _ _; {tactic}"
        for tactic in _TRIED
    }
    probes |= {tactic.split()[0]: f"first | skip | {tactic}" for tactic in _PARSED}
    found = set()
    for tactic, probe in probes.items():
        if (await session.run(session.root, probe, TacticBudget())).failure is None:
            found.add(tactic)
    return frozenset(found)


def closers(context: RuleContext) -> Iterator[Suggestion]:
    yield from _instant(context)
    yield from _simplifiers(context)
    yield from _arithmetic(context)
    yield from _provers(context)


def _instant(context: RuleContext) -> Iterator[Suggestion]:
    goal = context.goal
    if context.facts:
        yield Suggestion(0.0, "assumption")
        yield Suggestion(0.3, "contradiction")
    if goal.shape in ("eq", "variable_eq", "function_eq", "iff", "other", "recursive", "le"):
        yield Suggestion(0.0, "rfl", heartbeats=500)
    if goal.closed:
        yield Suggestion(0.2, "decide")
        yield Suggestion(1.0 if goal.numbers else 4.0, "decide +kernel", SLOW)
    elif all(v.head in ("Nat", "Fin", "Bool", "Ordering") for v in context.variables):
        yield Suggestion(2.4, "decide +revert")


def _simplifiers(context: RuleContext) -> Iterator[Suggestion]:
    own, everything = context.own_definitions, context.all_own_definitions
    yield Suggestion(0.3, context.call("simp"), detour=0.6)
    if context.facts:
        yield Suggestion(0.6, context.call("simp_all"), detour=0.6)
        yield Suggestion(1.8, context.call("simp", ["*"]), detour=1.2)
    for cost, definitions in ((0.5, own), (1.8, everything)):
        if definitions:
            yield Suggestion(cost, context.call("simp", definitions), detour=1.0)
            if context.facts:
                yield Suggestion(cost + 0.3, context.call("simp_all", definitions), detour=1.0)
    if context.goal.shape == "iff" and "grind" not in context.tactics:
        simp = "simp_all" if context.facts else "simp"
        yield Suggestion(2.2, context.call(simp, [*own, *_LOGIC_LAWS]), detour=2.0, origin="logic")
    library = [d for d in context.goal.definitions if not d.own and d.distance < 2]
    for rank, definition in enumerate(library[:5]):
        tactic = "simp_all" if context.facts else "simp"
        yield Suggestion(
            2.8 + 0.3 * rank, context.call(tactic, [*own, definition.name]), detour=1.2
        )
    for rank, fact in enumerate(context.facts[:4]):
        yield Suggestion(2.4 + 0.3 * rank, f"{context.call('simpa', own)} using {fact.name}")
        yield Suggestion(2.8 + 0.3 * rank, f"{context.call('simp', own)} at {fact.name}")


def _arithmetic(context: RuleContext) -> Iterator[Suggestion]:
    goal, tactics = context.goal, context.tactics
    discrete = [number for number in goal.numbers if number in ("Nat", "Int", "Fin")]
    if "omega" in tactics and (discrete or goal.shape in _ORDERS):
        yield Suggestion(0.1, "omega")
    if "ac_rfl" in tactics and goal.shape == "eq":
        yield Suggestion(1.6, "ac_rfl")
    if discrete and "ring" not in tactics:
        number = "Int" if "Int" in discrete else "Nat"
        laws = _RING_LAWS + _SUM_LAWS if goal.nonlinear else _SUM_LAWS
        simp = "simp_all" if context.facts else "simp"
        yield Suggestion(2.6, context.call(simp, [f"{number}.{law}" for law in laws]), detour=1.5)
        if goal.nonlinear:
            yield Suggestion(
                2.6, context.call(simp, [f"{number}.{law}" for law in laws[:2]]), detour=0.5
            )
    if "norm_cast" in tactics and len(goal.numbers) > 1:
        yield Suggestion(2.8, "norm_cast")
    if not goal.numbers:
        return
    # Any other target follows only from facts that contradict each other.
    compares = goal.shape in (*_ORDERS, "eq", "variable_eq", "not", "false")
    options = [
        Suggestion(0.4, context.call("norm_num", context.own_definitions), SLOW, detour=0.8),
        Suggestion(0.5 if compares else 1.6, "linarith", SLOW),
        Suggestion(1.2 if goal.nonlinear and compares else 3.0, "nlinarith", SLOW),
        Suggestion(2.2, "field_simp", SLOW, detour=0.3),
    ]
    if context.facts:
        options.append(Suggestion(2.0, context.call("norm_num") + " at *", SLOW, detour=0.5))
    if goal.shape in ("eq", "variable_eq"):
        options.append(Suggestion(1.3 if context.facts else 0.5, "ring", SLOW, detour=1.5))
    if goal.shape in (*_ORDERS, "not"):
        options += [Suggestion(0.6, "positivity"), Suggestion(2.6, "gcongr")]
    if goal.nonlinear and compares:
        options += _hinted_nlinarith(context)
    yield from (suggestion for suggestion in options if suggestion.tactic.split()[0] in tactics)


def _hinted_nlinarith(context: RuleContext) -> Iterator[Suggestion]:
    """Squares are not negative: the hints that most inequalities of low degree need."""
    numbers = [v.name for v in context.variables if v.head in ("Real", "Rat", "Int")][:4]
    completed = squares_in(context.printed.target, numbers)
    supposed = [s for fact in context.facts for s in squares_in(context.type_of(fact), numbers)][:3]
    left, equals, right = context.printed.target.partition(" = ")
    if (
        equals
        and numbers
        and context.goal.shape in ("eq", "variable_eq")
        and len(left + right) < 60
    ):
        supposed.append(f"({left} - ({right}))" if " " in right else f"({left} - {right})")
    for cost, squares in ((1.3, completed), (2.0, supposed and completed + supposed)):
        if squares:
            yield _with_squares(cost, squares)
    pairs = [(a, b) for i, a in enumerate(numbers) for b in numbers[i + 1 :]]
    families = [
        [f"({a} - {b})" for a, b in pairs] + numbers,
        [f"({a} {sign} {b})" for a, b in pairs for sign in "-+"],
        [f"({a} {sign} 1)" for a in numbers for sign in "-+"] + [f"({a} - {b})" for a, b in pairs],
    ]
    for rank, squares in enumerate(filter(None, families)):
        yield _with_squares(2.4 + 0.7 * rank, squares)


def _with_squares(cost: float, terms: list[str]) -> Suggestion:
    hints = ", ".join(f"sq_nonneg {term}" for term in dict.fromkeys(terms))
    return Suggestion(cost, f"nlinarith [{hints}]", PATIENT)


def _provers(context: RuleContext) -> Iterator[Suggestion]:
    tactics, own, everything = context.tactics, context.own_definitions, context.all_own_definitions
    if "grind" in tactics:
        yield Suggestion(0.9, context.call("grind", own), SLOW)
        if own:
            yield Suggestion(1.4, context.call("grind"), SLOW)
            yield Suggestion(2.0, context.call("grind", everything), SLOW)
        library = [d.name for d in context.goal.definitions if not d.own and d.distance < 2][:4]
        if library and not context.is_arithmetic:
            unfolded = context.call("grind", [*everything, *library])
            yield Suggestion(2.8, unfolded, SLOW, origin="grind with definitions")
        yield Suggestion(5.0, context.call("grind", own), PATIENT)
    if "aesop" in tactics:
        yield Suggestion(2.0, "aesop", SLOW, detour=2.0)
    if "tauto" in tactics and context.goal.shape in ("and", "or", "iff", "not", "forall", "false"):
        yield Suggestion(2.2, "tauto")
    if context.facts:
        yield Suggestion(2.2, "solve_by_elim")
    yield Suggestion(5.0, context.call("simp_all", own), PATIENT, detour=0.5)
