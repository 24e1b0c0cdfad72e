"""The moves on numbers read printed text, so they must bear whatever is printed."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tacwright.builtin.context import RuleContext
from tacwright.builtin.numbers import numbers
from tacwright.core.goal import Barred, Goal, Hypothesis
from tacwright.core.printed import PrintedGoal

HEADS = {"ℕ": "Nat", "ℤ": "Int", "ℝ": "Real"}


def tactics(kind, facts, target, available=("norm_num",)):
    named = [(f"h{index}", fact) for index, fact in enumerate(facts)]
    hypotheses = [Hypothesis(v, "variable", HEADS[kind], (), True, False, ()) for v in "xy"]
    hypotheses += [Hypothesis(name, "other", "", (), False, False, ("x", "y")) for name, _ in named]
    goal = Goal(
        "other",
        "",
        (),
        tuple(hypotheses),
        (),
        (),
        False,
        (HEADS[kind],),
        True,
        (),
        (),
        (),
        False,
        9,
    )
    declared = [("x y", kind), ("f", f"ℕ → {kind}"), ("S", f"Finset {kind}")]
    printed = PrintedGoal((*declared, *named), target)
    context = RuleContext(goal, frozenset(available), Barred(), (), printed, goal.size)
    return [suggestion.tactic for suggestion in numbers(context)]


def filled(patterns, *parts):
    return st.builds(str.format, st.sampled_from(patterns), *parts)


terms = st.recursive(
    st.sampled_from(["x", "y", "x", "0", "1", "2", "7", "40", "9" * 90, "Nat.gcd", "Int.floor"]),
    lambda inner: filled(
        [f"({{}} {operator} {{}})" for operator in "+-*/%^*+"]
        + ["(-{})", "√{}", "↑{}", "|{}|", "⌊{}⌋", "({} !)", "(f {})", "({} {})", "(Nat.gcd {} {})"],
        inner,
        inner,
    ),
    max_leaves=5,
)
relations = filled([f"{{}} {sign} {{}}" for sign in "==≠≤<>∣"], terms, terms)
statements = filled(
    ["{}", "{}", "{}", "{} ∧ {}", "¬∀ (x : ℕ), {}", "∀ x ≥ 1, {}", "∃ x y, {}"]
    + [f"∀ (x : {kind}), x ∈ S ↔ {{}}" for kind in "ℕℝ"],
    relations,
    relations,
)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.sampled_from([*HEADS]), st.lists(statements, max_size=3), statements)
def test_any_goal_gets_tactics_or_none(kind, facts, target):
    assert all(tactic.strip() for tactic in tactics(kind, facts, target))


def test_only_the_needed_products_are_named():
    found = tactics("ℝ", ["0 < x", "0 ≤ y"], "x * y * (x + y) ≤ x ^ 3 + y ^ 3")
    hints = "mul_nonneg h1 (sq_nonneg (x - y)), mul_nonneg (le_of_lt h0) (sq_nonneg (x - y))"
    assert f"linarith [{hints}]" in found


def test_a_false_inequality_gets_no_certificate():
    found = tactics("ℝ", ["0 < x"], "x * y * (x + y) ≤ x ^ 3 + y ^ 3")
    assert not any("linarith [" in tactic for tactic in found)


def test_core_lean_is_offered_nothing_of_mathlib():
    assert any("Nat.divisors" in t for t in tactics("ℕ", ["x * y = 12"], "x ≤ 12"))
    assert not any("Nat.divisors" in t for t in tactics("ℕ", ["x * y = 12"], "x ≤ 12", ()))


def test_a_square_in_a_fact_beyond_the_stock_is_passed_over():
    facts = ["y ^ 2 ≤ 4", *(f"{low} ≤ x" for low in range(9))]
    assert any("linarith [" in tactic for tactic in tactics("ℝ", facts, "x ≤ x ^ 2"))


def test_an_equation_too_large_to_write_leaves_the_other_moves():
    facts = ["x ^ 2 = 2", "y ^ 2 = 3", "f 0 = x + y"]
    assert "ring_nf at *" in tactics("ℝ", facts, "(x + y + f 0 + 1) ^ 3 ≤ 500")
