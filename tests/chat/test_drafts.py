"""What becomes of a model's draft, on real Lean, with a prover that knows three tactics."""

import math
import textwrap

import pytest
from support.stock import stock_complaints

from tacwright.builtin.discovery import tester
from tacwright.core.problem import Problem
from tacwright.core.states import Candidate
from tacwright.core.usage import Usage
from tacwright.lean.targets import ProblemTarget
from tacwright.models.feedback import feedback
from tacwright.repair.drafts import DraftReviewer
from tacwright.search.attempt import Pass, Timer
from tacwright.search.best_first import SearchSettings
from tacwright.search.tactic_prover import TacticProver

HEADER = """def total : List Nat → Nat
  | [] => 0
  | x :: xs => x + total xs
theorem unfinished (n : Nat) : n < 0 := sorry
"""
APPEND = "(xs ys : List Nat) : total (xs ++ ys) = total xs + total ys"
BOTH = "(a b : Nat) (h : a < b) : a ≤ b ∧ b ≠ 0"
CONS = "simp only [List.cons_append, total]"


class ThreeTactics:
    async def propose(self, session, state, random, usage):
        for tactic in ("assumption", "omega", "simp [total]; done"):
            yield Candidate(tactic, -1.0)


@pytest.fixture
def review(pool, context):
    def policy(_):
        return ThreeTactics()

    reviewer = DraftReviewer(tester.Tested(TacticProver(policy, SearchSettings())), policy, 600)

    async def run(signature, script, *, mend=True):
        problem = Problem("t", HEADER, f"theorem t {signature} := by", "t")
        async with ProblemTarget(pool, context, problem).open() as session:
            timer = Timer(session, Usage(), math.inf)
            if mend:
                return await reviewer.mend(session, script, timer, Pass(), Usage())
            return await reviewer.explain(session, script, timer)

    return run


DAMAGED = {
    "a wrong name in the middle": (
        APPEND,
        "induction xs with\n| nil => simp [total]\n| cons x xs ih =>\n"
        "  rw [List.append_consed, total, total, ih]\n  exact (Nat.add_assoc _ _ _).symm",
        "rw [List.cons_append, total, total, ih]\n  exact (Nat.add_assoc _ _ _).symm",
    ),
    "a wrong closer": (
        APPEND,
        f"induction xs with\n| nil => simp [total]\n| cons x xs ih =>\n  {CONS}\n  linarith [ih]",
        f"{CONS}\n  omega",
    ),
    "a missing case": (
        APPEND,
        f"induction xs with\n| cons x xs ih =>\n  {CONS}\n  omega",
        "| nil => simp [total]",
    ),
    "gaps of its own, as tactics and terms": (
        BOTH,
        "have low : a ≤ b := sorry\nrefine ⟨low, ?_⟩\nexact?",
        "by omega",
    ),
    "open lemmas that are not needed": (
        BOTH,
        "have no : b < a := sorry\nhave nor : b ≤ a := Nat.le_of_lt no\n"
        "exact ⟨Nat.le_of_lt h, Nat.ne_of_gt (Nat.zero_lt_of_lt h)⟩",
        "exact ⟨Nat.le_of_lt h,",
    ),
    "a hypothesis with the name of a later lemma": (
        BOTH,
        "have lem (x y : Nat) (h1 : x < y) : x ≤ y := by\n  sorry\n"
        "have h1 (n : Nat) : n = n := rfl\nexact ⟨lem a b h, by omega⟩",
        "x ≤ y := by\n  omega",
    ),
    "one gap for two goals": (BOTH, "constructor <;> sorry", "constructor <;> omega"),
    "Lean 3 with an induction": (
        APPEND,
        "begin\n  induction xs with x xs ih,\n  { simp [total] },\n"
        "  { rw list.cons_append,\n    simp only [total], rw ih,\n"
        "    exact (nat.add_assoc _ _ _).symm }\nend",
        "| cons x xs ih => ?_",
    ),
    "Lean 3 with a lemma and a function": (
        "(p q : Prop) (h : ∃ n : Nat, p ∧ n = n) : q → p ∧ q",
        "have k : q → q, from λ x, x,\nhave hp : p,\n{ cases h with n hn,\n  exact hn.1 },\n"
        "assume hq,\nsplit,\n{ exact hp },\n{ exact k hq }",
        "| intro n hn => ?_",
    ),
    "Lean 3's names and placeholders, several in a step": (
        BOTH,
        "refine ⟨_, λ z, _⟩,\n{ exact nat.le_trans (nat.le_succ a) h },\n"
        "{ exact nat.not_lt_zero a (nat.lt_of_lt_of_eq h z) }",
        "refine ⟨?_, λ z => ?_⟩\n· exact Nat.le_trans (Nat.le_succ a) h",
    ),
    "a tactic of Mathlib's": ("(a : Nat) : ∃ b, a + a = 2 * b", "use a\nring", "refine ⟨a, ?_⟩"),
    "a local lemma given to grind": (
        "(f : Nat → Nat) (h : ∀ n, f n = n) : f 1 = 1",
        "have same (n : Nat) : f n = n := h n\ngrind [same]",
        "grind",
    ),
}


async def test_each_kind_of_damage_is_mended_and_the_good_steps_stay(context, review):
    proofs = []
    for number, (name, (signature, script, kept)) in enumerate(DAMAGED.items()):
        found = await review(signature, script)
        assert found.is_complete and kept in found.script, (name, found.script, feedback(found))
        proofs.append(f"theorem t{number} {signature} := by\n{textwrap.indent(found.script, '  ')}")
    assert stock_complaints(context, "\n".join([HEADER, *proofs])) == [
        "4: declaration uses `sorry`"
    ]


async def test_what_cannot_be_mended_is_a_gap_and_the_steps_after_it_count(review):
    script = (
        "have square : a * a ≥ a := by\n  exact Nat.le_mul_selves a b b\n"
        "have wrong : b < a := by\n  sorry\n"
        "constructor\n· rfl\n· exact absurd wrong (Nat.lt_asymm h)"
    )
    found = await review(BOTH, script)
    assert found.runs and found.script.count("sorry") == 2 and "rfl" not in found.script
    assert [(gap.is_own, bool(gap.refutation)) for gap in found.gaps] == [
        (False, False),
        (True, True),
    ]
    told = feedback(found)
    assert "at line 2, column 8" in told and "<error>Nat.le_mul_selves</error>" in told
    assert "h : a < b\n⊢ a * a ≥ a" in told and "Nat.le_mul_self (n : Nat) : n ≤ n * n" in told
    assert "line 4 is FALSE: it fails for a = 0, b = 1" in told
    assert "mended for you:\n- `rfl`" in told


async def test_an_explanation_has_every_error_and_changes_nothing(review):
    script = "constructor\n· exact gone\n· rw [h]\n  done"
    found = await review(BOTH, script, mend=False)
    assert found.script == script and not found.runs
    assert [one.goal.rpartition("⊢ ")[2] for one in found.mistakes] == ["a ≤ b", "b ≠ 0"]


@pytest.mark.parametrize(
    ("script", "told"),
    [
        ("exact absurd (unfinished a) (by omega)", "`unfinished`, which uses `sorry`"),
        ("have : 2 ^ 3 = 8 := by native_decide\nsorry", "`native_decide` is not accepted"),
    ],
)
async def test_what_no_proof_may_rest_on_is_an_error_at_its_place(review, script, told):
    found = await review("(a : Nat) : a * a ≥ a", script, mend=False)
    assert len(found.mistakes) == 1, feedback(found)
    (mistake,) = found.mistakes
    assert told in mistake.fault.text and mistake.fault.stop - mistake.fault.start < 14


async def test_a_draft_runs_no_code(review, tmp_path):
    script = f'constructor\n· sorry\n· run_tac IO.FS.writeFile "{tmp_path}/ran" ""'
    found = await review(BOTH, script)
    assert not (tmp_path / "ran").exists() and "run_tac" in feedback(found)
