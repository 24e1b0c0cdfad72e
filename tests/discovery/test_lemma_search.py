"""Each mechanism finds the lemma that a theorem lacks, and the joined proof passes the audit."""

import pytest

from tacwright.builtin import turned_off
from tacwright.builtin.discovery.cases import Runner
from tacwright.builtin.discovery.handover import CaseSearch
from tacwright.builtin.discovery.lemmas import with_needs
from tacwright.builtin.discovery.search import LemmaSearch
from tacwright.builtin.discovery.workbench import Workbench
from tacwright.core.problem import Problem
from tacwright.core.settings import ProveSettings
from tacwright.core.states import Proof
from tacwright.core.usage import Usage
from tacwright.lean.targets import ProblemTarget
from tacwright.search.attempt import Pass
from tacwright.searchers import builtin_search

HEADER = """\
inductive Chain (α : Type) where
  | stop | link (a : α) (rest : Chain α)
def Chain.join : Chain α → Chain α → Chain α
  | stop, d => d
  | link a c, d => link a (c.join d)
def Chain.flip : Chain α → Chain α
  | stop => stop
  | link a c => c.flip.join (link a stop)
def Chain.count : Chain α → Nat
  | stop => 0
  | link _ c => c.count + 1
def Chain.countOnto : Chain α → Nat → Nat
  | stop, n => n
  | link _ c, n => c.countOnto (n + 1)
def lucas : Nat → Nat
  | 0 => 2
  | 1 => 1
  | n + 2 => lucas n + lucas (n + 1)
def lucasLoop : Nat → Nat → Nat → Nat
  | 0, a, _ => a
  | n + 1, a, b => lucasLoop n b (a + b)
inductive Tally where
  | none | more (t : Tally)
def Tally.plus : Tally → Tally → Tally
  | none, u => u
  | more t, u => more (t.plus u)
def Chain.unzip : Chain α → Chain α × Chain α
  | stop => (stop, stop)
  | link a c => (link a c.unzip.2, c.unzip.1)
"""


async def discovered(pool, context, statement, *without):
    """The lemmas of the proof, which must pass the audit."""
    target = ProblemTarget(pool, context, Problem("t", HEADER, f"theorem t {statement} := by"))
    async with target.open() as session:
        runner = Runner(session, session.clock() + 600, await session.barred())
        (base,) = (await runner.run(session.root, (await runner.moves(session.root)).clear)).states
        cases = CaseSearch(builtin_search(ProveSettings(), print), Pass(), Usage())
        search = LemmaSearch(
            Workbench(runner, base, set()), turned_off(["case-search", *without]), cases
        )
        goal = await search.bench.goal(session.root)
        await search.work(goal)
        if goal.proof is None:
            return None
        lemmas = with_needs(goal.needs)
        steps = [lemma.proved_by(lemma.proof) for lemma in lemmas]
        verdict = await target.audit(session, Proof("\n".join([*steps, goal.proof])))
    target.close()
    assert verdict.valid, verdict.detail
    return lemmas


COUNT_FLIP = "{α : Type} (c : Chain α) : c.flip.count = c.count"
COUNT_ONTO = "{α : Type} (c : Chain α) : c.countOnto 0 = c.count"


@pytest.mark.parametrize(
    ("statement", "mechanism"),
    [
        (COUNT_FLIP, "generalise"),
        (COUNT_FLIP, "stuck-lemmas"),
        (COUNT_ONTO, "accumulators"),
        ("(n : Nat) : lucasLoop n 2 1 = lucas n", "invariants"),
    ],
)
async def test_each_mechanism_finds_a_lemma_by_itself(pool, context, statement, mechanism):
    others = {"generalise", "stuck-lemmas", "accumulators", "invariants"} - {mechanism}
    lemmas = await discovered(pool, context, statement, *others)
    assert {lemma.conjecture.source for lemma in lemmas} == {mechanism}


async def test_with_no_mechanism_the_same_theorem_is_not_proved(pool, context):
    every = ("generalise", "stuck-lemmas", "accumulators", "invariants")
    assert await discovered(pool, context, COUNT_FLIP, *every) is None


async def test_a_lemma_gets_lemmas_of_its_own(pool, context):
    statement = "(t u v : Tally) : t.plus (u.plus v) = (v.plus u).plus t"
    lemmas = await discovered(pool, context, statement)
    assert any(lemma.needs for lemma in lemmas)


async def test_a_lemma_is_named_after_its_functions(pool, context):
    (lemma,) = await discovered(pool, context, COUNT_FLIP, "generalise")
    assert (
        lemma.statement == "have count_join (c d : Chain α) : (c.join d).count = c.count + d.count"
    )


async def test_two_statements_that_need_each_other_are_proved_together(pool, context):
    statement = "{α : Type} (c : Chain α) : c.unzip.2.count ≤ c.unzip.1.count"
    lemmas = await discovered(pool, context, statement)
    assert any(lemma.joins and "∧" in lemma.statement for lemma in lemmas)
