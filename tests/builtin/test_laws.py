"""Proofs about programs that need a law, or another representation."""

import pytest
from support.search import rules_of, searched

from tacwright.builtin import BuiltinPolicy
from tacwright.core.problem import Problem
from tacwright.lean.targets import ProblemTarget

HEADER = """\
def isAscending (xs : List Nat) : Bool := xs.Pairwise (· < ·)
def triple (n : Nat) : Nat := Nat.repeat (· + 3) n 0
def shout (s : String) : String := s.map Char.toUpper
def halvings (n : Nat) : Nat := if h : n ≤ 1 then 0 else halvings (n / 2) + 1
def weight : Nat → Nat | 0 => 4 | 1 => 6 | 2 => 8 | _ => 1
@[irreducible] def score (xs : List Nat) : Nat := xs.foldl (fun a x => a + 2 * x) 0
theorem score_used : score [] = 0 := by simp [score]
theorem score_snoc (xs x) : score (xs ++ [x]) = score xs + 2 * x := by simp [score]
theorem score_nil : score [] = 0 + 0 := score_used
theorem score_unproved (xs) : score xs % 2 = 0 := sorry
"""


def opened(pool, context, statement):
    return ProblemTarget(pool, context, Problem("t", HEADER, f"theorem t {statement} := by")).open()


async def test_the_files_laws_say_which_are_unused_and_leave_out_the_unproved(pool, context):
    async with opened(pool, context, "(xs : List Nat) : score (xs ++ [1]) ≠ 1") as session:
        own = {law.name: law for law in (await session.laws(session.root)).laws if law.own}
    assert "score_unproved" not in own
    assert (own["score_snoc"].subject, own["score_snoc"].rewrites) == ("score", True)
    assert (own["score_snoc"].unused, own["score_used"].unused) == (True, False)


async def test_simp_is_not_given_a_function_that_it_would_unfold_for_ever(pool, context):
    async with opened(pool, context, "(n : Nat) : halvings n ≤ n + weight n") as session:
        proposed = BuiltinPolicy(without=["reuse"]).propose(session, session.root, None, None)
        tactics = [candidate.tactic async for candidate in proposed]
    assert "simp [weight]" in tactics
    assert "grind [halvings, weight]" in tactics
    assert not [tactic for tactic in tactics if "simp [halvings" in tactic]


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        (
            "(xs : List Nat) (h : isAscending xs) (i) (hi : i + 2 < xs.length) : xs[i] < xs[i + 2]",
            {"grind-laws", "simp-laws"},
        ),
        ("(n : Nat) : triple (n + 1) = triple n + 3 * 1 ^ n", {"bare-definitions"}),
        ("(xs : List Nat) : score (xs ++ [1] ++ [2]) > 5", {"grind-theorems", "simp-theorems"}),
        ("(xs : List Nat) : score xs = 2 * xs.sum", {"induction-theorems"}),
    ],
)
async def test_laws(pool, context, statement, expected):
    without = ["lemmas", "reuse", "loops", "induction", "compound", "splits", "simp-library"]
    without += ["unfolding", "grind", "rfl", "premises", "congruence"]
    without += ["simp-definitions"] * ("score" in statement)
    assert rules_of(await searched(pool, context, HEADER, statement, without=without)) & expected


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("(c : Char) (h : c.isDigit) : c.isAlpha = false", "characters"),
        ("(s t : String) : shout (s ++ t) = shout s ++ shout t", "strings"),
        ("(n : Nat) (h : n < 3) : weight n = 2 * n + 4", "few-values"),
        ("(xs : List Nat) : xs.map (fun x => x + x) = xs.map (2 * ·)", "same-function"),
        ("(s : String) : s.toList.foldr (fun _ n => n + 2) 0 % 2 = 0", "any-list"),
        (
            "(xs : List Nat) (h : ∀ i (_ : i < xs.length), xs[i] = i) : ∀ x ∈ xs, x < xs.length",
            "members-by-index",
        ),
    ],
)
async def test_representations(pool, context, statement, expected):
    without = ["lemmas", "laws", "reuse", "loops", "induction", "compound", "splits", "target"]
    without += ["grind-further", "grind-unfolded", "decide", "simplifiers", "competition"]
    without += ["unfolding", "grind", "premises"]
    attempt = await searched(pool, context, HEADER, statement, without=without)
    assert expected in rules_of(attempt)
