"""What the rules for arithmetic suggest. `test_policy.py` has Lean check their proofs."""

import warnings
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.holes import last_hole

from tacwright.builtin.context import RuleContext, Suggestion
from tacwright.builtin.registry import RULES
from tacwright.core.goal import Barred
from tacwright.core.term import GoalTerms, Term

MATHLIB = ("norm_num", "nlinarith")
PACK = [rule for rule in RULES.values() if rule.pack == "competition"]


def suggested(goal, available=MATHLIB, path=(), applied=()):
    """The tactics of each rule that has any. A rule's fault, which is a warning, fails the test."""
    steps = tuple(Suggestion(0, "", rule=name) for name in applied)
    context = RuleContext(goal, frozenset(available), Barred(), path, steps)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = {rule.name: rule.suggestions(context) for rule in PACK}
    assert all(one.cost >= RULES[name].cost for name in found for one in found[name])
    return {name: [one.tactic for one in listed] for name, listed in found.items() if listed}


@pytest.fixture
def goal_of(pool, context):
    async def describe(statement):
        async with last_hole(pool, context, f"example {statement} := sorry") as session:
            return await session.describe(session.root)

    return describe


def applied(kind, heads, *args):
    return st.builds(lambda head, *given: Term(head, given, kind), st.sampled_from(heads), *args)


@cache
def numbers(kind, depth=3):
    """Well-typed trees. `x` and `y` have the type `kind`, and `n` is a natural number."""
    names = "n" if kind == "Nat" else "xy"
    leaves = [Term(name, (), kind, local=True) for name in names * 3]
    leaves += [Term(numeral, (), kind) for numeral in ("0", "1", "2", "7", "40", "9" * 90, "_")]
    if not depth:
        return st.sampled_from(leaves)
    same, natural = numbers(kind, depth - 1), numbers("Nat", depth - 1)
    special = {
        "Nat": applied(kind, ["Nat.gcd", "Nat.lcm"], same, same)
        | applied(kind, ["Nat.factorial"], same),
        "Int": applied(kind, ["abs", "-"], same) | applied(kind, ["↑"], natural),
        "Real": applied(kind, ["abs", "-", "√", "⁻¹"], same)
        | applied(kind, ["↑"], applied("Int", ["Int.floor"], same)),
    }
    call = st.builds(lambda index: Term(f"f{kind}", (index,), kind, local=True), natural)
    operations = applied(kind, "+-*/%*+", same, same) | applied(kind, "^", same, natural)
    return st.sampled_from(leaves) | operations | special[kind] | call


def statements(kind):
    relations = st.one_of(
        applied("Prop", "==≠≤<>∣", numbers(side), numbers(side)) for side in (kind, "Nat")
    )
    n, nat = st.just(Term("n", (), "Nat", local=True)), st.just(Term("Nat", (), "Type"))
    member = applied("Prop", "∈", n, st.just(Term("S", (), "Finset", local=True)))
    body = relations | applied("Prop", "→", relations, relations)
    quantified = applied("Prop", "∀∀∃", n, nat, body | applied("Prop", "↔", member, relations))
    joined = applied("Prop", "∧", relations, relations) | applied("Prop", "¬", quantified)
    return st.one_of(relations, relations, quantified, joined)


@pytest.mark.parametrize("kind", ["Int", "Real"])
async def test_any_goal_gets_tactics_or_none(goal_of, kind):
    model = await goal_of("(x y : Int) (n : Nat) (h0 h1 h2 : x * y = n) : x * x ≤ y")
    types = {name: Term(kind, (), "Type") for name in "xy"} | {"n": Term("Nat", (), "Type")}
    types |= {f"f{k}": Term("→", (types["n"], Term(k)), "Type") for k in ("Nat", "Int", "Real")}
    types |= {"S": Term("Finset", (types["n"],), "Type")}
    spoke = set()

    @settings(max_examples=150, deadline=None, derandomize=True)
    @given(st.lists(statements(kind), max_size=3), statements(kind))
    def check(facts, target):
        terms = GoalTerms(target, types | {f"h{i}": fact for i, fact in enumerate(facts)})
        found = suggested(replace(model, numbers=("Nat", kind), terms=terms))
        assert all(tactic.strip() for tactics in found.values() for tactic in tactics)
        spoke.update(found)

    check()
    assert len(spoke) >= 12


async def test_only_the_needed_products_are_named(goal_of):
    goal = await goal_of("(x y : Rat) (h0 : 0 < x) (h1 : 0 ≤ y) : x * y * (x + y) ≤ x ^ 3 + y ^ 3")
    hints = "mul_nonneg h1 (sq_nonneg (x - y)), mul_nonneg (le_of_lt h0) (sq_nonneg (x - y))"
    assert suggested(goal)["certificate"] == [f"linarith [{hints}]"]


async def test_a_false_inequality_gets_no_certificate(goal_of):
    goal = await goal_of("(x y : Rat) (h : 0 < x) : x * y * (x + y) ≤ x ^ 3 + y ^ 3")
    assert "certificate" not in suggested(goal)


async def test_a_fact_about_operators_is_used_at_each_variable_of_its_type(goal_of):
    facts = "(h : ∀ n : Nat, 0 < n → n ≤ n * n) (g : ∀ n : Nat, n.gcd 1 = 1)"
    goal = await goal_of(f"{facts} (a b unused : Nat) (z : Int) : a + b ≤ a * a + b * b + z")
    assert suggested(goal)["variable-instances"][0] == "have := h a\nhave := h b\nomega"
    assert "variable-instances" not in suggested(goal, applied=["variable-instances"])


async def test_core_lean_is_offered_nothing_of_mathlib(goal_of):
    goal = await goal_of("(x y : Nat) (h : x * y = 12) : x ≤ 12")
    assert all("Nat.divisors" in tactic for tactic in suggested(goal)["each-divisor"])
    assert [*suggested(goal, available=())] == ["each-remainder"]


async def test_a_square_in_a_fact_beyond_the_stock_is_passed_over(goal_of):
    facts = " ".join(f"(h{low} : {low} ≤ x)" for low in range(9))
    assert "certificate" in suggested(
        await goal_of(f"(x y : Rat) (h : y ^ 2 ≤ 4) {facts} : x ≤ x ^ 2")
    )


async def test_an_equation_too_large_to_write_leaves_the_other_moves(goal_of):
    facts = "(h : x ^ 2 = 2) (k : y ^ 2 = 3) (l : f 0 = x + y)"
    goal = await goal_of(f"(x y : Rat) (f : Nat → Rat) {facts} : (x + y + f 0 + 1) ^ 3 ≤ 500")
    assert suggested(goal)["ring-normal-form"] == ["ring_nf at *"]


async def test_the_branches_of_a_conditional_are_not_taken_for_an_equation(goal_of):
    goal = await goal_of("(x y : Rat) (h : if y < 0 then x = 1 else x * x = 4) : x * x ≤ 4")
    assert not {"solve-equations", "certificate"} & suggested(goal).keys()
    plain = await goal_of("(x y : Rat) (h : x * x = 4) : x * x * x ≤ 8")
    assert "solve-equations" in suggested(plain)


async def test_a_loop_guard_goes_by_the_rule_and_not_by_the_words_of_a_tactic(goal_of):
    goal = await goal_of(
        "(u : Nat → Int) (h : u 0 = 1) (r : ∀ n, u (n + 1) = u n + 2) : u 50 = 101"
    )
    (tactic,) = suggested(goal, path=("induction n generalizing u",))["general-term"]
    assert "show u 50 = 101" in tactic
    assert "general-term" not in suggested(goal, applied=["general-term"])


async def test_without_trees_the_pack_is_silent(goal_of):
    assert not suggested(
        replace(await goal_of("(x y : Nat) (h : x * y = 12) : x ≤ 12"), terms=None)
    )
