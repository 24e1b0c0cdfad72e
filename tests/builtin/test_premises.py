"""Lemmas that share little with the goal, sets of them, and chains of inequalities."""

import pytest
from support.commands import json_lines, tacwright
from support.search import rules_of, searched

from tacwright.builtin import RULES
from tacwright.core.problem import Problem
from tacwright.core.settings import Settings
from tacwright.lean.locate import Locator
from tacwright.lean.pool import Pool
from tacwright.lean.targets import ProblemTarget

HEADER = """\
structure Laws where
  (cost rank tally depth : Nat → Nat) (mix : Nat → Nat → Nat)
  cost_le : ∀ n, cost n ≤ rank n
  rank_le : ∀ n, rank n ≤ tally n
  tally_lt : ∀ n, tally n < depth n
  mix_comm : ∀ a b, mix a b = mix b a
  mix_left : ∀ a b, mix (mix a b) (cost b) = rank a
variable (L : Laws)
"""


def only(*rules):
    return {"without": [name for name in RULES if name not in rules and RULES[name].suggest]}


async def retrieved(pool, context, header, statement, **options):
    problem = Problem("t", header, f"theorem t {statement} := by")
    async with ProblemTarget(pool, context, problem).open() as session:
        return {m.full_name: m for m in await session.retrieve(session.root, 72, **options)}


async def test_a_lemma_with_none_of_the_goals_constants_is_reached_through_another(pool, context):
    header = """\
inductive Far : Prop | mk
inductive Middle : Prop | mk
inductive Near : Prop | mk
theorem near_of (h : Middle) : Near := .mk
theorem middle_of (h : Far) : Middle := .mk
theorem far : Far := .mk
"""
    assert "middle_of" not in await retrieved(pool, context, header, ": Near")
    wide = await retrieved(pool, context, header, ": Near", wide=True)
    assert [wide[name].hops for name in ("near_of", "middle_of", "far")] == [1, 2, 3]


async def test_leans_own_selector_has_a_say(pool, context):
    wide = await retrieved(pool, context, "", "(a b : Nat) : Nat.lcm a b ≠ 7", wide=True)
    assert any("lcm" in name and lemma.selected is not None for name, lemma in wide.items())


async def test_retrieval_goes_on_where_leans_own_selector_fails(pool, context):
    header = "module\nprelude\npublic import Init.Data.String.Slice\n"
    header += "import Init.Data.String.Lemmas.Pattern.TakeDrop.Basic\npublic section\n"
    statement = "{s : String.Slice} (p : s.Pos) : p.revSkipWhile 'a' ≤ p"
    assert await retrieved(pool, context, header, statement, wide=True)


@pytest.mark.parametrize(
    ("statement", "rules"),
    [
        ("(n) : L.cost n < L.depth n", ["chain-link", "apply-lemma"]),
        ("(n) (h : k ≤ L.rank n) : k ≤ L.tally n", ["chain-link", "assumption"]),
        (
            "(a b c : List Nat) (h : b.Sublist c) : (b.take 2).Sublist c",
            ["chain-link", "assumption"],
        ),
        ("(n) : L.cost n + L.rank n ≤ L.tally n + L.tally n", ["lemma-instances"]),
        ("(a b) : L.mix (L.cost b) (L.mix b a) = L.rank a", ["commuted-lemma"]),
    ],
)
async def test_each_rule_finds_a_proof_with_little_help(pool, context, statement, rules):
    attempt = await searched(pool, context, HEADER, statement, **only(*rules))
    assert rules[0] in rules_of(attempt)


async def test_a_namesake_is_applied_though_it_fits_only_after_unfolding(pool, context):
    header = "def Big (n : Nat) := 5 < n\ntheorem Raw.t (n : Nat) : 5 < n + 6 := by omega\n"
    attempt = await searched(pool, context, header, "(n) : Big (n + 6)", **only("unfolding-lemma"))
    assert attempt.proof.tactic == "apply Raw.t"


def test_a_set_of_premises_is_cut_down_to_those_that_are_used(tmp_path):
    (tmp_path / "A.lean").write_text(HEADER + "theorem t (n) : L.cost n ≤ L.tally n := sorry\n")
    off = [word for name in only("grind-premises")["without"] for word in ("--without", name)]
    done = tacwright("prove", tmp_path / "A.lean", "--json", "--timeout", 600, *off)
    (hole,) = json_lines(done.stdout)
    assert sorted(hole["proof"].split("[")[1].strip("]").split(", ")) == [
        "Laws.cost_le",
        "Laws.rank_le",
    ]


@pytest.mark.parametrize(
    ("statement", "rules"),
    [
        ("(n) : 2 * L.cost n + 1 ≤ 2 * L.rank n + 1", ["monotone-link", "rfl"]),
        (
            "(n) (p : Prop) (h : p) : same (same n) = n ∧ p",
            ["aesop-premises"],
        ),
    ],
)
async def test_the_rules_for_mathlib(mathlib, statement, rules):
    context = Locator(Settings(project=mathlib), print).context()
    async with Pool(1) as pool:
        header = "import Mathlib.Algebra.Order.Ring.Nat\n" + HEADER
        header += "@[irreducible] def same (n : Nat) := n\n"
        header += "theorem same_eq (n) : same n = n := by simp [same]\n"
        attempt = await searched(pool, context, header, statement, **only(*rules))
    assert rules[0] in rules_of(attempt)
