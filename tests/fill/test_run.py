"""What a run may use, and what it says of the holes that it leaves."""

import pytest
from support.stock import stock_complaints

from tacwright import Outcome, prove_async

OPAQUE = "opaque f : Nat → Nat\n"
"""Nothing can be proved of `f` but from what is assumed."""


@pytest.fixture
def prove(context, tmp_path):
    async def run(text, **options):
        (tmp_path / "A.lean").write_text(text, "utf-8")
        options = {"policy": "portfolio", "timeout": 900, "jobs": 1, **options}
        (result,) = await prove_async(tmp_path / "A.lean", **options)
        return result

    return run


def outcomes(result):
    return [hole.outcome for hole in result.holes]


async def test_a_sorried_lemma_is_used_only_when_assumed_and_is_then_named(prove):
    text = OPAQUE + (
        "@[simp] theorem zero (n : Nat) : f n = 0 := sorry\n"
        "theorem unused : f 0 = 1 := sorry\n"
        "theorem same : f 1 = f 2 := sorry\n"
        "theorem free (n : Nat) : f n * 1 ≤ f n + 1 := sorry\n"
    )
    assert outcomes(await prove(text)) == ["exhausted"] * 3 + ["proved"]
    result = await prove(text, assume_sorried=True)
    assert outcomes(result) == ["exhausted", "exhausted", "conditional", "proved"]
    same, free = result.holes[2:]
    assert (same.assumes, same.complete, "sorryAx" in same.axioms) == (("zero",), False, True)
    assert (free.assumes, free.complete) == ((), True)


@pytest.mark.parametrize("jobs", [1, 2])
async def test_a_lemma_proved_earlier_in_the_run_is_used(context, prove, jobs):
    text = (
        "@[irreducible] def g (n : Nat) := n\nunseal g in\n"
        "@[simp] theorem first (n : Nat) : g n = n := by\n  show n = n\n  sorry\n"
        "theorem second (n : Nat) : g (g n) = n := sorry\n"
    )
    result = await prove(text, jobs=jobs)
    assert [(hole.outcome, hole.complete) for hole in result.holes] == [("proved", True)] * 2
    assert stock_complaints(context, result.edited) == []


async def test_nothing_after_a_hole_informs_its_proof(prove):
    text = (
        "@[irreducible] def g (n : Nat) := n\ntheorem early (n : Nat) : g n = n := sorry\n"
        "@[simp] theorem late (n : Nat) : g n = n := by unfold g; rfl\n"
        "theorem again (n : Nat) : g n = n := sorry\n"
    )
    assert outcomes(await prove(text)) == ["exhausted", "proved"]


async def test_a_lemma_that_rests_on_compiled_evaluation_needs_allow_native(prove):
    text = (
        "@[irreducible] def big := 2 ^ 10\n@[simp] theorem value : big = 1024 := by native_decide\n"
        "theorem t : 1000 < big := sorry\n"
    )
    assert outcomes(await prove(text)) == ["exhausted"]
    (hole,) = (await prove(text, allow_native=True)).holes
    assert hole.outcome is Outcome.PROVED
    assert "--allow-native" in hole.detail


async def test_holes_in_less_usual_places(context, prove):
    text = """
mutual
theorem even_side (n : Nat) : n ≤ n + 2 := sorry
theorem odd_side (n : Nat) : n ≤ n + 1 := by admit
end
theorem outer (n : Nat) : n < n + 1 := helper n
where helper (k : Nat) : k < k + 1 := sorry
def first (xs : Array Nat) : Option Nat := do
  if h : 1 < xs.size then return xs[0]'(by sorry) else none
structure Positive where
  n : Nat := 1
  small : 0 < n + 1 := by omega
example : Positive where
  small := sorry
example (a b : Nat) (h : a ≤ b) : a - b + 1 = 1 := by
  rw [show a - b = 0 from sorry]
example (a : Nat) : a + 1 ≠ 0 := by
  suffices 0 < a + 1 by sorry
  exact sorry
theorem recursive : ∀ n : Nat, 0 + n = n
  | 0 => rfl
  | n + 1 => by have := recursive n; sorry
set_option warningAsError true in
theorem strict (a : Nat) : a ≤ a * 1 := sorry
"""
    result = await prove(text)
    assert outcomes(result) == ["proved"] * 10, [hole.detail for hole in result.holes]
    assert stock_complaints(context, result.edited) == []


async def test_one_sorry_whose_goals_need_different_proofs(context, prove):
    text = (
        "example (a b : Nat) (p : Prop) (hp : p) (h : a < b) : a / 2 ≤ b ∧ (p ∨ a = 9) := by\n"
        "  constructor <;> sorry\n"
    )
    result = await prove(text)
    assert outcomes(result) == ["proved"]
    assert stock_complaints(context, result.edited) == []


async def test_errors_and_data_do_not_stop_the_other_holes(prove):
    text = (
        "theorem typo : Nat.nope = 1 := sorry\n"
        "theorem unfinished : 1 = := by\n"
        "def pair : { n : Nat // 0 < n + 1 } := ⟨sorry, by omega⟩\n"
        "theorem statement : sorry := by assumption\n"
        "theorem fine : 1 < 2 := sorry\n"
    )
    result = await prove(text)
    assert outcomes(result) == ["broken_statement", "skipped", "skipped", "proved"]
    assert {error.line for error in result.lean_errors} == {1, 2, 4}
    assert result.edited == text.removesuffix("sorry\n") + result.holes[-1].proof + "\n"


async def test_a_hole_may_not_choose_an_unknown_of_the_text_around_it(prove):
    text = "example : 3 ≤ 3 := by\n  apply Nat.le_trans\n  sorry\n  exact Nat.le_succ 2\n"
    # `Nat.le_refl` would close `3 ≤ ?m`, where the next line settles on `3 ≤ 2`.
    (hole,) = (await prove(text, policy="builtin", expansions=1)).holes
    assert (hole.goal.splitlines()[-1], hole.outcome) == ("⊢ 3 ≤ ?m", "exhausted")


@pytest.mark.parametrize(
    ("budget", "outcome", "flag"),
    [
        ({"expansions": 1}, "exhausted", "--expansions"),
        ({"timeout": 0.001}, "timeout", "--timeout"),
    ],
)
async def test_an_open_hole_says_which_budget_ran_out(prove, budget, outcome, flag):
    text = OPAQUE + "theorem t : ∀ n, f n = 0 ∧ f n = 1 := sorry"
    (hole,) = (await prove(text, policy="builtin", **budget)).holes
    assert hole.outcome == outcome
    assert flag in hole.detail
    assert hole.goal == "⊢ ∀ (n : Nat), f n = 0 ∧ f n = 1"


@pytest.mark.parametrize("jobs", [1, 2])
async def test_several_passes_fill_each_hole_once(context, prove, jobs):
    text = (
        "def double : Nat → Nat\n  | 0 => 0\n  | n + 1 => double n + 2\n"
        "theorem a (n : Nat) : double n = 2 * n := by\n  sorry\n"
        "theorem b (n : Nat) : n ≤ n + 1 ∧ 0 < n + 1 := ⟨sorry, sorry⟩\n"
    )
    result = await prove(text, policy="builtin", passes=3, expansions=25, jobs=jobs)
    assert outcomes(result) == ["proved"] * 3
    assert stock_complaints(context, result.edited) == []


async def test_a_file_that_changes_during_the_run_is_not_overwritten(prove, tmp_path):
    text = f'#eval IO.FS.writeFile "{tmp_path}/A.lean" "-- newer"\nexample : 1 < 2 := sorry\n'
    result = await prove(text, write=True)
    assert (outcomes(result), result.written) == (["proved"], False)
    assert "changed during the run" in result.error
    assert (tmp_path / "A.lean").read_text() == "-- newer"
    assert "sorry" not in result.edited


async def test_the_default_prover_says_that_a_statement_rests_on_a_sorry(prove):
    text = "def n : Nat := sorry\ntheorem t : n + 0 = n := sorry\n"
    hole = (await prove(text, policy="builtin")).holes[1]
    assert (hole.outcome, hole.detail.partition(":")[0]) == ("exhausted", "no proof could pass")
