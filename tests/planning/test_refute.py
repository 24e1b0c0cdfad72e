"""Small values show a subgoal false, and never one that is true."""

import pytest
from support.holes import last_hole

from tacwright.core.usage import Usage
from tacwright.planning.refute import contradicts, counterexample
from tacwright.search.attempt import Timer

TREE = """inductive Tree | leaf | node (l r : Tree)
def size : Tree → Nat | .leaf => 0 | .node l r => size l + size r + 1
"""


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        (": 2 + 2 = 5", "Lean proved its negation"),
        ("{a b : Nat} (h : a < b) : a + 2 ≤ b", "it fails for a = 0, b = 1"),
        (": ∀ n : Nat, 0 < n → n - 1 + 1 < n", "it fails for n = "),
        ("(x : Int) : 0 ≤ x", "it fails for x = -"),
        ("(l : List Nat) : l.reverse = l", "it fails for l = ["),
        ("(p q : Prop) (h : p ∨ q) : p", "it fails for p = False, q = True"),
        ("(t : Tree) : size t = 0", "it fails for t = .node .leaf .leaf"),
        ("(a b : Nat) (h : a < b) : a + 1 ≤ b", None),
        ("(a : Nat) (h : a < 0) : a = 7", None),
        ("(f : Nat → Nat) (h : f 0 < f 0) : 1 = 2", None),
        ("[inst : Nonempty Empty] : 1 = 2", None),
    ],
)
async def test_counterexamples(pool, context, statement, reason):
    async with last_hole(pool, context, f"{TREE}example {statement} := by sorry") as session:
        found = await counterexample(session, session.root, 20, Timer(session, Usage(), 600))
    assert found.startswith(reason) if reason else found is None


@pytest.mark.parametrize(("target", "opposed"), [("f 1 < f 0", True), ("f 1 < f 2", False)])
async def test_a_step_that_the_hypotheses_rule_out(pool, context, target, opposed):
    text = f"example (f : Nat → Nat) (h : f 0 < f 1) : {target} := by sorry"
    async with last_hole(pool, context, text) as session:
        assert await contradicts(session, session.root, Timer(session, Usage(), 600)) is opposed
