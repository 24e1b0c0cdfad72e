"""The audit of a benchmark, on real Lean."""

import pytest

from tacwright.core.errors import LeanFailure
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.problem import Problem
from tacwright.core.settings import Settings
from tacwright.datasets.records import Malformed
from tacwright.evaluation.check import Finding, check_problems
from tacwright.lean.audit import audit_text
from tacwright.lean.locate import Locator
from tacwright.lean.targets import ProblemTarget

SETTINGS = Settings(timeout=600)
ABSURD = "(a : Nat) (h : a < 0) : a = 7"


def problem(signature, header="", name="t", keyword="theorem"):
    return Problem(name, header, f"{keyword} {name} {signature} := by", name)


@pytest.fixture(scope="module")
def check(pool):
    locator = Locator(SETTINGS, print)

    async def check(*items, **options):
        return [one async for one in check_problems(items, pool, locator, SETTINGS, **options)]

    return check


@pytest.mark.parametrize(
    "signature",
    [
        ": 1 = 2",
        "(a b : Nat) (h : a < b) : a ≠ b",
        "(a : Nat) : ¬ a < 0",
        "(a : Nat) (h : a < 0) : False",
        ": ∀ a : Nat, a < 0 → False",
        "{α : Type u} (a : α) : a = a",
    ],
)
async def test_nothing_is_found_in_a_sound_statement_or_one_that_is_merely_false(check, signature):
    (checked,) = await check(problem(signature))
    assert (checked.findings, checked.elaborates) == ((), True)


@pytest.mark.parametrize(
    ("signature", "header"),
    [
        (ABSURD, ""),
        (": ∀ a : Nat, a < 2 → ∀ b, 3 < a + b → b = 0 → a = 7", ""),
        ("(p : Prop) (h : p ∧ ¬ p) : 1 = 2", ""),
        ("(i : Fin 0) : i = i", ""),
        ("(a : Nat) (h : Odd a) (g : a = 4) : a = 7", "def Odd (n : Nat) := n % 2 = 1\n"),
    ],
)
async def test_contradictory_hypotheses_come_with_a_proof(check, pool, context, signature, header):
    posed = problem(signature, header)
    (checked,) = await check(posed)
    assert checked.findings == (Finding.CONTRADICTORY,)
    assert checked.contradiction.split()[:2] == ["intros", "exfalso"]
    verdict = await audit_text(
        pool,
        context,
        trusted=posed.header + posed.statement,
        untrusted=checked.contradiction,
        is_proof=True,
        seconds=600,
    )
    assert verdict.valid


@pytest.mark.parametrize(
    "header", ["@[simp] axiom bad : ∀ a : Nat, ¬ 0 < a\n", "@[simp] theorem bad : False := sorry\n"]
)
async def test_a_contradiction_may_not_rest_on_an_axiom_or_a_sorry(check, header):
    (checked,) = await check(problem("(a : Nat) (h : 0 < a) : a ≠ 0", header))
    assert checked.findings == ()


@pytest.mark.parametrize(
    ("outcome", "findings"), [(Outcome.REJECTED, ()), (Outcome.CRASHED, (Finding.UNCHECKED,))]
)
async def test_only_the_audit_makes_a_contradiction(check, monkeypatch, outcome, findings):
    async def refuse(*_):
        return Verdict(outcome, "no")

    monkeypatch.setattr(ProblemTarget, "audit", refuse)
    (checked,) = await check(problem(ABSURD))
    assert checked.findings == findings


@pytest.mark.parametrize(
    ("signature", "header", "names"),
    [
        ("(count : Nat) : count + 0 = conut", "", ("conut",)),
        (": (xs : List Nat).length = xs.length + k", "", ("xs", "k")),
        ("{α : Type u} {β : Type v} (a : α) (l : List γ) : l.length = n", "", ("γ", "n")),
        (": succ n ≠ m", "variable (m : Nat)\nopen Nat in\n", ("n",)),
    ],
)
async def test_auto_bound_names_are_named(check, signature, header, names):
    (checked,) = await check(problem(signature, header))
    assert (checked.findings, checked.auto_bound) == ((Finding.AUTO_BOUND,), names)


async def test_answers_come_in_order_and_one_fault_hides_no_other(check):
    bad = Malformed("3", "file:3", "not JSON")
    broken, first, malformed, twin, data, header, imports = await check(
        problem("(a : Nat) : a.nothing = 1", name="broken"),
        problem(ABSURD, name="first"),
        bad,
        problem("(b:Nat) (hb : b<0) : b = 7", name="twin"),
        problem(": Fin 2", keyword="def"),
        problem(": True", "def f : Nat := true\n"),
        problem(": 2 = 2", "import Absent\n"),
    )
    assert (broken.findings, broken.elaborates) == ((Finding.BROKEN_STATEMENT,), False)
    assert "Nat.nothing" in broken.detail
    assert first.findings == (Finding.CONTRADICTORY,)
    assert malformed is bad
    assert twin.findings == (Finding.DUPLICATE, Finding.CONTRADICTORY)
    assert twin.duplicate_of == "first"
    assert (data.findings, data.elaborates) == ((Finding.NOT_A_PROPOSITION,), True)
    assert header.findings == imports.findings == (Finding.BROKEN_STATEMENT,)
    assert (header.is_input_error, imports.is_input_error) == (False, True)


async def test_a_failure_of_lean_is_not_a_broken_statement(check, monkeypatch):
    async def fail(_):
        raise LeanFailure("it died")

    monkeypatch.setattr(ProblemTarget, "hole", fail)
    (checked,) = await check(problem(": True"))
    assert (checked.findings, checked.elaborates) == ((Finding.UNCHECKED,), None)
