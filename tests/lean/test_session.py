"""Holes, tactics and states on the real worker."""

import pytest
from support.holes import AMPLE, after, last_hole, scanned
from support.stock import stock_messages

from tacwright.core.errors import LeanFailure
from tacwright.core.states import Failure
from tacwright.lean import replica
from tacwright.lean.audit import Allowances
from tacwright.lean.session import open_session

CONTEXTS = {
    "earlier declarations": (
        "def two := 2\ntheorem two_eq : two = 2 := rfl\nexample : two + 1 = 3 := sorry",
        "rw [two_eq]",
    ),
    "namespace": (
        "namespace A.B\ntheorem fact : 1 < 2 := by decide\nexample : 1 < 2 := sorry",
        "exact fact",
    ),
    "open in": ("open Nat in\nexample : 0 < 4 := sorry", "exact zero_lt_succ 3"),
    "included variable": (
        "variable (p : Prop) (hp : p)\ninclude hp\ntheorem t : p := sorry",
        "exact hp",
    ),
    "local instance": (
        "class Big (n : Nat) : Prop where big : 9 < n\n"
        "local instance : Big 10 := ⟨by decide⟩\nexample : 9 < 10 := sorry",
        "exact Big.big",
    ),
    "instance in the proof": (
        "example (α : Type) (a : α) : Nonempty α := by\n  have : Inhabited α := ⟨a⟩\n  sorry",
        "exact ⟨default⟩",
    ),
    "local notation": (
        'local notation "⟪" x "⟫" => x + x\nexample : ∃ n, n = 4 := sorry',
        "exact ⟨⟪2⟫, rfl⟩",
    ),
    "local tactic": (
        'local macro "crush" : tactic => `(tactic| omega)\nexample (n : Nat) : n < n + 1 := sorry',
        "crush",
    ),
    "local attribute": (
        "def f (n : Nat) := n\nattribute [local simp] f\nexample (n) : f n = n := sorry",
        "simp",
    ),
    "option": (
        "set_option tactic.hygienic false in\nexample : ∀ k : Nat, k = k := sorry",
        "intros; exact Eq.refl k",
    ),
    "universe": (
        "universe u\nexample : ∀ α : Type u, α = α := sorry",
        "exact fun (α : Type u) => rfl",
    ),
    "term binders": (
        "example (p : Prop) : p → p ∧ True := fun given => ⟨sorry, trivial⟩",
        "exact given",
    ),
    "module": (
        "module\ndef hidden := 3\ntheorem t : hidden = 3 := sorry",
        "simp only [hidden]",
    ),
}
OUT_OF_REACH = {
    "a later theorem": (
        "theorem t : 2 < 3 := sorry\ntheorem later : 2 < 3 := by decide",
        "exact later",
    ),
    "a closed section's notation": (
        'section\nlocal notation "⟪" x "⟫" => x + x\nend\nexample : ∃ n, n = 4 := sorry',
        "exact ⟨⟪2⟫, rfl⟩",
    ),
    "a closed namespace": (
        "namespace A\ntheorem fact : 1 < 2 := by decide\nend A\nexample : 1 < 2 := sorry",
        "exact fact",
    ),
}


@pytest.mark.parametrize(("text", "tactic"), CONTEXTS.values(), ids=CONTEXTS)
async def test_a_hole_opens_in_its_true_context(pool, context, text, tactic):
    async with last_hole(pool, context, text) as session:
        step = await session.run(session.root, tactic, AMPLE)
    assert step.closes, step.message


@pytest.mark.parametrize(("text", "tactic"), OUT_OF_REACH.values(), ids=OUT_OF_REACH)
async def test_what_is_not_in_scope_cannot_be_used(pool, context, text, tactic):
    async with last_hole(pool, context, text) as session:
        assert (await session.run(session.root, tactic, AMPLE)).failure is Failure.ERROR


async def test_a_prelude_file_has_only_what_it_imports(pool, context):
    text = "prelude\nimport Init.Core\ntheorem t (a b : Nat) (h : a = b) : b = a := sorry"
    async with last_hole(pool, context, text) as session:
        assert (await session.run(session.root, "exact h.symm", AMPLE)).closes
        assert (await session.run(session.root, "have := Nat.add_comm", AMPLE)).failure


@pytest.mark.parametrize(
    "block",
    [
        "induction n with\n| zero => rfl\n| succ k ih =>\n  omega",
        "calc 0 + n = n + 0 := Nat.add_comm 0 n\n  _ = n := rfl",
        "have h : 0 + n = n := by\n  -- a comment\n  omega\nexact h",
        "cases n\n· rfl\ncase succ k => omega",
        "cases n <;>\n  omega",
        "\n  skip\n  omega\n",
        "open Eq in exact symm (Nat.zero_add n).symm",
        "let 𝔁 := n; show 0 + 𝔁 = 𝔁; omega",
        "omega -- " + "x" * 200_000,
    ],
    ids=lambda block: block[:24],
)
async def test_any_tactic_text_that_a_file_accepts_runs(pool, context, block):
    async with last_hole(pool, context, "example (n : Nat) : 0 + n = n := sorry") as session:
        step = await session.run(session.root, block, AMPLE)
    assert step.closes, step.message


@pytest.mark.parametrize(
    ("tactic", "failure"),
    [
        ("omega", Failure.ERROR),
        ("exact made_up", Failure.ERROR),
        ("cases b\nall_goals rfl", Failure.ERROR),
        ("skip\ntheorem other : True := trivial", Failure.ERROR),
        ("sorry", Failure.REFUSED),
        ("have : False := sorry", Failure.REFUSED),
        ("exact open_problem b", Failure.REFUSED),
        ("exact assumed.elim", Failure.REFUSED),
        ("have : 1 < 2 := by native_decide", Failure.REFUSED),
        ("set_option debug.skipKernelTC true in skip", Failure.REFUSED),
    ],
)
async def test_a_step_that_no_proof_could_keep_fails(pool, context, tactic, failure):
    text = (
        "axiom assumed : False\ntheorem open_problem (b : Bool) : b = true := sorry\n"
        "theorem t (b : Bool) : b = true := sorry"
    )
    async with last_hole(pool, context, text) as session:
        step = await session.run(session.root, tactic, AMPLE)
    assert step.failure is failure


async def test_allowances_let_a_step_use_a_sorried_lemma_but_never_sorry(pool, context):
    text = "theorem open_problem : 1 = 2 := sorry\ntheorem t : 2 = 1 := sorry"
    async with last_hole(pool, context, text, allow=Allowances(sorried=True)) as session:
        assert (await session.run(session.root, "exact open_problem.symm", AMPLE)).closes
        assert (await session.run(session.root, "sorry", AMPLE)).failure is Failure.REFUSED


async def test_a_suggesting_tactic_gives_way_to_what_it_found(pool, context):
    text = "example (xs : List Nat) : (xs ++ []).length = xs.length := sorry"
    async with last_hole(pool, context, text) as session:
        step = await session.run(session.root, "simp?", AMPLE)
    assert step.closes
    assert step.tactic == "simp only [List.append_nil]"


async def test_states_that_are_equal_have_one_key_whatever_their_path(pool, context):
    async with last_hole(pool, context, "example : ∀ a b : Nat, a + b = 7 := sorry") as session:
        at_once = await after(session, "intro a b")
        assert await after(session, "intro a", "intro b") == at_once
        assert await after(session, "intro a b", *["rw [Nat.add_comm]"] * 2) == at_once
        assert await after(session, "intro a c") != at_once
        assert await after(session, "intro a b", "rw [Nat.add_comm]") != at_once


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("have : (0 : Nat) = 0 := rfl", "have : (0 : Int) = 0 := rfl"),
        (
            "have : @default Nat ⟨1⟩ = default := undecided",
            "have : @default Nat ⟨2⟩ = default := undecided",
        ),
        ("let x := @default Nat ⟨1⟩", "let x := @default Nat ⟨2⟩"),
    ],
    ids=["types", "instances", "let values"],
)
async def test_states_that_only_print_alike_have_different_keys(pool, context, one, other):
    text = "example (undecided : ∀ {p : Prop}, p) : 1 = 2 := sorry"
    async with last_hole(pool, context, text) as session:
        first, second = await after(session, one), await after(session, other)
        assert await session.goals(first) == await session.goals(second)
    assert first != second


async def test_the_same_goal_in_another_environment_has_another_key(pool, context):
    goal = "theorem t : 1 = 2 := sorry"
    async with last_hole(pool, context, goal) as session:
        plain = session.root
    async with last_hole(pool, context, "set_option maxRecDepth 99\n" + goal) as session:
        assert session.root != plain


async def test_only_independent_goals_come_apart(pool, context):
    text = "example : (∃ n : Nat, n = n ∧ n < 5) ∧ True := sorry"
    async with last_hole(pool, context, text) as session:

        async def sizes(tactic, apart):
            step = await session.run(session.root, tactic, AMPLE, apart=apart)
            return [state.goal_count for state in step.states]

        assert await sizes("refine ⟨⟨3, ?_, ?_⟩, ?_⟩", apart=True) == [1, 1, 1]
        assert await sizes("refine ⟨⟨3, ?_, ?_⟩, ?_⟩", apart=False) == [3]
        assert await sizes("refine ⟨⟨?n, ?_, ?_⟩, ?_⟩", apart=True) == [3, 1]


LONG = " ∧ ".join(["n < 9876543"] * 12)
PRINTED = {
    "(a b : Nat) (xs : List Nat) (h : a ≤ b) : ∀ c, a + c ≤ b + c ∧ xs = xs": [
        "intro a",
        "constructor",
        "have a : 1 = 1 := rfl",
        "cases xs",
        "let y := b + 1",
    ],
    "{α : Type} [Inhabited α] (f : α → α) (n : Nat) (h : n.succ ≠ Nat.zero) : ∃ x, f x = x": [
        "have id : id n = n := rfl",
        "have Nat : True := trivial",
        "have x : ∀ n, f n = f n := fun _ => rfl",
        "rename (α → α) => g",
        "clear id",
    ],
    f"(n : Nat) (h : {LONG}) : {LONG}": ["induction n", "rotate_left"],
}


async def test_goals_are_printed_exactly_as_lean_prints_them(pool, context):
    ours, traced = [], ""
    for statement, tactics in PRINTED.items():
        async with last_hole(pool, context, f"example {statement} := by sorry") as session:
            for count in range(len(tactics) + 1):
                goals = await session.goals(await after(session, *tactics[:count]))
                ours.append("\n\n".join(goals))
        steps = "".join(f"  {tactic}\n  trace_state\n" for tactic in tactics)
        traced += f"example {statement} := by\n  trace_state\n{steps}  all_goals sorry\n"
    messages = stock_messages(context, traced)
    assert ours == [message["data"] for message in messages if message["severity"] != "warning"]


async def test_released_states_are_gone_from_the_worker_and_rebuilt_on_demand(
    pool, context, monkeypatch
):
    monkeypatch.setattr(replica, "HELD_STATES", 2)
    async with last_hole(pool, context, "example : ∀ a b : Nat, a ≤ a + b := sorry") as session:
        early = await after(session, "intro a", "intro b")
        request = {"op": "goals", "session": session._own._id, "state": session._own._held(early)}
        await after(session, "intro x", "intro y", "have h := x")
        worker = session.worker
        with pytest.raises(LeanFailure, match="unknown state"):
            await worker.persist(lambda: worker.call(request, 600))
        assert await session.goals(early) == ("a b : Nat\n⊢ a ≤ a + b",)
        assert (await session.run(early, "omega", AMPLE)).closes
    with pytest.raises(LeanFailure, match="unknown session"):
        await worker.persist(lambda: worker.call(request, 600))


async def test_one_sorry_has_a_session_for_each_goal_that_it_closes(pool, context):
    document = await scanned(pool, context, "example : 1 < 2 ∧ 3 < 4 := by constructor <;> sorry")
    (hole,) = document.holes
    assert hole.goals == ("case left\n⊢ 1 < 2", "case right\n⊢ 3 < 4")
    async with open_session(document, hole, 1) as session:
        assert await session.goals(session.root) == hole.goals[1:]
