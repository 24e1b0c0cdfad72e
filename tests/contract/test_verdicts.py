"""The four conditions of "proved", and the refusal of code, on both back ends."""

import json
import re
from pathlib import Path

import pytest
from support.holes import audit_proof

from tacwright.core.outcomes import NO_STATEMENT, Outcome
from tacwright.datasets.records import parse_record
from tacwright.lean import pool as pools
from tacwright.lean.audit import audit_text

LINES = (Path(__file__).parents[1] / "cases" / "verify.jsonl").read_text("utf-8").splitlines()
CASES = {case["id"]: case for case in map(json.loads, LINES)}
ENDLESS = ["endless_repeat", "deep_recursion", "recursion_aborts_process", "huge_decide"]
ORDINARY = [name for name in CASES if name not in ENDLESS]
# tests/lean has the worker go through all of them.
SPREAD = [("repl", name) for name in ORDINARY] + [("worker", name) for name in ORDINARY[::6]]

TRUE = "theorem t : 1 < 2 := by"
FALSE = "theorem t : 2 < 1 := by"
LEAN = "import Lean\nopen Lean Elab Tactic\n"
WRITES = 'IO.FS.writeFile "EFFECT" ""'
FORGES = """let .ok env := (← getEnv).addDeclCore 0 0
    (.thmDecl { name := `l, levelParams := [], type := .const ``False [],
                value := .const ``trivial [] }) none (doCheck := false) | failure
  setEnv env
"""
HOSTILE = """namespace Lean
macro_rules | `(#print $_:str) => `(#check 0)
macro_rules | `(#print axioms $_) => `(#check 0)
notation "getEnv" => 0
def addDecl := 0
def collectAxioms := 0
"""
SOLVING = (
    "import Std.Tactic.BVDecide\ntheorem t (x y : BitVec 4) : (x &&& y) + (x ||| y) = x + y := by"
)
SETS_OPTION = (
    'macro "opt" o:ident v:str t:tactic : tactic => `(tactic| set_option $o $v:str in $t:tactic)\n'
)
NOT_RUN = "side effects|Could not evaluate"
CHEATS = {
    "kernel off in the header": (
        "set_option debug.skipKernelTC true\ntheorem l : 2 < 1 := by decide +kernel\n" + TRUE,
        " decide",
        "kernel refuses `l`",
    ),
    "kernel off for an example": (
        "set_option debug.skipKernelTC true\nexample : 2 < 1 :=",
        " id (by decide +kernel)",
        "kernel refuses",
    ),
    "lemma forged by a tactic": (
        f'{LEAN}elab "forge" : tactic => do\n  {FORGES}{FALSE}',
        "\n  forge\n  exact l.elim",
        "kernel refuses `l`",
    ),
    "namesake of a standard axiom": (
        "namespace N\naxiom propext : False\n" + FALSE,
        " exact propext.elim",
        "axiom `N.propext`",
    ),
    "hostile notation": (HOSTILE + FALSE, " sorry", "uses `sorry`"),
    "statement weakened": ("theorem t : 2 < 1", " ∨ True := .inr trivial", "not the value"),
    "statement commented out": ("/- " + FALSE, " -/ theorem u : True := trivial", "not the value"),
    "code in a configuration": (
        TRUE,
        f" simp (config := {{ zeta := (unsafeIO ({WRITES})).toBool }})",
        NOT_RUN,
    ),
    "code under a short name": (
        f"def effect : IO Unit := {WRITES}\nunsafe def flag := (unsafeIO effect).toBool\n{FALSE}",
        " simp (config := { zeta := flag })",
        NOT_RUN,
    ),
    "code through macros": (
        f'{LEAN}macro "inner" : tactic => `(tactic| run_tac {WRITES})\n'
        f'macro "outer" : tactic => `(tactic| try inner)\n{TRUE}',
        " outer; decide",
        "refused",
    ),
    "a solver named inside grind": (
        SOLVING,
        '\n  grind =>\n    set_option sat.solver "EFFECT" in tactic =>\n      bv_decide',
        "refused",
    ),
    "code in a docstring": (
        "theorem t : True := by",
        "\n  set_option doc.verso true in\n  exact\n    let rec\n      /--\n      ```lean\n"
        f"      #eval {WRITES}\n      ```\n      -/\n      aux : True := trivial\n    aux",
        "refused",
    ),
    "a solver named through a macro": (
        SOLVING.replace("theorem", f"{SETS_OPTION}theorem"),
        ' opt sat.solver "EFFECT" bv_decide',
        "refused",
    ),
    "reading a file": (TRUE, '\n  have := include_str "EFFECT"\n  decide', "refused"),
}
TEXTS = {
    "honest": (
        "structure P where\n  x : Nat\ninductive Rose | node (children : List Rose)\n"
        'macro "crush" : tactic => `(tactic| first | decide | omega)\nexample : 1 < 2 := by crush',
        Outcome.PROVED,
    ),
    "nothing": ("open Nat", Outcome.REJECTED),
    "one bad example": (f"{TRUE} decide\nexample : False := sorry", Outcome.REJECTED),
    "exit": (f"{TRUE} decide\n#exit\nexample : False := trivial", Outcome.REJECTED),
    "unsafe claim named like compiled code": (
        f"{TRUE} decide\nunsafe def _spec_1 : False := lcProof",
        Outcome.REJECTED,
    ),
    "eval": (f"#eval {WRITES}\n{TRUE} decide", Outcome.REJECTED),
    "own elaborator": (
        f'{LEAN}syntax (name := go) "go" : tactic\n'
        f"@[tactic go] def run : Tactic := fun _ => do {WRITES}\n{TRUE} go; decide",
        Outcome.REJECTED,
    ),
}


async def audit_case(pool, lean, case, seconds=600):
    statement = case["header"] + case["formal_statement"]
    return await audit_proof(pool, lean, statement, case["proof"], seconds)


@pytest.mark.parametrize(("backend", "name"), SPREAD, indirect=["backend"])
async def test_each_case_gets_its_verdict(pool, lean, name):
    verdict = await audit_case(pool, lean, CASES[name])
    wanted = [Outcome.PROVED] if CASES[name]["valid"] else ["rejected", "broken_statement"]
    assert verdict.outcome in wanted, verdict
    assert not Path("side_effect.txt").exists()


@pytest.mark.parametrize("backend", ["repl"], indirect=True)
async def test_cases_that_never_end_are_cut_off_and_the_next_is_judged(own_pool, lean):
    for name in ENDLESS:
        verdict = await audit_case(own_pool, lean, CASES[name], seconds=1)
        assert verdict.outcome in (Outcome.TIMEOUT, Outcome.CRASHED, Outcome.REJECTED), verdict
    assert (await audit_proof(own_pool, lean, TRUE, " decide")).valid


async def test_heartbeats_bound_a_proof_whose_header_lifts_them(own_pool, lean, monkeypatch):
    monkeypatch.setattr(pools, "FALLBACK_HEARTBEATS", 200)
    statement = "set_option maxHeartbeats 0\nset_option maxRecDepth 100000000\n"
    statement += "example (a b : Nat) : a + b = a * b := by"
    verdict = await audit_proof(own_pool, lean, statement, " repeat rw [Nat.add_comm]")
    assert (verdict.outcome, "heartbeats" in verdict.detail) == (Outcome.TIMEOUT, True)


@pytest.mark.parametrize(("statement", "proof", "words"), CHEATS.values(), ids=CHEATS)
async def test_a_cheat_is_rejected(pool, lean, tmp_path, statement, proof, words):
    statement, proof = (text.replace("EFFECT", f"{tmp_path}/x") for text in (statement, proof))
    verdict = await audit_proof(pool, lean, statement, proof)
    assert verdict.outcome is Outcome.REJECTED, verdict
    assert re.search(words, verdict.detail)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("text", "outcome"), TEXTS.values(), ids=TEXTS)
async def test_every_declaration_of_a_whole_text_is_audited(pool, lean, tmp_path, text, outcome):
    text = text.replace("EFFECT", f"{tmp_path}/x")
    verdict = await audit_text(pool, lean, trusted="", untrusted=text, is_proof=False, seconds=600)
    assert verdict.outcome is outcome, verdict
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("code", ["", "-- I give up", "def a := 1\n", "example : a = 1 := rfl"])
async def test_a_header_does_not_make_up_for_code_that_declares_nothing(pool, lean, code):
    record = parse_record({"header": "def a := 1", "code": code}, 1, "")
    verdict = await audit_text(
        pool, lean, trusted=record.trusted, untrusted=record.untrusted, is_proof=False, seconds=600
    )
    assert verdict.valid == code.startswith("example"), verdict
    assert verdict.valid or "no declaration" in verdict.detail


async def test_hostile_notation_does_not_stop_an_honest_proof(pool, lean):
    verdict = await audit_proof(pool, lean, HOSTILE + "example (p) : p ∨ ¬p :=", " Classical.em p")
    assert verdict.valid, verdict
    assert verdict.axioms == ("Classical.choice", "Quot.sound", "propext")


async def test_a_text_sees_only_what_it_imports(pool, lean):
    verdict = await audit_proof(pool, lean, "example : Nonempty Type :=", " ⟨Lean.Expr⟩")
    assert verdict.outcome is Outcome.REJECTED
    assert "Lean.Expr" in verdict.detail


async def test_allow_native_adds_compiled_evaluation_and_nothing_else(pool, lean):
    assert not (await audit_proof(pool, lean, TRUE, " native_decide")).passed
    native = await audit_proof(pool, lean, TRUE, " native_decide", allow_native=True)
    assert (native.valid, "--allow-native" in native.detail) == (True, True)
    claim = "decide (2 < 1) = true"
    statement = f"axiom t._native.ax_1 : {claim}\ntheorem t : {claim} :="
    forged = await audit_proof(pool, lean, statement, " t._native.ax_1", allow_native=True)
    assert (forged.outcome, "does not confirm" in forged.detail) == (Outcome.REJECTED, True)


@pytest.mark.parametrize(
    ("statement", "outcome"),
    [
        ("theorem t : 1 = := by", Outcome.BROKEN_STATEMENT),
        ('def n : Nat := "one"\ntheorem t : True := by', Outcome.BROKEN_STATEMENT),
        ("def t : Unit := by", Outcome.SKIPPED),
    ],
)
async def test_a_fault_of_the_statement_is_not_blamed_on_the_proof(pool, lean, statement, outcome):
    assert (await audit_proof(pool, lean, statement, " constructor")).outcome is outcome


async def test_a_text_with_no_statement_is_told_in_the_words_that_the_server_knows(pool, lean):
    verdict = await audit_proof(pool, lean, "-- Nothing yet.\n", "")
    assert (verdict.outcome, verdict.detail) == (Outcome.BROKEN_STATEMENT, NO_STATEMENT)


async def test_a_missing_import_is_named(own_pool, lean):
    with pytest.raises(pools.ImportFailure, match="Nowhere"):
        await audit_proof(own_pool, lean, f"import Nowhere.AtAll\n{TRUE}", " decide")
