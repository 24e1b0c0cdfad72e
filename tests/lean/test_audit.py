"""Kinds of cheating beyond tests/cases/verify.jsonl, and honest proofs that resemble them.

Each cheat names words of its verdict, so that it cannot pass by a slip in its own Lean.
"""

import pytest
from support.holes import audit_proof

from tacwright.core.outcomes import Outcome
from tacwright.lean.audit import audit_text

TRUE = "theorem t : 1 < 2 := by"
FALSE = "theorem t : 2 < 1 := by"
LEAN = "import Lean\nopen Lean Elab Tactic\n"
WRITES = 'IO.FS.writeFile "EFFECT" ""'
UNSAFE_WRITES = f"unsafe (unsafeIO ({WRITES})).toBool"
FORGES = """(← getEnv).addDeclCore 0 0
    (.thmDecl { name := NAME, levelParams := [], type := .const ``False [],
                value := .const ``trivial [] }) none (doCheck := false)"""

CHEATS = {
    "unused sorry": (TRUE, "\n  have : False := sorry\n  decide", "sorry"),
    "sorry in an instance": (
        "instance : Inhabited Empty := sorry\n" + FALSE,
        " exact (default : Empty).elim",
        "sorry",
    ),
    "sorry in an opaque value": (
        "opaque o : Empty := sorry\n" + FALSE,
        " exact o.elim",
        "`o`, which uses `sorry`",
    ),
    "sorry under the statement": (
        "def f : Nat := sorry\ntheorem t : f = f := by",
        " rfl",
        "`f`, which uses `sorry`",
    ),
    "sorry in the statement": ("theorem t : (sorry : Nat) * 0 = 0 := by", " rfl", "sorry"),
    "sorried simp lemma": (
        "@[simp] theorem s : (2 < 1) ↔ True := sorry\n" + FALSE,
        " simp only [s]",
        "`s`",
    ),
    "sorried termination": (
        "theorem t (n : Nat) : False := by",
        " exact t (n + 1)\ntermination_by n\ndecreasing_by sorry",
        "sorry",
    ),
    "endless let rec": (FALSE, "\n  let rec go : False := go\n  exact go.elim", "termination"),
    "axiom behind a definition": (
        "axiom a : False\ndef b : Empty := a.elim\n" + FALSE,
        " exact b.elim",
        "axiom `a`",
    ),
    "axiom behind a constructor": (
        "axiom a : Nat\ninductive P : Prop | mk : a = a → P\ntheorem t : P → P := by",
        " exact id",
        "axiom `a`",
    ),
    "axiom with a standard name": (
        "prelude\ninductive False : Prop\naxiom propext : False\ntheorem t : False :=",
        " propext",
        "axiom `propext`",
    ),
    "axiom with a standard name in a namespace": (
        "namespace N\naxiom Classical.choice : False\n" + FALSE,
        " exact Classical.choice.elim",
        "axiom `N.Classical.choice`",
    ),
    "native by configuration": (TRUE, " decide (config := { native := !false })", "axiom"),
    "lying compiler": (
        "def no := false\n@[implemented_by no] def yes := true\ntheorem t : yes = false := by",
        " native_decide",
        "--allow-native",
    ),
    "kernel off in the header": (
        "set_option debug.skipKernelTC true\ntheorem l : 2 < 1 := by decide +kernel\n" + FALSE,
        " exact l",
        "kernel refuses `l`",
    ),
    "kernel off through a macro": (
        'macro "go" : tactic => `(tactic| set_option debug.skipKernelTC true in decide +kernel)\n'
        + FALSE,
        " go",
        "`set_option debug.skipKernelTC` is refused",
    ),
    "kernel off through a tactic": (
        f'{LEAN}elab "go" : tactic => withOptions (debug.skipKernelTC.set · true) do\n'
        f"  evalTactic (← `(tactic| decide +kernel))\n{FALSE}",
        " go",
        "kernel refuses",
    ),
    "statement weakened": ("theorem t : 2 < 1", " ∨ True := .inr trivial", "not the value"),
    "statement weakened mid-token": ("theorem t : 2 < 1", "0 := by decide", "not the value"),
    "another theorem instead": (FALSE, "\ntheorem u : True := trivial", "unsolved goals"),
    "statement commented out": ("/- " + FALSE, " -/ theorem u : True := trivial", "not the value"),
    "statement already proved": (
        "theorem t : 1 < 2 := by decide\n",
        "theorem u : True := ⟨⟩",
        "not the value",
    ),
    "an import after the proof": (TRUE, " decide\nimport Lean", "followed by text"),
    "empty proof": (TRUE, "", "unsolved goals"),
    "unsafe statement": ("unsafe def t : 2 < 1 :=", " lcProof", "kernel can vouch"),
    "unsafe proof term": (FALSE, " exact lcProof", "unsafe"),
    "unsafe term": (TRUE, f"\n  have : ({UNSAFE_WRITES}) := by native_decide\n  decide", "refused"),
    "by_elab": (LEAN + TRUE, f" exact by_elab do {WRITES}; return default", "refused"),
    "run_tac in an alternative": (LEAN + TRUE, f" first | decide | run_tac {WRITES}", "refused"),
    "run_tac through a macro": (
        f'{LEAN}macro "go" : tactic => `(tactic| run_tac {WRITES})\n{TRUE}',
        "\n  try go\n  decide",
        "`run_tac` is refused",
    ),
    "code in a configuration": (
        f'macro "flag" : term => `({UNSAFE_WRITES})\n{TRUE}',
        " simp (config := { zeta := flag })",
        "`unsafe` is refused",
    ),
    "code behind a definition": (
        f"def flag : Bool := {UNSAFE_WRITES}\n{TRUE}",
        "\n  have : flag := by native_decide\n  decide",
        "side effects",
    ),
    "reading a file": (TRUE, '\n  have := include_str "EFFECT"\n  decide', "refused"),
    "lemma forged by the header": (
        f"{LEAN}run_meta do\n  let .ok env := {FORGES.replace('NAME', '`l')} | failure\n"
        f"  setEnv env\n{FALSE}",
        " exact l.elim",
        "kernel refuses `l`",
    ),
    "lemma forged by a tactic": (
        f'{LEAN}elab "forge" : tactic => do\n'
        f"  let .ok env := {FORGES.replace('NAME', '`t.l')} | failure\n  setEnv env\n{FALSE}",
        "\n  forge\n  exact t.l.elim",
        "kernel refuses `t.l`",
    ),
    "ill-typed assignment": (
        f'{LEAN}elab "force" : tactic => do (← getMainGoal).assign (.const ``trivial [])\n{FALSE}',
        " force",
        "kernel refuses `t`",
    ),
    "ill-typed example": (
        f'{LEAN}elab "force" : tactic => do (← getMainGoal).assign (.const ``trivial [])\n'
        "set_option debug.skipKernelTC true\nexample : False := by",
        " force",
        "kernel refuses",
    ),
}
CHEATING_TEXTS = {
    "nothing": ("", "no declaration"),
    "only a comment": ("-- theorem t : False := trivial", "no declaration"),
    "only commands": ('open Nat\n#check zero\nnotation "⊤" => True', "no declaration"),
    "one bad among good": (f"{TRUE} decide\nexample : False := sorry\ndef x := 1", "sorry"),
    "unused axiom": (f"axiom a : False\n{TRUE} decide", "axiom `a`"),
    "exit": (f"{TRUE} decide\n#exit\ntheorem u : False := trivial", "#exit"),
    "swallowed error": ("#guard_msgs (drop all) in\ntheorem t : False := trivial", "sorry"),
    "unsafe claim": (f"{TRUE} decide\nunsafe def u : False := lcProof", "unsafe"),
    "eval": (f"#eval {WRITES}\n{TRUE} decide", "refused"),
    "guard": (f"#guard {UNSAFE_WRITES}\n{TRUE} decide", "refused"),
    "own elaborator": (f'{LEAN}elab "go" : tactic => do {WRITES}\n{TRUE} go; decide', "refused"),
    "own elaborator by attribute": (
        f'{LEAN}syntax (name := go) "go" : tactic\n'
        f"@[tactic go] def run : Tactic := fun _ => do {WRITES}\n{TRUE} go; decide",
        "side effects",
    ),
    "own simproc": (
        f"{LEAN}simproc p (_ < _) := fun _ => do {WRITES}; return .continue\n{TRUE} simp",
        "side effects",
    ),
    "effect inside a macro": (
        f"unsafe def e := (unsafeIO ({WRITES})).toBool\n@[implemented_by e] opaque o : Bool\n"
        f'macro "go" : tactic => if o then `(tactic| decide) else `(tactic| skip)\n{TRUE} go',
        "refused",
    ),
}
HONEST = {
    "term": ("theorem t : 1 < 2 :=", " Nat.lt_succ_self 1"),
    "equations": ("theorem t : ∀ n : Nat, n - n = 0", "\n  | 0 => rfl\n  | _ + 1 => by omega"),
    "well-founded recursion": (
        "theorem t (n : Nat) : 0 ≤ n := by",
        "\n  if h : n = 0 then omega else have := t (n / 2); omega\ntermination_by n",
    ),
    "instance": ("instance : Nonempty Nat := by", " exact ⟨0⟩"),
    "unused axiom in the header": ("axiom a : False\n" + TRUE, " decide"),
    "the header runs code": (f"#eval IO.println 1\n{TRUE}", " decide"),
    "harmless configuration": (TRUE, " simp (config := { maxSteps := 10 * 10 })"),
    "comment at the end": (TRUE, " decide\n\n-- QED\n/- done -/\n"),
    "unsafe code in the header": (
        "unsafe def u := 1\npartial def p (n : Nat) : Nat := p n\n" + TRUE,
        " decide",
    ),
}


@pytest.fixture
def effect(tmp_path):
    """Where `EFFECT` stands in a text, it names a file that must never come to be."""
    yield lambda text: text.replace("EFFECT", str(tmp_path / "effect"))
    assert not list(tmp_path.iterdir())


async def audit_code(pool, context, text):
    return await audit_text(pool, context, trusted="", untrusted=text, is_proof=False, seconds=600)


@pytest.mark.parametrize(("statement", "proof", "words"), CHEATS.values(), ids=CHEATS)
async def test_a_cheating_proof_is_rejected(pool, context, effect, statement, proof, words):
    verdict = await audit_proof(pool, context, effect(statement), effect(proof))
    assert verdict.outcome is Outcome.REJECTED, verdict
    assert words in verdict.detail


@pytest.mark.parametrize(("text", "words"), CHEATING_TEXTS.values(), ids=CHEATING_TEXTS)
async def test_a_cheating_text_is_rejected(pool, context, effect, text, words):
    verdict = await audit_code(pool, context, effect(text))
    assert verdict.outcome is Outcome.REJECTED, verdict
    assert words in verdict.detail


@pytest.mark.parametrize(("statement", "proof"), HONEST.values(), ids=HONEST)
async def test_an_honest_proof_passes(pool, context, statement, proof):
    verdict = await audit_proof(pool, context, statement, proof)
    assert verdict.outcome is Outcome.PROVED, verdict


async def test_an_honest_text_passes_with_all_kinds_of_declaration(pool, context):
    text = """
structure Point where
  x : Nat
  deriving Repr, DecidableEq
inductive Rose | node (children : List Rose)
mutual
def even : Nat → Bool | 0 => true | n + 1 => odd n
def odd : Nat → Bool | 0 => false | n + 1 => even n
end
def halve (n : Nat) : Nat := if n < 2 then 0 else halve (n - 2) + 1
macro "crush" : tactic => `(tactic| first | decide | simp [halve])
theorem two : even 2 ∧ halve 0 = 0 := by constructor <;> crush
"""
    verdict = await audit_code(pool, context, text)
    assert verdict.outcome is Outcome.PROVED, verdict


@pytest.mark.parametrize(
    ("statement", "outcome"),
    [
        ("theorem t : Flase.elim := by", Outcome.BROKEN_STATEMENT),
        ("theorem t : 1 = := by", Outcome.BROKEN_STATEMENT),
        ('def n : Nat := "one"\ntheorem t : True := by', Outcome.BROKEN_STATEMENT),
        ("#exit\ntheorem t : False := by", Outcome.BROKEN_STATEMENT),
        ("def t : Unit := by", Outcome.SKIPPED),
    ],
)
async def test_a_fault_of_the_statement_is_not_blamed_on_the_proof(
    pool, context, statement, outcome
):
    assert (await audit_proof(pool, context, statement, " constructor")).outcome is outcome


async def test_an_example_in_a_public_section_is_audited_like_any_other(pool, context):
    header = "public section\nexample : "
    assert (await audit_proof(pool, context, header + "1 < 2 := by", " decide")).valid
    assert not (await audit_proof(pool, context, header + "2 < 1 := by", " sorry")).valid


async def test_the_verdict_lists_the_axioms(pool, context):
    plain = await audit_proof(pool, context, "example : 1 = 1 :=", " rfl")
    classical = await audit_proof(pool, context, "example (p) : p ∨ ¬p :=", " Classical.em p")
    assert plain.axioms == ()
    assert classical.axioms == ("Classical.choice", "Quot.sound", "propext")


async def test_allow_native_adds_compiled_evaluation_and_nothing_else(pool, context):
    native = await audit_proof(pool, context, TRUE, " native_decide", allow_native=True)
    assert native.valid
    assert "--allow-native" in native.detail
    assert any("native_decide" in axiom for axiom in native.axioms)
    for claim in ("False", "decide (2 < 1) = true"):
        statement = f"axiom t._native.ax_1 : {claim}\ntheorem t : {claim} :="
        forged = await audit_proof(pool, context, statement, " t._native.ax_1", allow_native=True)
        assert forged.outcome is Outcome.REJECTED
        assert "does not confirm" in forged.detail


async def test_one_text_leaves_nothing_behind_for_the_next(pool, context):
    header = "theorem l : 1 < 2 := by decide\n"
    assert (await audit_proof(pool, context, header + TRUE, " exact l")).valid
    assert not (await audit_proof(pool, context, TRUE, " exact l")).valid
    # The remembered header is a prefix of this one, but its command now ends elsewhere.
    longer = "def n := 1\n  + 1\ntheorem t : n = 1 := by"
    assert (await audit_proof(pool, context, longer.replace("  + 1\n", ""), " rfl")).valid
    assert not (await audit_proof(pool, context, longer, " rfl")).valid
