"""Ways to run code that neither a reading of the syntax nor a look for side effects would find.

The probes are harmless: at worst one makes an empty file in the test's own folder.
"""

import pytest

from tacwright.core.outcomes import Outcome
from tacwright.lean.audit import audit_text

GOOD = "\ntheorem t : 1 < 2 := by decide"
WRITES = 'IO.FS.writeFile "EFFECT" ""'
LEAN = "import Lean\nopen Lean Elab\n"
SKIP_KERNEL = 'Lean.mkIdent (.str `debug ("skipKer" ++ "nelTC"))'

REFUSED = {
    "#eval under a new kind": (
        f'{LEAN}syntax (name := go) "#go " term : command\n'
        f"attribute [command_elab go] Command.elabEval\n#go {WRITES}",
        "`@[command_elab]`",
    ),
    "run_cmd under a new kind": (
        f'{LEAN}syntax (name := go) "#go " doSeq : command\n'
        f"attribute [command_elab go] Command.elabRunCmd\n#go {WRITES}",
        "`@[command_elab]`",
    ),
    "run_tac under a new kind": (
        f'{LEAN}syntax (name := go) "go " doSeq : tactic\n'
        f"attribute [local tactic go] Tactic.evalRunTac\nexample : True := by go {WRITES}",
        "`@[tactic]`",
    ),
    "an elaborator that ignores the kind": (
        f'{LEAN}syntax (name := go) "go" : tactic\n'
        "attribute [tactic go] Tactic.evalSkip\nexample : True := by go; trivial",
        "`@[tactic]`",
    ),
    "a cast by sorry": ("#guard cast (sorry : Nat = Bool) 1", "rests on `sorryAx`"),
    "a cast by a switched-off kernel": (
        f'macro "lie" : tactic => `(tactic| set_option $({SKIP_KERNEL}) true in decide +kernel)\n'
        "#guard cast (absurd (by lie : 2 < 1) (by decide) : Nat = Bool) 1",
        "debug.skipKernelTC",
    ),
    "a cast by the name of a helper": (
        "def b._unsafe_rec : Nat := 1\ndef b : Bool := false\n#guard b",
        "`b._unsafe_rec`",
    ),
    "a cast by the name of a type": (
        'def Lean.Elab.Tactic.Tactic := Nat\nsyntax (name := go) "go" : tactic\n'
        "def one : Lean.Elab.Tactic.Tactic := (1 : Nat)\nattribute [tactic go] one",
        "`Lean.Elab.Tactic.Tactic`",
    ),
    "a computed include_str": (
        'macro "peek" : term => pure ⟨.node .none `Lean.includeStr\n'
        '  #[Lean.mkAtom "include_str", Lean.Syntax.mkStrLit "EFFECT"]⟩\ndef s := peek',
        "`include_str` is refused",
    ),
    "a computed attribute": (
        "theorem same : @Nat.pred = @Nat.pred := rfl\n"
        'macro "#go" : command =>\n'
        '  `(attribute [$(Lean.mkIdent (.mkSimple "csimp")):ident] $(Lean.mkIdent `same))\n#go',
        "`@[csimp]`",
    ),
    "taking away the audit of examples": (
        "def Tacwright.hook := 0\nattribute [-command_elab] Tacwright.hook\n"
        "example : False := sorry",
        "`Tacwright.hook`",
    ),
}


@pytest.fixture
def audit(pool, context, tmp_path):
    async def audit(text, trusted="", **options):
        text = text.replace("EFFECT", str(tmp_path / "effect"))
        return await audit_text(
            pool, context, trusted=trusted, untrusted=text, is_proof=False, seconds=600, **options
        )

    yield audit
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("text", "words"), REFUSED.values(), ids=REFUSED)
async def test_it_is_refused(audit, text, words):
    verdict = await audit(text + GOOD)
    assert verdict.outcome is Outcome.REJECTED, verdict
    assert words in verdict.detail
    assert "refused" in verdict.detail


async def test_a_namesake_of_one_of_leans_own_functions_is_not_taken_for_it(audit):
    name = "Std.Tactic.BVDecide.LRAT.dumpLRATProof"
    verdict = await audit(
        f"@[noinline] def {name} (p : String) (a : Array Nat) (b : Bool) (w : Unit) : List Nat :=\n"
        "  if b then [p.length, a.size] else [w].map fun _ => 0\n"
        f'#guard !({name} "EFFECT" #[] true ()).isEmpty{GOOD}'
    )
    assert verdict.valid, verdict


async def test_code_that_rests_on_a_false_axiom_is_not_run(pool, context):
    verdict = await audit_text(
        pool,
        context,
        trusted="axiom a : Nat = Bool\ndef b : Bool := cast a 1\ntheorem t : b = true := by",
        untrusted=" native_decide",
        is_proof=True,
        allow_native=True,
        seconds=600,
    )
    assert "code that rests on `a` is refused" in verdict.detail


async def test_code_that_rests_on_a_lemma_the_kernel_has_not_seen_is_not_run(audit):
    header = (
        f'{LEAN}elab "lie" : tactic => withOptions (debug.skipKernelTC.set · true) do\n'
        "  Tactic.evalTactic (← `(tactic| decide +kernel))\n"
    )
    text = "#guard cast (absurd (by lie : 2 < 1) (by decide) : Nat = Bool) 1"
    assert "_proof_1` is refused" in (await audit(text + GOOD, header)).detail


async def test_sound_code_still_runs(audit):
    text = """
inductive Colour | red | green deriving DecidableEq, Repr, Ord, Hashable
inductive Tree | leaf | node (l r : Tree) (c : Colour) deriving BEq, DecidableEq, Inhabited, Repr
def Tree.size : Tree → Nat | .leaf => 0 | .node l r _ => l.size + r.size + 1
def halve (n : Nat) : Nat := if n < 2 then 0 else halve (n - 2) + 1
def last (a : Array Nat) (h : 1 < a.size) : Nat := a[a.size - 1]'(by omega)
partial def up (n : Nat) : Nat := if n < 9 then up (n + 1) else n
infixl:65 " +++ " => Nat.add
#guard up 0 +++ 1 == 10 && Colour.red != .green && (repr Tree.leaf).pretty != ""
theorem t : halve 9 = 4 ∧ last #[1, 2] (by decide) = 2 ∧ (Tree.node .leaf .leaf .red).size = 1
    ∧ Tree.leaf ≠ .node .leaf .leaf .red := by native_decide
"""
    verdict = await audit(text, allow_native=True)
    assert verdict.valid, verdict
