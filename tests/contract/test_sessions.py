"""Documents and sessions, on both back ends."""

import pytest
from support.holes import AMPLE, after, last_hole, scanned

from tacwright.core.holes import Edit
from tacwright.core.outcomes import Outcome
from tacwright.core.states import Failure
from tacwright.lean.audit import Allowances

GOAL = "example : ∀ a b : Nat, a + b = b + a := sorry"
FILE = """namespace N
theorem whole (n : Nat) : n = n := by
  sorry
def data : Nat := sorry
def wrong : Nat := "three"
theorem both : 1 = 1 ∧ 2 = 2 := by constructor <;> admit
theorem fine : True := trivial
"""


async def test_a_document_reports_its_holes_errors_and_theorems(pool, lean):
    document = await scanned(pool, lean, FILE)
    assert [(h.line, h.column, h.declaration, h.is_term, h.goals) for h in document.holes] == [
        (3, 2, "N.whole", False, ("n : Nat\n⊢ n = n",)),
        (4, 18, "N.data", True, ("⊢ Nat",)),
        (6, 51, "N.both", False, ("case left\n⊢ 1 = 1", "case right\n⊢ 2 = 2")),
    ]
    assert [h.obstacle and h.obstacle.outcome for h in document.holes] == [None, "skipped", None]
    assert [h.declaration_column for h in document.holes] == [0, 0, None]
    assert [(error.line, error.column) for error in document.errors] == [(5, 19)]
    theorem = document.commands[-2].theorem
    assert (theorem.name, theorem.written) == ("N.fine", "fine")
    assert FILE.encode()[theorem.value :] == b":= trivial\n"


@pytest.mark.parametrize(
    ("tactics", "words"),
    [
        ("exact rfl", None),
        ("skip", "unsolved goals"),
        ("exact a.elim", "axiom `a`"),
        ("exact l", "`l`, which uses `sorry`"),
        ("set_option debug.skipKernelTC true in rfl", "refused"),
        ("rfl⟩\ndef x : True ∧ True := ⟨⟨⟩, ⟨⟩", "where its declaration ends"),
    ],
)
async def test_an_edit_is_judged_on_its_own_term(pool, lean, tactics, words):
    text = "macro_rules | `(#print $_:str) => `(#check 0)\naxiom a : False\n"
    text += "theorem l : 1 = 1 := sorry\ntheorem t : 2 = 3 ∧ 1 = 1 := ⟨sorry, by sorry⟩\n"
    document = await scanned(pool, lean, text)
    hole = document.holes[-1]
    edit = Edit(hole.start, hole.stop, "", tactics, "")
    async with document.lease() as worker:
        audit = await document.audit(worker, [edit], Allowances(), seconds=600, to_end=True)
    (verdict,) = audit.verdicts
    assert verdict.outcome is (Outcome.REJECTED if words else Outcome.PROVED), verdict
    assert (words or "") in verdict.detail
    assert audit.complete == (False,)


async def test_steps_lead_to_states_that_are_equal_by_content(pool, lean):
    async with last_hole(pool, lean, GOAL) as session:
        at_once, by_turns = (
            await after(session, "intro a b"),
            await after(session, "intro a", "intro b"),
        )
        assert at_once == by_turns != await after(session, "intro b a")
        assert await session.goals(at_once) == ("a b : Nat\n⊢ a + b = b + a",)
        assert (await session.run(at_once, "have := 1\nomega", AMPLE)).closes


@pytest.mark.parametrize(
    ("tactic", "failure"),
    [
        ("rfl", Failure.ERROR),
        ("intro a)", Failure.ERROR),
        ("exact nothing_so_named", Failure.ERROR),
        ("sorry", Failure.REFUSED),
        ("exact l", Failure.REFUSED),
        ("have : 1 < 2 := by native_decide\nexact Nat.add_comm", Failure.REFUSED),
        ("set_option debug.skipKernelTC true in exact Nat.add_comm", Failure.REFUSED),
    ],
)
async def test_a_step_fails_or_is_refused(pool, lean, tactic, failure):
    text = GOAL.replace("example", "theorem l") + "\n" + GOAL
    async with last_hole(pool, lean, text) as session:
        step = await session.run(session.root, tactic, AMPLE)
        assert (step.failure, bool(step.message)) == (failure, True)


async def test_only_independent_goals_come_apart(pool, lean):
    async with last_hole(pool, lean, "example : (∃ n : Nat, n = n ∧ n < 5) ∧ True := sorry") as s:
        tied, alone = (await s.run(s.root, "refine ⟨⟨?n, ?_, ?_⟩, ?_⟩", AMPLE, apart=True)).states
        assert (tied.goal_count, alone.goal_count) == (3, 1)
        assert (await s.goals(alone))[0].endswith("⊢ True")
        assert (await s.run(alone, "trivial", AMPLE)).closes


@pytest.mark.parametrize(
    ("text", "tactic"),
    [
        ("theorem t.{u} : ∀ α : Type u, α = α := sorry", "exact fun (α : Type u) => rfl"),
        (
            "example (n : Nat) : (match n with | 0 => 0 | _ + 1 => 1) < 2 := sorry",
            "split <;> omega",
        ),
        ("open Nat in\nexample (n : Nat) : n ≤ n + 1 := sorry", "exact le_succ n"),
    ],
)
async def test_a_hole_opens_in_its_true_context(pool, lean, text, tactic):
    async with last_hole(pool, lean, text) as session:
        step = await session.run(session.root, tactic, AMPLE)
        assert step.closes, step.message


async def test_a_goal_is_described(pool, lean):
    text = """def total : List Nat → Nat | [] => 0 | x :: xs => x + total xs
@[simp] theorem untrue : total [] = 1 := sorry
example (xs : List Nat) : 0 < total xs → ∃ n, total xs = n + 1 := sorry"""
    async with last_hole(pool, lean, text) as session:
        state = await after(session, "intro")
        goal = await session.describe(state)
        assert (goal.shape, goal.hidden, goal.numbers) == ("exists", ("h",), ("Nat",))
        assert [(h.name, h.shape) for h in goal.hypotheses] == [("xs", "variable"), ("h", "lt")]
        assert [c.name for c in goal.hypotheses[0].constructors] == ["nil", "cons"]
        own = [(d.name, d.recursive, d.calls) for d in goal.definitions if d.own]
        assert own == [("total", True, ("total xs",))]
        assert "total xs" in goal.witnesses
        assert goal.terms.hypotheses["h"].text == "0 < total xs"
        assert goal.terms.target.text == "∃ n : Nat, total xs = n + 1"
        assert "+ total xs" in (await session.glossary(state))[0]
        assert (await session.barred()).simp == ("untrue",)


async def test_a_negation_is_over_all_binders_and_is_audited(pool, lean):
    async with last_hole(pool, lean, "example (n : Nat) : n < 3 := sorry", negate=True) as session:
        assert await session.goals(session.root) == ("⊢ ¬∀ (n : Nat), n < 3",)
        assert (await session.judge("intro h\nexact absurd (h 3) (by decide)", 600)).valid
        assert (await session.judge("intro h", 600)).outcome is Outcome.REJECTED
        assert (await session.judge("sorry", 600)).outcome is Outcome.REJECTED
