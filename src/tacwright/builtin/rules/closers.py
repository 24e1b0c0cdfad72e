"""Tactics that finish a goal or simplify it, and how to find out which an environment has."""

from collections.abc import Iterator

from tacwright.builtin.context import PATIENT, SLOW, RuleContext, Suggestion
from tacwright.builtin.registry import Pack
from tacwright.builtin.rules.scripts import script, unfoldings
from tacwright.core.states import Session, TacticBudget

CLOSERS = Pack("closers", "Tactics that finish a goal by themselves.")
SIMPLIFIERS = Pack("simplifiers", "`simp` and its relatives, with the goal's definitions.")
MATHLIB = Pack("mathlib", "Mathlib's closers, where they are imported.")

# A file may know a tactic's syntax and lack the lemmas behind it, so these must prove something.
_TRIED = ("omega", "grind")
_PARSED = (
    "ac_rfl",
    "cbv",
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
    "grw [_]",
    "interval_cases _",
)
_ORDERS = ("le", "lt")
_EQUATIONS = ("eq", "variable_eq")
_RING_LAWS = ("mul_add", "add_mul", "mul_comm", "mul_left_comm", "mul_assoc")
_LOGIC_LAWS = ("or_imp", "forall_and", "and_assoc", "and_left_comm", "or_assoc", "or_left_comm")
_WIDER_LIMITS = "(splits := 40) (ematch := 12) (gen := 16)"
_SUM_LAWS = ("add_comm", "add_left_comm", "add_assoc")


async def available_tactics(session: Session) -> frozenset[str]:
    probes = {
        tactic: "have : ∀ a b : Nat, LT.lt a b → LE.le (HAdd.hAdd a 1) (HAdd.hAdd b b) := by\n"
        f"  intro _ _ _; {tactic}"
        for tactic in _TRIED
    }
    found = {tactic for tactic, probe in probes.items() if await session.works(probe)}
    for tactic in _PARSED:
        step = await session.run(session.root, f"first | skip | {tactic}", TacticBudget())
        if step.failure is None:
            found.add(tactic.split()[0])
    return frozenset(found)


@CLOSERS.rule("assumption", 0.0, "The goal is a hypothesis, or the hypotheses plainly conflict.")
def _assumption(context: RuleContext) -> Iterator[Suggestion]:
    if context.facts:
        yield Suggestion(0.0, "assumption")
        yield Suggestion(0.3, "contradiction")


@CLOSERS.rule("rfl", 0.0, "Both sides compute to the same term.")
def _rfl(context: RuleContext) -> Iterator[Suggestion]:
    if context.goal.shape in (*_EQUATIONS, "function_eq", "iff", "other", "recursive", "le"):
        yield Suggestion(0.0, "rfl", heartbeats=500)


@CLOSERS.rule("decide", 0.2, "A closed or finite statement can be evaluated.")
def _decide(context: RuleContext) -> Iterator[Suggestion]:
    if context.goal.closed:
        yield Suggestion(0.0, "decide")
        yield Suggestion(0.8 if context.goal.numbers else 3.8, "decide +kernel", SLOW)
    elif all(v.head in ("Nat", "Fin", "Bool", "Ordering") for v in context.variables):
        yield Suggestion(2.2, "decide +revert")


@CLOSERS.rule("evaluate", 1.4, "`cbv` evaluates well-founded recursion, which `decide` cannot.")
def _evaluate(context: RuleContext) -> Iterator[Suggestion]:
    if context.goal.closed and not context.goal.binders and "cbv" in context.tactics:
        yield Suggestion(0.0, "cbv", SLOW, detour=1.0)


@CLOSERS.rule("omega", 0.1, "Decides linear arithmetic over `Nat` and `Int`.")
def _omega(context: RuleContext) -> Iterator[str]:
    if "omega" in context.tactics and (_discrete(context) or context.goal.shape in _ORDERS):
        yield "omega"


@CLOSERS.rule("ac-rfl", 1.6, "The sides differ only in order and brackets.")
def _ac_rfl(context: RuleContext) -> Iterator[str]:
    if "ac_rfl" in context.tactics and context.goal.shape == "eq":
        yield "ac_rfl"


@CLOSERS.rule("grind", 0.9, "Combines congruence, case splits and arithmetic.")
def _grind(context: RuleContext) -> Iterator[Suggestion]:
    if "grind" not in context.tactics:
        return
    own, everything = context.own_definitions, context.all_own_definitions
    yield Suggestion(0.0, context.call("grind", own), SLOW)
    if own:
        yield Suggestion(0.5, context.call("grind"), SLOW)
        yield Suggestion(1.1, context.call("grind", everything), SLOW)
    if (library := context.library_definitions[:4]) and not context.is_arithmetic:
        unfolded = context.call("grind", [*everything, *library])
        yield Suggestion(1.9, unfolded, SLOW, origin="grind with definitions")
    yield Suggestion(4.1, context.call("grind", own), PATIENT)


@CLOSERS.rule(
    "grind-unfolded", 1.2, "Given a function's whole body, `grind` can split its `match`."
)
def _grind_unfolded(context: RuleContext) -> Iterator[Suggestion]:
    if "grind" in context.tactics and unfoldings(context) != context.all_own_definitions:
        yield script(0.0, context.call("grind", unfoldings(context)))


@CLOSERS.rule("grind-further", 2.4, "`grind` may have stopped at its limit on splits or rounds.")
def _grind_further(context: RuleContext) -> Iterator[Suggestion]:
    if "grind" in context.tactics and not context.is_arithmetic:
        tactic = context.call(f"grind {_WIDER_LIMITS}", context.all_own_definitions)
        yield script(0.2 * len(context.path), tactic)


@CLOSERS.rule("solve-by-elim", 2.2, "The goal follows by applying hypotheses to each other.")
def _solve_by_elim(context: RuleContext) -> Iterator[str]:
    if context.facts:
        yield "solve_by_elim"


@SIMPLIFIERS.rule("simp", 0.3, "Rewrites with the simp lemmas and the hypotheses.")
def _simp(context: RuleContext) -> Iterator[Suggestion]:
    yield Suggestion(0.0, context.call("simp"), detour=0.6)
    if context.facts:
        yield Suggestion(0.3, context.call("simp_all"), detour=0.6)
        yield Suggestion(1.5, context.call("simp", ["*"]), detour=1.2)
    yield Suggestion(4.7, context.call("simp_all", context.own_definitions), PATIENT, detour=0.5)


@SIMPLIFIERS.rule("simp-definitions", 0.5, "Simplifies with the user's definitions unfolded.")
def _simp_definitions(context: RuleContext) -> Iterator[Suggestion]:
    # A function that does not recurse is unfolded for good, which is seldom a wrong turn.
    wrapper = any(d.own and d.distance < 2 and not d.recursive for d in context.goal.definitions)
    detour = 0.4 if wrapper else 1.0
    for cost, definitions in ((0.0, context.own_definitions), (1.3, context.all_own_definitions)):
        if definitions:
            yield Suggestion(cost, context.call("simp", definitions), detour=detour)
            if context.facts:
                yield Suggestion(cost + 0.3, context.call("simp_all", definitions), detour=detour)


@SIMPLIFIERS.rule("simp-logic", 2.2, "Without `grind`, normal forms decide many equivalences.")
def _simp_logic(context: RuleContext) -> Iterator[Suggestion]:
    if context.goal.shape == "iff" and "grind" not in context.tactics:
        tactic = context.call(context.simp, [*context.own_definitions, *_LOGIC_LAWS])
        yield Suggestion(0.0, tactic, detour=2.0, origin="logic")


@SIMPLIFIERS.rule("simp-library", 2.8, "A library's definition may lack the lemma that is needed.")
def _simp_library(context: RuleContext) -> Iterator[Suggestion]:
    for rank, name in enumerate(context.library_definitions[:5]):
        tactic = context.call(context.simp, [*context.own_definitions, name])
        yield Suggestion(0.3 * rank, tactic, detour=1.2)


@SIMPLIFIERS.rule("simp-hypothesis", 2.4, "A hypothesis may be the goal, once it is simplified.")
def _simp_hypothesis(context: RuleContext) -> Iterator[Suggestion]:
    own = context.own_definitions
    for rank, fact in enumerate(context.facts[:4]):
        yield Suggestion(0.3 * rank, f"{context.call('simpa', own)} using {fact.name}")
        yield Suggestion(0.4 + 0.3 * rank, f"{context.call('simp', own)} at {fact.name}")


@SIMPLIFIERS.rule("simp-ring-laws", 2.6, "Without Mathlib, these laws stand in for `ring`.")
def _simp_ring_laws(context: RuleContext) -> Iterator[Suggestion]:
    if not _discrete(context) or "ring" in context.tactics:
        return
    number, nonlinear = "Int" if "Int" in context.goal.numbers else "Nat", context.goal.nonlinear
    laws = [f"{number}.{law}" for law in (_RING_LAWS + _SUM_LAWS if nonlinear else _SUM_LAWS)]
    yield Suggestion(0.0, context.call(context.simp, laws), detour=1.5)
    if nonlinear:
        yield Suggestion(0.0, context.call(context.simp, laws[:2]), detour=0.5)


@SIMPLIFIERS.rule("norm-cast", 2.8, "Moves casts between number types out of the way.")
def _norm_cast(context: RuleContext) -> Iterator[str]:
    if "norm_cast" in context.tactics and len(context.goal.numbers) > 1:
        yield "norm_cast"


@MATHLIB.rule("norm-num", 0.4, "Evaluates numerals, and simplifies.")
def _norm_num(context: RuleContext) -> Iterator[Suggestion]:
    if _has(context, "norm_num"):
        yield Suggestion(0.0, context.call("norm_num", context.own_definitions), SLOW, detour=0.8)
        if context.facts:
            yield Suggestion(1.6, context.call("norm_num") + " at *", SLOW, detour=0.5)


@MATHLIB.rule("linarith", 0.5, "Decides linear arithmetic over ordered fields.")
def _linarith(context: RuleContext) -> Iterator[Suggestion]:
    if _has(context, "linarith"):
        yield Suggestion(0.0 if _compares(context) else 1.1, "linarith", SLOW)


@MATHLIB.rule("nlinarith", 1.2, "Multiplies hypotheses, then decides linear arithmetic.")
def _nlinarith(context: RuleContext) -> Iterator[Suggestion]:
    if _has(context, "nlinarith"):
        # The root of a numeral has no variable, but `linarith` takes it for one.
        has_root = any(known.name == "Real.sqrt" for known in context.goal.definitions)
        likely = (context.goal.nonlinear or has_root) and _compares(context)
        yield Suggestion(0.0 if likely else 1.8, "nlinarith", SLOW)


@MATHLIB.rule("field-simp", 2.2, "Clears denominators.")
def _field_simp(context: RuleContext) -> Iterator[Suggestion]:
    if _has(context, "field_simp"):
        yield Suggestion(0.0, "field_simp", SLOW, detour=0.3)


@MATHLIB.rule("ring", 0.5, "Decides identities of commutative rings.")
def _ring(context: RuleContext) -> Iterator[Suggestion]:
    if _has(context, "ring") and context.goal.shape in _EQUATIONS:
        yield Suggestion(0.8 if context.facts else 0.0, "ring", SLOW, detour=1.5)


@MATHLIB.rule("positivity", 0.6, "The sign of a term follows from its form.")
def _positivity(context: RuleContext) -> Iterator[str]:
    if _has(context, "positivity") and context.goal.shape in (*_ORDERS, "not"):
        yield "positivity"


@MATHLIB.rule("gcongr", 2.6, "Compares two terms of the same form part by part.")
def _gcongr(context: RuleContext) -> Iterator[str]:
    if _has(context, "gcongr") and context.goal.shape in (*_ORDERS, "not"):
        yield "gcongr"


@MATHLIB.rule("aesop", 2.0, "Searches with the library's own rules.")
def _aesop(context: RuleContext) -> Iterator[Suggestion]:
    if "aesop" in context.tactics:
        yield Suggestion(0.0, "aesop", SLOW, detour=2.0)


@MATHLIB.rule("tauto", 2.2, "Decides propositional logic.")
def _tauto(context: RuleContext) -> Iterator[str]:
    connectives = ("and", "or", "iff", "not", "forall", "false")
    if "tauto" in context.tactics and context.goal.shape in connectives:
        yield "tauto"


def _has(context: RuleContext, tactic: str) -> bool:
    """Whether a tactic for numbers is there, and has numbers to work on."""
    return tactic in context.tactics and bool(context.goal.numbers)


def _compares(context: RuleContext) -> bool:
    """Any other target follows only from facts that contradict each other."""
    return context.goal.shape in (*_ORDERS, *_EQUATIONS, "not", "false")


def _discrete(context: RuleContext) -> bool:
    return any(number in ("Nat", "Int", "Fin") for number in context.goal.numbers)
