"""The trees that the worker exports, and the Lean source that is written from them."""

import pytest
from support.holes import AMPLE, after, last_hole

BINDERS = "(n m : Nat) (z : Int) (q : Rat) (f : Nat → Int) (xs : List Nat) (p : Nat × Nat)"


def outline(term):
    return f"({term.head} {' '.join(map(outline, term.args))})" if term.args else term.head


async def target_of(session):
    return (await session.describe(session.root)).terms.target


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("z - z - -z ^ 2 ^ n ≥ f (n - m)", "(≥ (- (- z z) (- (^ z (^ 2 n)))) (f (- n m)))"),
        ("(if n < 2 then 1 else n) + 1 ≠ m", "(≠ (+ (ite (< n 2) 1 n) 1) m)"),
        ("((n - m : Nat) : Int) * n = z", "(= (* (↑ (- n m)) (↑ n)) z)"),
        ("(1 - 2 : Int) < 0 ∧ 2.50 * q⁻¹ = 1", "(∧ (< (- 1 2) 0) (= (* 2.50 (⁻¹ q)) 1))"),
        ("∀ k ≥ n, ¬∃ j, j ∣ k", "(∀ k Nat (→ (≥ k n) (¬ (∃ j Nat (∣ j k)))))"),
        ("(∃ n : Int, n < m) ↔ n ∈ xs", "(↔ (∃ n_1 Int (< n_1 (↑ m))) (∈ n xs))"),
        ("p.1.gcd n :: xs = xs ++ xs", "(= (:: (Nat.gcd (Prod.fst p) n) xs) (++ xs xs))"),
        ("xs.map (fun x => x % 2) = []", "(= (List.map (fun x Nat (% x 2)) xs) List.nil)"),
    ],
)
async def test_a_tree_is_written_back_as_the_same_term(pool, context, statement, expected):
    async with last_hole(pool, context, f"example {BINDERS} : {statement} := sorry") as session:
        target = await target_of(session)
        assert outline(target) == expected
        step = await session.run(session.root, f"guard_target = {target.text}", AMPLE)
        assert step.failure is None, (target.text, step.message)


async def test_hypotheses_have_their_usable_names_and_their_types(pool, context):
    text = "example : ∀ (g : Nat → Int) (k : Nat), (∀ j, g j < k) → False := sorry"
    async with last_hole(pool, context, text) as session:
        goal = await session.describe(await after(session, "intros"))
    assert tuple(goal.terms.hypotheses) == goal.hidden == ("g", "k", "h")
    fact = goal.terms.hypotheses["h"]
    assert fact.variables == {"g", "k"}
    assert [(t.head, t.type) for t in fact.args[2].subterms()] == [
        ("<", "Prop"),
        ("g", "Int"),
        ("j", "Nat"),
        ("↑", "Int"),
        ("k", "Nat"),
    ]


@pytest.mark.parametrize(
    "side", ["(match n with | 0 => 1 | _ => 2)", "n" + " + 1" * 120, "n + " + "9" * 5000]
)
async def test_what_is_left_out_still_shows_its_variables(pool, context, side):
    async with last_hole(pool, context, f"example (n : Nat) : {side} = 0 := sorry") as session:
        target = await target_of(session)
    assert target.has("_")
    assert target.variables == {"n"}
