"""Tactics that finish a goal or simplify it, and how to find out which an environment has."""

from collections.abc import Iterator

from tacwright.core.states import Session, TacticBudget
from tacwright.models.builtin.algebra.squares import squares_in
from tacwright.models.builtin.scene import PATIENT, SLOW, Idea, Scene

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


def closers(scene: Scene) -> Iterator[Idea]:
    yield from _instant(scene)
    yield from _simplifiers(scene)
    yield from _arithmetic(scene)
    yield from _provers(scene)


def _instant(scene: Scene) -> Iterator[Idea]:
    goal = scene.goal
    if scene.facts:
        yield Idea(0.0, "assumption")
        yield Idea(0.3, "contradiction")
    if goal.shape in ("eq", "variable_eq", "function_eq", "iff", "other", "recursive", "le"):
        yield Idea(0.0, "rfl", heartbeats=500)
    if goal.closed:
        yield Idea(0.2, "decide")
        yield Idea(1.0 if goal.numbers else 4.0, "decide +kernel", SLOW)
    elif all(v.head in ("Nat", "Fin", "Bool", "Ordering") for v in scene.variables):
        yield Idea(2.4, "decide +revert")


def _simplifiers(scene: Scene) -> Iterator[Idea]:
    own, everything = scene.own_definitions, scene.all_own_definitions
    yield Idea(0.3, scene.call("simp"), detour=0.6)
    if scene.facts:
        yield Idea(0.6, scene.call("simp_all"), detour=0.6)
        yield Idea(1.8, scene.call("simp", ["*"]), detour=1.2)
    for cost, definitions in ((0.5, own), (1.8, everything)):
        if definitions:
            yield Idea(cost, scene.call("simp", definitions), detour=1.0)
            if scene.facts:
                yield Idea(cost + 0.3, scene.call("simp_all", definitions), detour=1.0)
    if scene.goal.shape == "iff" and "grind" not in scene.tactics:
        simp = "simp_all" if scene.facts else "simp"
        yield Idea(2.2, scene.call(simp, [*own, *_LOGIC_LAWS]), detour=2.0, origin="logic")
    library = [d for d in scene.goal.definitions if not d.own and d.distance < 2]
    for rank, definition in enumerate(library[:5]):
        tactic = "simp_all" if scene.facts else "simp"
        yield Idea(2.8 + 0.3 * rank, scene.call(tactic, [*own, definition.name]), detour=1.2)
    for rank, fact in enumerate(scene.facts[:4]):
        yield Idea(2.4 + 0.3 * rank, f"{scene.call('simpa', own)} using {fact.name}")
        yield Idea(2.8 + 0.3 * rank, f"{scene.call('simp', own)} at {fact.name}")


def _arithmetic(scene: Scene) -> Iterator[Idea]:
    goal, tactics = scene.goal, scene.tactics
    discrete = [number for number in goal.numbers if number in ("Nat", "Int", "Fin")]
    if "omega" in tactics and (discrete or goal.shape in _ORDERS):
        yield Idea(0.1, "omega")
    if "ac_rfl" in tactics and goal.shape == "eq":
        yield Idea(1.6, "ac_rfl")
    if discrete and "ring" not in tactics:
        number = "Int" if "Int" in discrete else "Nat"
        laws = _RING_LAWS + _SUM_LAWS if goal.nonlinear else _SUM_LAWS
        simp = "simp_all" if scene.facts else "simp"
        yield Idea(2.6, scene.call(simp, [f"{number}.{law}" for law in laws]), detour=1.5)
        if goal.nonlinear:
            yield Idea(2.6, scene.call(simp, [f"{number}.{law}" for law in laws[:2]]), detour=0.5)
    if "norm_cast" in tactics and len(goal.numbers) > 1:
        yield Idea(2.8, "norm_cast")
    if not goal.numbers:
        return
    # Any other target follows only from facts that contradict each other.
    compares = goal.shape in (*_ORDERS, "eq", "variable_eq", "not", "false")
    options = [
        Idea(0.4, scene.call("norm_num", scene.own_definitions), SLOW, detour=0.8),
        Idea(0.5 if compares else 1.6, "linarith", SLOW),
        Idea(1.2 if goal.nonlinear and compares else 3.0, "nlinarith", SLOW),
        Idea(2.2, "field_simp", SLOW, detour=0.3),
    ]
    if scene.facts:
        options.append(Idea(2.0, scene.call("norm_num") + " at *", SLOW, detour=0.5))
    if goal.shape in ("eq", "variable_eq"):
        options.append(Idea(1.3 if scene.facts else 0.5, "ring", SLOW, detour=1.5))
    if goal.shape in (*_ORDERS, "not"):
        options += [Idea(0.6, "positivity"), Idea(2.6, "gcongr")]
    if goal.nonlinear and compares:
        options += _hinted_nlinarith(scene)
    yield from (idea for idea in options if idea.tactic.split()[0] in tactics)


def _hinted_nlinarith(scene: Scene) -> Iterator[Idea]:
    """Squares are not negative: the hints that most inequalities of low degree need."""
    numbers = [v.name for v in scene.variables if v.head in ("Real", "Rat", "Int")][:4]
    completed = squares_in(scene.printed.target, numbers)
    supposed = [s for fact in scene.facts for s in squares_in(scene.type_of(fact), numbers)][:3]
    left, equals, right = scene.printed.target.partition(" = ")
    if equals and numbers and scene.goal.shape in ("eq", "variable_eq") and len(left + right) < 60:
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


def _with_squares(cost: float, terms: list[str]) -> Idea:
    hints = ", ".join(f"sq_nonneg {term}" for term in dict.fromkeys(terms))
    return Idea(cost, f"nlinarith [{hints}]", PATIENT)


def _provers(scene: Scene) -> Iterator[Idea]:
    tactics, own, everything = scene.tactics, scene.own_definitions, scene.all_own_definitions
    if "grind" in tactics:
        yield Idea(0.9, scene.call("grind", own), SLOW)
        if own:
            yield Idea(1.4, scene.call("grind"), SLOW)
            yield Idea(2.0, scene.call("grind", everything), SLOW)
        library = [d.name for d in scene.goal.definitions if not d.own and d.distance < 2][:4]
        if library and not scene.is_arithmetic:
            unfolded = scene.call("grind", [*everything, *library])
            yield Idea(2.8, unfolded, SLOW, origin="grind with definitions")
        yield Idea(5.0, scene.call("grind", own), PATIENT)
    if "aesop" in tactics:
        yield Idea(2.0, "aesop", SLOW, detour=2.0)
    if "tauto" in tactics and scene.goal.shape in ("and", "or", "iff", "not", "forall", "false"):
        yield Idea(2.2, "tauto")
    if scene.facts:
        yield Idea(2.2, "solve_by_elim")
    yield Idea(5.0, scene.call("simp_all", own), PATIENT, detour=0.5)
