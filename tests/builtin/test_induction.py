"""Each way to induct, invert or split proves a goal that needs it, in real Lean."""

import pytest
from support.search import rules_of, searched

LANGUAGE = """\
inductive Cmd where
  | skip | incr | seq (a b : Cmd) | loop (body : Cmd)
inductive Runs : Cmd → Nat → Nat → Prop where
  | skip : Runs .skip s s
  | incr : Runs .incr s (s + 1)
  | seq : Runs a s m → Runs b m t → Runs (.seq a b) s t
  | stop : 9 < s → Runs (.loop c) s s
  | turn : s ≤ 9 → Runs c s m → Runs (.loop c) m t → Runs (.loop c) s t
inductive Path (edge : Nat → Nat → Prop) : Nat → Nat → Prop where
  | here : Path edge a a
  | step : edge a b → Path edge b c → Path edge a c
"""
DATA = """\
inductive Rose where
  | node (label : Nat) (children : List Rose)
mutual
def Rose.size : Rose → Nat
  | .node _ ts => sizes ts + 1
def sizes : List Rose → Nat
  | [] => 0
  | t :: ts => t.size + sizes ts
end
mutual
def Rose.bump : Rose → Rose
  | .node n ts => .node (n + 1) (bumps ts)
def bumps : List Rose → List Rose
  | [] => []
  | t :: ts => t.bump :: bumps ts
end
mutual
def isEven : Nat → Bool
  | 0 => true
  | n + 1 => isOdd n
def isOdd : Nat → Bool
  | 0 => false
  | n + 1 => isEven n
end
def onto : List Nat → List Nat → List Nat
  | [], acc => acc
  | x :: xs, acc => onto xs (x :: acc)
opaque lookup : Nat → Option Nat
def orZero : Option Nat → Nat
  | some n => n
  | none => 0
"""
LOOPS = """\
def total (xs : Array Nat) : Nat := Id.run do
  let mut sum := 0
  for x in xs do
    sum := sum + x
  return sum
def largest (xs : List Nat) : Nat := Id.run do
  let mut best := 0
  for x in xs do
    if best < x then best := x
  return best
def hasZero (xs : List Nat) : Bool := Id.run do
  for x in xs do
    if x = 0 then return true
  return false
def double (n : Nat) : Nat := Id.run do
  let mut r := 0
  for _ in [0:n] do
    r := r + 2
  return r
"""
RULE_INDUCTION = {"rule-induction", "rule-induction-grind", "rule-induction-simp"}
INVERSION = {"inversion", "inversion-grind"}


@pytest.fixture
def prove(pool, context):
    async def rules_and_text(header, statement, without=()):
        attempt = await searched(pool, context, header, statement, without=["lemmas", *without])
        return rules_of(attempt), attempt.proof.tactic

    return rules_and_text


async def test_a_second_derivation_is_made_general_and_inverted(prove):
    rules, first = await prove(LANGUAGE, "{c s t u} (h : Runs c s t) (k : Runs c s u) : t = u")
    assert rules & RULE_INDUCTION
    assert "generalizing" in first


async def test_a_fixed_index_becomes_a_variable(prove):
    rules, first = await prove(LANGUAGE, "{c s t} (h : Runs (.loop c) s t) : 9 < t")
    assert rules & RULE_INDUCTION
    assert first.startswith("generalize ")


async def test_a_fact_about_an_index_comes_along(prove):
    statement = "{r a b c} (h : Path r a b) (k : Path r b c) : Path r a c"
    assert (await prove(LANGUAGE, statement))[0] & RULE_INDUCTION


async def test_inversion(prove):
    statement = "{s t} (h : Runs (.seq .incr .incr) s t) : t = s + 2"
    without = ["grind-rules", *RULE_INDUCTION]
    assert (await prove(LANGUAGE, statement, without))[0] & INVERSION


@pytest.mark.parametrize(
    ("without", "expected"),
    [([], {"derive"}), (["derive"], {"apply-constructor", "guess-premise"})],
)
async def test_constructors_are_applied(prove, without, expected):
    statement = "(s : Nat) : Runs (.seq .incr (.seq .skip .incr)) s (s + 1 + 1)"
    without = ["grind-rules", "constructor", *without]
    assert (await prove(LANGUAGE, statement, without))[0] & expected


async def test_a_term_that_blocks_a_match_is_split_with_its_equation(prove):
    statement = "(k : Nat) (h : ∀ n, lookup k = some n → n < 5) : orZero (lookup k) < 5"
    without = ["grind", "grind-unfolded", "unfolding", "simplifiers", "fun-cases", "cases-term"]
    rules, first = await prove(DATA, statement, without)
    assert "blocked-match" in rules
    assert first.startswith("cases h₁ : lookup k")


async def test_an_argument_that_the_recursion_changes_is_made_general(prove):
    statement = "(xs acc : List Nat) : (onto xs acc).length = xs.length + acc.length"
    general = ("induction xs generalizing acc <;> ", "fun_induction onto <;> ")
    assert (await prove(DATA, statement))[1].startswith(general)


async def test_a_nested_type_gets_a_claim_for_its_lists(prove):
    rules, first = await prove(DATA, "(t : Rose) : t.bump.size = t.size")
    assert "nested-induction" in rules
    assert "sizes (bumps ts) = sizes ts" in first


async def test_mutual_functions_are_proved_together(prove):
    statement = ": (∀ n, isEven n = true → n % 2 = 0) ∧ ∀ n, isOdd n = true → n % 2 = 1"
    assert "mutual-induction" in (await prove(DATA, statement))[0]


@pytest.mark.parametrize(
    "statement",
    [
        "(xs : Array Nat) : total xs = xs.toList.sum",
        "(xs : List Nat) (x : Nat) (h : x ∈ xs) : x ≤ largest xs",
        "(xs : List Nat) : hasZero xs = true ↔ 0 ∈ xs",
        "(n : Nat) : double n = 2 * n",
    ],
)
async def test_loops(prove, statement):
    assert "loop-to-list" in (await prove(LOOPS, statement))[0]


@pytest.mark.parametrize(
    "statement",
    [
        "(xs : List Nat) (x : Nat) (h : x ∈ xs) : x ≤ largest xs",
        "(xs : List Nat) : hasZero xs = true ↔ 0 ∈ xs",
    ],
)
async def test_a_loop_is_proved_by_its_invariant(prove, statement):
    without = ["last-turn", "first-turn", "induction", "compound"]
    assert "loop-invariant" in (await prove(LOOPS, statement, without))[0]
