"""Tidying, on real Lean. Every result is audited."""

import pytest
from support.stock import stock_messages
from support.toy import Toy

from tacwright.core.errors import LeanFailure
from tacwright.core.problem import Problem
from tacwright.core.script import read_script, script
from tacwright.core.states import Proof, TacticBudget
from tacwright.lean.targets import ProblemTarget, proof_text
from tacwright.search.tidy import tidy

HEADER = """\
def app : List Nat → List Nat → List Nat
  | [], ys => ys
  | x :: xs, ys => x :: app xs ys

def len : List Nat → Nat
  | [] => 0
  | _ :: xs => len xs + 1

def rev : List Nat → List Nat
  | [] => []
  | x :: xs => app (rev xs) [x]

inductive Shape where
  | dot | ring | both (a : Shape)

inductive Fine : Shape → Prop where
  | dot : Fine .dot
  | both : Fine a → Fine (.both a)

def Shape.plain : Shape → Shape
  | both a => both a.plain
  | _ => dot

"""
CASES = {
    "a simp that is not last is squeezed": (
        "(p : Nat → Prop) (n : Nat) (h : ∀ k, k < 9 → p k) (g : n < 5) : p (len [] + n)",
        "simp [len, rev]\napply h\nomega",
        "simp only [len, Nat.zero_add]\napply h\nomega",
    ),
    "or merged with the last step": (
        "(p : Nat → Prop) (n : Nat) (h : ∀ k, p (k * k)) : p (len [] + n * n)",
        "simp [len]\nexact h n",
        "simpa [len] using h n",
    ),
    "cases are named": (
        "(s : Shape) : Fine s.plain",
        "induction s\n· exact .dot\n· exact .dot\n· rename_i b ih\n  exact .both ih",
        "induction s with\n| both b ih => exact .both ih\n| _ => exact .dot",
    ),
    "implicit fields are named too": (
        "(s : Shape) (h : Fine s) : Fine s.plain",
        "induction h\n· exact .dot\n· rename_i ih\n  exact .both ih",
        "induction h with\n| dot => exact .dot\n| @both a h ih => exact .both ih",
    ),
    "the cases of a split are named": (
        "(p : Nat → Prop) (c : Bool) (f : c = true → p 1) (g : p 2) : p (if c then 1 else 2)",
        "split\n· rename_i yes\n  exact f yes\n· exact g",
        "split\nnext yes => exact f yes\nnext h => exact g",
    ),
    "equal branches are merged": (
        "(p : Nat → Prop) (h : ∀ k, k < 9 → p k) : p 1 ∧ p 2",
        "constructor\n· apply h\n  omega\n· apply h\n  omega",
        "constructor <;> (apply h; omega)",
    ),
}
LEMMAS = """\
have unused : ∀ xs, app xs [] = xs := by
  intro xs
  induction xs <;> simp_all [app, len, rev]
have len_app : ∀ xs ys, len (app xs ys) = len ys + len xs := by
  intro xs
  intro ys
  have idle : 1 = 1 := by rfl
  induction xs
  · simp_all [app, len, rev]
  · simp_all [app, len, rev, Nat.add_assoc]
induction xs
· simp_all [app, len, rev]
· simp_all [app, len, rev, Nat.add_comm]"""


async def tidied(pool, context, statement, text):
    problem = Problem("t", HEADER, f"theorem t {statement} := by")
    target = ProblemTarget(pool, context, problem)
    async with target.open() as session:
        assert (await target.audit(session, Proof(text))).valid
        proof = await tidy(session, Proof(text), TacticBudget(seconds=600), 6000)
        assert (await target.audit(session, proof)).valid
    target.close()
    return proof


@pytest.mark.parametrize(("statement", "before", "after"), CASES.values(), ids=CASES)
async def test_tidying(pool, context, statement, before, after):
    assert "\n".join(script(await tidied(pool, context, statement, before))) == after


async def test_a_simp_inside_a_chain_is_squeezed(pool, context):
    statement = "(xs : List Nat) : len xs = xs.length + 0 * 1 ∧ len xs ≤ xs.length + 1"
    proof = await tidied(pool, context, statement, "induction xs <;> simp [len, app] <;> omega")
    assert proof.tactic.startswith("induction xs <;> simp only [len, ")
    assert proof.tactic.endswith("] <;> omega") and "app" not in proof.tactic


async def test_lemmas_are_tidied_inside_and_leave_the_linter_quiet(pool, context):
    statement = "(xs : List Nat) : len (rev xs) = len xs"
    proof = await tidied(pool, context, statement, LEMMAS)
    assert script(proof) == [
        "have len_app : ∀ xs ys, len (app xs ys) = len ys + len xs := by",
        "  intro xs",
        "  induction xs <;> simp_all [app, len, Nat.add_assoc]",
        "induction xs <;> simp_all [len, rev, Nat.add_comm]",
    ]
    text = f"{HEADER}theorem t {statement} := by{proof_text(proof)}"
    assert stock_messages(context, text) == []


@pytest.mark.parametrize(
    ("text", "size"),
    [
        (LEMMAS, 5),
        ("cases n with\n| zero => rfl\n| succ n =>\n  constructor\n  · a\n  · b\n    c", 6),
        ("constructor\n· a\nb\n· c", 4),
        ("-- A remark is never lost.\nintro h\nexact h", 1),
    ],
)
def test_a_script_is_read_back(text, size):
    proof = read_script(text)
    assert ("\n".join(script(proof)), proof.size) == (text, size)


async def test_tidying_stops_at_its_deadline():
    toy = Toy({"root": {f"step{n}": (0, ["root"]) for n in range(50)}})
    proof = Proof("\n".join([*toy.moves["root"], "done"]))
    assert await tidy(toy, proof, TacticBudget(), 10) is proof
    assert toy.now == 10


async def test_a_result_that_fails_as_a_whole_is_not_kept():
    # Each step works on its own, but the toy knows no script of two lines.
    toy = Toy({"root": {"idle": (0, ["root"]), "go": (0, ["on"])}, "on": {"done": (0, [])}})
    proof = Proof("idle\ngo\ndone")
    assert await tidy(toy, proof, TacticBudget(), 1000) is proof
    toy.moves["root"]["go\ndone"] = (0, [])
    assert script(await tidy(toy, proof, TacticBudget(), 1000)) == ["go", "done"]


async def test_a_failure_of_lean_keeps_the_proof():
    class Broken(Toy):
        async def run(self, state, tactic, budget, *, apart=False):
            raise LeanFailure("it died")

    proof = Proof("idle\ndone")
    assert await tidy(Broken({}), proof, TacticBudget(), 1000) is proof
