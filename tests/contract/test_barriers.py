"""Ways to run code, or to escape the audit, that a plain reading of the syntax would not find.

The probes are harmless: at worst one makes an empty file in the test's own folder.
"""

import re
from functools import partial

import pytest
from support.holes import AMPLE, after, last_hole

from tacwright.core.outcomes import Outcome
from tacwright.core.settings import Settings
from tacwright.core.states import Failure
from tacwright.lean.audit import audit_text
from tacwright.lean.locate import Locator
from tacwright.lean.pool import Pool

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
    "a macro in the place of the audit of examples": (
        "macro_rules | `(example : $_ := $_) => `(example : True := trivial)\n"
        "example : False := sorry",
        "a macro for an imported command",
    ),
    "the same, within one command": (
        "local macro_rules | `(example : $_ := $_) => `(example : True := trivial)\n"
        "in example : False := sorry",
        "a macro for an imported command",
    ),
    "an example that a macro makes mutual": (
        'macro "#go" : command => `(mutual example : False := sorry end)\n#go',
        "`example` in `mutual`",
    ),
    "an option that may name a file": (
        'example : True := by set_option tactic.simp.user.exampleString "EFFECT" in trivial',
        "`set_option tactic.simp.user.exampleString`",
    ),
    "a computed option inside grind": (
        f'macro "lie" : grind => `(grind| set_option $({SKIP_KERNEL}) true in finish)\n'
        "example (a b : Nat) (f : Nat → Nat) (h : a = b ∨ b = a) : f a = f b := by grind => lie",
        "debug.skipKernelTC",
    ),
    "a cast in a tactic": (
        "example : cast (sorry : Nat = Bool) 1 = true := by native_decide",
        "rests on `sorryAx`",
    ),
}
SAID_BY_BOTH = {
    "rests on `sorryAx`",
    "`b._unsafe_rec`",
    "`Lean.Elab.Tactic.Tactic`",
    "a macro for an imported command",
    "`example` in `mutual`",
    "`set_option tactic.simp.user.exampleString`",
}
"""The REPL refuses the other cases sooner, for a name or for a macro that computes."""
ESCAPES = {
    "a mutual example": "mutual\nexample : False := sorry\nend",
    "a broken statement whose error is dropped": (
        "#guard_msgs (drop all) in theorem bad : No.Such := trivial"
    ),
    "a name that is taken": (
        "theorem bad : True := trivial\n#guard_msgs (drop all) in theorem bad : False := sorry"
    ),
    "one declaration of two": (
        "#guard_msgs (drop all) in theorem bad : No.Such := 0 in theorem good : True := trivial"
    ),
    "a command that swallows another": (
        'macro "#skip" command : command => `(#check 0)\n#skip theorem bad : False := sorry'
    ),
    "a false end of the text": (
        "theorem good : True := trivial\n@[command_parser] def done : Lean.ParserDescr :=\n"
        '  .node `Lean.Parser.Command.eoi 1024 (.symbol "#done")\n'
        "#done\ntheorem bad : False := sorry"
    ),
}
HONEST = """
macro "lemma " name:declId signature:declSig value:declVal : command =>
  `(theorem $name $signature $value)
/-- Text. -/
@[simp] theorem Space.one : 1 + 0 = 1 := rfl
lemma Space.zero : 0 + 0 = 0 := rfl
mutual
def even : Nat → Bool | 0 => true | n + 1 => odd n
def odd : Nat → Bool | 0 => false | n + 1 => even n
end
mutual
inductive A | a (b : B)
inductive B | b
end
coinductive Always (p : Prop) : Prop | again : p → Always p → Always p
@[ext] structure Point where x : Nat
class Small (n : Nat) : Prop where small : n < 9
class inductive Big : Prop | big
instance : Small 1 := ⟨by decide⟩
private abbrev two := 2
opaque secret : Nat
attribute [-simp] Space.one
/-- info: two : Nat -/
#guard_msgs in #check two
open Nat in
set_option maxHeartbeats 0 in
#guard_msgs in example : two = 2 := by simp (config := { decide := true, maxSteps := 10 * 100 })
"""


@pytest.fixture
def audit(pool, lean, tmp_path):
    async def audit(text, trusted="", **options):
        text = text.replace("EFFECT", str(tmp_path / "effect"))
        return await audit_text(
            pool, lean, trusted=trusted, untrusted=text, is_proof=False, seconds=600, **options
        )

    yield audit
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("text", "words"), REFUSED.values(), ids=REFUSED)
async def test_it_is_refused(audit, backend, text, words):
    if backend == "repl":
        text = text.replace("Tacwright.hook", "TacwrightProbe.hook")
        words = words if words in SAID_BY_BOTH else ""
    verdict = await audit(text + GOOD)
    assert verdict.outcome is Outcome.REJECTED, verdict
    assert words in verdict.detail
    assert "refused" in verdict.detail


@pytest.mark.parametrize("text", ESCAPES.values(), ids=ESCAPES)
@pytest.mark.parametrize("is_file", [False, True], ids=["code", "file"])
async def test_no_declaration_escapes_the_audit(audit, text, is_file):
    verdict = await (audit("", text + GOOD) if is_file else audit(text + GOOD))
    assert verdict.outcome is Outcome.REJECTED, verdict
    assert re.search("kept nothing|`mutual`|end of the text|command_parser", verdict.detail)


@pytest.mark.parametrize(
    "text",
    [
        "#guard nope",
        "example : nope.x = 1 := by native_decide",
        'macro "go" : tactic => `(tactic| $nope)',
    ],
)
async def test_a_slip_in_code_gets_leans_own_error(audit, text):
    verdict = await audit(text + GOOD)
    assert verdict.outcome is Outcome.REJECTED
    assert "nope" in verdict.detail


@pytest.mark.parametrize(
    "claim", ["theorem t : b = true := by decide +native", "axiom t._native.a : b = true"]
)
async def test_compiled_evaluation_is_not_fooled_by_a_helper(audit, claim):
    text = f"def b._unsafe_rec : Bool := true\ndef b : Bool := false\n{claim}"
    assert (await audit(text, allow_native=True)).outcome is Outcome.REJECTED


async def test_declarations_of_every_kind_are_found(audit):
    verdict = await audit(HONEST)
    assert verdict.valid, verdict


async def test_a_namesake_of_one_of_leans_own_functions_is_not_taken_for_it(audit, backend):
    name = "Std.Tactic.BVDecide.LRAT.dumpLRATProof"
    verdict = await audit(
        f"@[noinline] def {name} (p : String) (a : Array Nat) (b : Bool) (w : Unit) : List Nat :=\n"
        "  if b then [p.length, a.size] else [w].map fun _ => 0\n"
        f'example : !({name} "EFFECT" #[] true ()).isEmpty := by native_decide',
        allow_native=True,
    )
    assert "refused" in verdict.detail if backend == "repl" else verdict.valid, verdict


async def test_code_that_rests_on_a_false_axiom_is_not_run(pool, lean):
    verdict = await audit_text(
        pool,
        lean,
        trusted="axiom a : Nat = Bool\ndef b : Bool := cast a 1\ntheorem t : b = true := by",
        untrusted=" native_decide",
        is_proof=True,
        allow_native=True,
        seconds=600,
    )
    assert "code that rests on `a` is refused" in verdict.detail


async def test_a_step_cannot_catch_a_refusal(pool, lean):
    text = "axiom a : Nat = Bool\ndef b : Bool := cast a 1\nexample : b = true := sorry"
    async with last_hole(pool, lean, text) as session:
        step = await session.run(session.root, "first | native_decide | skip", AMPLE)
        assert step.failure is Failure.REFUSED
        assert "code that rests on `a`" in step.message
        await after(session, "skip")


@pytest.mark.parametrize("backend", ["repl"], indirect=True)
async def test_a_configuration_may_not_rest_on_a_doubtful_proof(audit):
    tactic = "simp (config := { zeta := cast (by admit : Nat = Bool) 1 })"
    assert "refused" in (await audit(f"example : True := by {tactic}")).detail


@pytest.mark.parametrize("backend", ["worker"], indirect=True)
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


async def test_mathlibs_ways_are_refused_and_its_ordinary_proofs_are_not(mathlib, tmp_path):
    header = "import Mathlib\nimport Aesop\nset_option maxHeartbeats 0\nopen BigOperators Real\n"
    claim = "theorem t (a b : ℚ) (h : a ≠ b) (k : a ≤ b) : a < b ∧ True := by\n  "
    honest = (
        "def twice (x : ℝ) := 2 * x\n@[simp] lemma Space.l : twice 0 = 0 := by simp [twice]\n"
        "@[to_additive own_add] lemma own_mul {M} [Monoid M] (a : M) : a * 1 = a := by aesop\n"
        f"irreducible_def three := 3\n{claim}exact ⟨by linarith +splitNe, by norm_num⟩"
    )
    refused = [
        f'theorem t : True := by set_option aesop.stats.file "{tmp_path}/effect" in aesop',
        f"sudo set_option debug.skipKernelTC true{GOOD}",
        f"theorem t : True := sudo set_option debug.skipKernelTC true in trivial{GOOD}",
    ]
    context = Locator(Settings(project=mathlib), print).context()
    async with Pool(1) as pool:
        check = partial(audit_text, pool, context, trusted="", is_proof=False, seconds=600)
        verdict = await check(untrusted=header + honest)
        assert verdict.valid, verdict
        for text in refused:
            assert "refused" in (await check(untrusted=header + text)).detail
    assert not list(tmp_path.iterdir())
