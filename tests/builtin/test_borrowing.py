"""Tactics are taken from the proofs before a theorem, and from nowhere else."""

from random import Random

import pytest

from tacwright.builtin import BuiltinPolicy
from tacwright.builtin.borrowed import reworded
from tacwright.core.problem import Problem
from tacwright.core.settings import ProverSettings
from tacwright.core.usage import Usage
from tacwright.lean.document import Document
from tacwright.lean.session import open_session
from tacwright.lean.targets import ProblemTarget, proof_text
from tacwright.provers import open_prover
from tacwright.search.attempt import Pass

TWINS = """\
opaque Key : Nat → Prop
@[irreducible] def red (n : Nat) := Key n ∨ True
@[irreducible] def blue (n : Nat) := Key (n + 1) ∨ True
macro "open_red " n:term : tactic => `(tactic| (have := $n; unfold red; simp))
macro "open_blue " n:term : tactic => `(tactic| (have := $n; unfold blue; simp))
/-- A docstring. -/
@[simp] theorem all_red (k : Nat) : red k := by
  cases k with
  | zero => open_red 0 -- a comment
  | succ j =>
    skip
    open_red j
theorem unfinished (k : Nat) : red (k + 1) := by skip; sorry
"""


async def test_the_worker_cuts_earlier_proofs_into_moves(pool, context):
    later = "theorem t (n : Nat) : blue n := sorry\ntheorem u (n : Nat) : blue n := by open_blue n"
    document = Document(pool, context, TWINS + later)
    await document.scan_all()
    async with open_session(document, document.holes[-1]) as session:
        (found,) = await session.precedents(session.root, 10)
    document.close()
    assert (found.name, found.behind, found.binders) == ("all_red", 1, (("k", "Nat"),))
    assert (found.lacks, found.adds) == (("red",), ("blue",))
    cases = "cases k with\n| zero => ?_\n| succ j => ?_"
    assert [(move.tactic, move.after, move.last) for move in found.moves] == [
        (cases, None, False),
        ("open_red 0", cases, True),
        ("skip", cases, False),
        ("open_red j", "skip", True),
    ]


@pytest.mark.parametrize("borrow", [True, False])
async def test_a_twin_gets_the_reworded_proof(pool, context, borrow):
    target = ProblemTarget(pool, context, Problem("t", TWINS, "theorem t (n : Nat) : blue n := by"))
    async with target.open() as session:
        policy = BuiltinPolicy(borrow=borrow)
        tactics = [c.tactic async for c in policy.propose(session, session.root, Random(), Usage())]
    twin = "cases n with\n| zero => open_blue 0\n| succ j =>\n  skip\n  open_blue j"
    assert (twin in tactics) == borrow
    assert any("open_" in tactic for tactic in tactics) == borrow


@pytest.mark.parametrize("borrow", [True, False])
async def test_a_step_that_no_rule_knows_is_learnt_from_the_file(pool, context, borrow):
    header = """\
macro "thousands " k:term : tactic => `(tactic| exact ⟨$k, 1009, by omega, by omega⟩)
theorem Internal.first (k : Nat) : ∃ a b, 1000 < b ∧ a * b = 1000 * k + 9 * k := by thousands k
"""
    statement = "theorem t (m : Nat) : ∃ a b, 1005 < b ∧ a * b = 500 * m + 509 * m := by"
    target = ProblemTarget(pool, context, Problem("t", header, statement))
    settings = ProverSettings(timeout=600, expansions=1, borrow=borrow)
    async with open_prover(settings, print) as bundle:
        attempt = await bundle.prover.attempt(target, Pass(), Usage())
    assert (attempt.proof and proof_text(attempt.proof)) == ("\n  thousands m" if borrow else None)


def test_rewording_changes_whole_names_and_whole_words():
    text = "simp [min_comm, Nat.le_min, minimum, h.min_left, h₁, xs.h] at h"
    assert reworded(text, {"h": "hyp"}, {"min": "max"}) == (
        "simp [max_comm, Nat.le_max, minimum, hyp.max_left, h₁, xs.h] at hyp"
    )
