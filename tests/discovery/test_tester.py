"""The tester refutes false statements with values that Lean confirms, and never a true one."""

from random import Random

import pytest
from support.holes import last_hole
from support.stock import stock_complaints

from tacwright.builtin import BuiltinPolicy
from tacwright.builtin.discovery.tester import Tested as WithTester
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.problem import Problem
from tacwright.core.settings import EvalSettings, RecipeSettings
from tacwright.core.states import TacticBudget
from tacwright.core.usage import Usage
from tacwright.evaluation.exports import claim
from tacwright.lean.pool import Pool
from tacwright.lean.targets import ProblemTarget, proof_text
from tacwright.provers import open_prover
from tacwright.search.attempt import Attempt, Pass

HEADER = """\
inductive Shape where
  | dot | pair (a b : Shape) | tag (n : Nat) (s : Shape)
def Shape.size : Shape → Nat
  | dot => 1
  | pair a b => a.size + b.size
  | tag _ s => s.size
def Shape.Flat : Shape → Prop
  | dot => True
  | pair a b => a = dot ∧ b.Flat
  | tag _ s => s.Flat
structure Point where
  x : Int
  shown : Bool
inductive Even : Nat → Prop where
  | zero : Even 0
  | more : Even n → Even (n + 2)
def total (xs : Array Nat) : Nat := Id.run do
  let mut sum := 0
  for i in [1:xs.size] do
    sum := sum + xs[i]!
  return sum
def halvings (n : Nat) : Nat := if n ≤ 1 then 0 else halvings (n / 2) + 1
def doubled : Nat → Shape
  | 0 => .dot
  | n + 1 => let half := doubled n; .pair half half
partial def spin (n : Nat) : Nat := spin n
opaque secret : Nat → Nat
@[implemented_by Nat.succ] def same (n : Nat) : Nat := n
"""


class GivesUp:
    async def attempt(self, target, turn, usage):
        return Attempt(Verdict(Outcome.EXHAUSTED, "no idea"))


async def judged(pool, context, statement):
    problem = Problem("t", HEADER, f"theorem t {statement} := by", "t")
    target = ProblemTarget(pool, context, problem)
    try:
        return problem, await WithTester(GivesUp()).attempt(target, Pass(seconds=900), Usage())
    finally:
        target.close()


FALSE = {
    "(n m : Nat) : n - m + m = n": {"n": "0", "m": "1"},
    "(items : List Nat) : items.reverse = items": None,
    "(s : Shape) : s.size < 2": {"s": ".pair .dot .dot"},
    "(s : Shape) (h : s.Flat) : s.size < 3": {"s": ".pair .dot (.pair .dot .dot)"},
    "(p : Point) (h : p.shown) : 0 ≤ p.x": {"p": "{ x := -1, shown := true }"},
    "{α : Type u} (xs ys : List α) : xs ++ ys = ys ++ xs": None,
    "{α : Type} [DecidableEq α] (a : α) (xs : List α) : a ∉ xs.erase a": None,
    "(f : Nat → Nat) (a b : Nat) (h : f a = f b) : a = b": None,
    "(p q : Prop) (h : p → q) : q → p": {"p": "False", "q": "True"},
    "(n : Nat) (h : Even n) : n < 4": {"n": "4"},
    "(n : Nat) : Even (n * n)": {"n": "1"},
    "(xs : Array Nat) : total xs = xs.sum": {"xs": "#[1]"},
    "(n : Nat) : halvings n < 2": {"n": "4"},
    '(s : String) : s ++ "a" = "a" ++ s': {"s": '"b"'},
    "(a : UInt8) : a ≤ a + 1": {"a": "255"},
    ": 2 + 2 = 5": {},
    "{α : Type u} [Ord α] (a b : α) : compare a b = compare b a": None,
    "{α : Type u} [LE α] [DecidableLE α] [Max α] (a b : α) : max a b ≤ a": None,
    "(xs : List Nat) : xs.mergeSort = xs": {"xs": "[1, 0]"},
    "(n : Nat) : ∀ m n : Nat, n ≤ m": {"n✝": "0", "m": "0", "n": "1"},
}


async def test_false_statements_are_disproved_and_stock_lean_accepts_the_disproofs(pool, context):
    proofs = []
    for number, (statement, values) in enumerate(FALSE.items()):
        problem, attempt = await judged(pool, context, statement)
        assert attempt.verdict.outcome is Outcome.DISPROVED, statement
        assert values in (None, dict(attempt.verdict.counterexample)), statement
        stated, negation = claim(problem, Outcome.DISPROVED)
        text = stated.removeprefix(HEADER) + negation + proof_text(attempt.proof)
        proofs.append(f"namespace N{number}\n{text}\nend N{number}\n")
    complaints = stock_complaints(context, HEADER + "".join(proofs))
    assert len(complaints) == len(FALSE) and all("sorry" in line for line in complaints)


async def test_a_counterexample_is_shrunk_and_has_the_users_names(pool, context):
    _, attempt = await judged(pool, context, "(items : List Nat) : items.reverse = items")
    assert attempt.verdict.detail in ("it fails for items = [0, 1]", "it fails for items = [1, 0]")


@pytest.mark.parametrize(
    "statement",
    [
        "(s : Shape) : 0 < s.size",
        "(n : Nat) (h : Even n) : n % 2 = 0",
        "(n : Nat) : ∃ m, 1000 * n < m",
        "(f : Nat → Nat) (h : ∀ n, f n ≤ f (n + 1)) : f 0 ≤ f 100",
        "(n : Nat) (h : n < n) : False",
        "(n : Nat) : same n = n",
        "(n : Nat) : spin n = spin n + 0",
        "(n : Nat) : doubled (n + 99) = doubled (99 + n)",
        "(n : Nat) : secret n = 0",
        "(n : Nat) : 0 < 9 ^ 9 ^ 9 ^ n",
    ],
)
async def test_what_is_true_or_cannot_be_evaluated_keeps_its_outcome(pool, context, statement):
    _, attempt = await judged(pool, context, statement)
    assert attempt.verdict == Verdict(Outcome.EXHAUSTED, "no idea")


async def test_a_counterexample_that_lean_does_not_confirm_is_only_a_hint(pool, context):
    """The statement rests on a `sorry`, so no proof of its negation can pass the audit."""
    header = "def safe (n : Nat) : { m // m < 3 } := ⟨n, sorry⟩\n"
    problem = Problem("t", header, "theorem t (n : Nat) : (safe n).1 < 3 := by", "t")
    target = ProblemTarget(pool, context, problem)
    attempt = await WithTester(GivesUp()).attempt(target, Pass(seconds=900), Usage())
    target.close()
    assert attempt.verdict.outcome is Outcome.EXHAUSTED
    assert attempt.verdict.counterexample is None and attempt.proof is None


async def test_derivations_give_values_that_random_ones_would_never_meet(pool, context):
    text = HEADER + "example (n : Nat) (h : Even n) (large : 6 < n) : n % 2 = 0 := by\n  sorry"
    async with last_hole(pool, context, text) as session:
        trial = await session.explorer.test(session.root, 400, 600)
    assert trial.passed >= 3 and trial.counterexample is None


async def test_a_test_that_fuel_ends_is_the_same_after_other_tests(pool, context):
    text = "example (n : Nat) : n / 2 < 480 := by\n  sorry"
    async with last_hole(pool, context, text) as session:
        root, test = session.root, session.explorer.test
        first = await test(root, 400, 600, 1000)
        (other,) = (await session.run(root, "refine (?_ : 977 = 977 ∧ _).2", TacticBudget())).states
        await test(other, 400, 600)
        assert await test(root, 400, 600, 1000) == first
        ample = await test(root, 400, 600, 10**9)
        assert 0 < first.passed < ample.passed and ample.counterexample is None
        assert (await test(root, 400, 600)).counterexample  # It has learnt to try 977.


async def test_a_search_within_a_search_does_not_panic(context):
    text = (
        "def Twice (n : Nat) : Prop := ∃ k, n = 2 * k\n"
        "example (a b : Nat) (ha : Twice a) (hb : Twice b) : Twice (a + b) := by\n  sorry"
    )
    async with Pool(1) as own_pool, last_hole(own_pool, context, text) as session:
        trial = await session.explorer.test(session.root, 24, 600)
        (worker,) = own_pool.workers
        assert trial.passed > 5 and not worker.process._chatter.tail


@pytest.mark.parametrize(("without", "explored"), [((), False), (("pruning",), True)])
async def test_a_wrong_turn_is_dropped_unless_pruning_is_off(pool, context, without, explored):
    text = "example (n : Nat) : n < 3 ∨ 1 < n := by\n  sorry"
    policy = BuiltinPolicy(without=without)
    async with last_hole(pool, context, text) as session:

        async def tactics(state):
            return [x.tactic async for x in policy.propose(session, state, Random(0), Usage())]

        assert "left" in await tactics(session.root)
        (false,) = (await session.run(session.root, "left", TacticBudget())).states
        assert bool(await tactics(false)) == explored


@pytest.mark.parametrize(("kind", "tested"), [(EvalSettings, True), (RecipeSettings, False)])
async def test_the_searches_of_a_recipe_test_nothing(pool, context, kind, tested):
    target = ProblemTarget(pool, context, Problem("t", "", "theorem t (n : Nat) : n < 2 := by"))
    async with open_prover(kind(timeout=900, expansions=1), print) as bundle:
        attempt = await bundle.prover.attempt(target, Pass(seconds=900), Usage())
    target.close()
    assert (attempt.verdict.outcome is Outcome.DISPROVED) == tested
