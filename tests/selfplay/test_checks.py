"""Conjectures and pass rates, on real Lean."""

from dataclasses import replace

import pytest

from tacwright.core.outcomes import Outcome
from tacwright.core.problem import Problem
from tacwright.core.settings import Settings
from tacwright.core.usage import Usage
from tacwright.executors.local import LocalExecutor
from tacwright.executors.runtime import LeanRuntime
from tacwright.extraction.reader import open_extraction
from tacwright.extraction.run import extract
from tacwright.extraction.settings import ExtractSettings
from tacwright.lean.conjectures import examine
from tacwright.lean.locate import Locator
from tacwright.lean.targets import ProblemTarget
from tacwright.models.conjectures import conjecture_format
from tacwright.runs.records import Result
from tacwright.runs.trace import Trace, TracedSample, trace_of
from tacwright.search.attempt import Pass
from tacwright.search.whole_proof import WholeProofProver
from tacwright.selfplay.lean import LeanLanguage
from tacwright.selfplay.proposals import Proposals
from tacwright.selfplay.records import Conjecture, Seed
from tacwright.selfplay.rules import is_library_lemma
from tacwright.selfplay.tally import tally

HEADER = """\
def double (n : Nat) := n + n
private theorem double_def (n : Nat) : double n = n + n := by rw [double]
theorem unfinished : 0 < 1 := sorry
"""
SEED = Problem(
    "s", HEADER, "@[simp] theorem s (a b : Nat) : double a + b = b + double a := by", "s"
)


@pytest.fixture
def lean(pool, context):
    runtime = LeanRuntime(Locator(Settings(), print), context, pool)
    return LeanLanguage(LocalExecutor(runtime, print), conjecture_format("compact"), 300.0)


async def objection(pool, context, statement, seed=SEED):
    [told] = await examine(seed, [statement], 300.0, pool, context)
    return told.objection


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("theorem c (n : Nat) : double n = 2 * n := by", ""),
        ("theorem c {α : Type u} (l : List α) : l ++ [] = l := by", ""),
        ("theorem c (l : List Nat) (h : 1 < l.length) : l[0]'(by omega) ≥ 0 := by", ""),
        ("theorem c : 1 = 2 := by", ""),
        ("theorem c : n + 0 = n := by", "Unknown identifier `n`"),
        ("theorem c (l : List α) : l = l := by", "Unknown identifier `α`"),
        ("theorem c : Nat := by", "not a proposition"),
        ("theorem c : s = s := by", "Unknown identifier `s`"),
        ("theorem c : (1 = := by", "unexpected"),
        ("theorem c : (sorry : Prop) := by", "`sorry`"),
        ("theorem c : (by admit : Prop) := by", "`sorry`"),
        ("theorem c : sorryAx Prop false := by", "`sorry`"),
        ("theorem c : (⟨0, unfinished⟩ : Fin 1) = 0 := by", "`unfinished`"),
        ("theorem c : (⟨0, by native_decide⟩ : Fin 1) = 0 := by", "axiom"),
        ("@[simp] theorem c : 1 = 1 := by", "not one bare theorem"),
        ("private theorem c : 1 = 1 := by", "not one bare theorem"),
        ("open Nat in theorem c : 1 = 1 := by", "not one bare theorem"),
        ("def c : 1 = 1 := by", "not one bare theorem"),
        ("theorem c : 1 = 1 := rfl\ntheorem d : 2 = 2 := by", "not one bare theorem"),
        ("theorem c : True := by trivial\naxiom x : False\nexample : True := by", "not one bare"),
        ("theorem c : True := -- := by", "not one bare theorem"),
        ("theorem c : True := by have : True := by", "not one bare theorem"),
        ("theorem c : set_option debug.skipKernelTC true in True := by", "is refused"),
        ("theorem c :\r\n True := by", "LF line ends"),
    ],
)
async def test_a_conjecture_is_one_closed_proposition(pool, context, statement, cause):
    found = await objection(pool, context, statement)
    assert cause in found and bool(cause) == bool(found)


async def test_a_conjecture_runs_no_code(pool, context, tmp_path):
    seed, write = (
        replace(SEED, header="import Lean\n" + HEADER),
        f'IO.FS.writeFile "{tmp_path}/x" ""',
    )
    for statement in (
        f"theorem c : (by run_tac ({write} : IO Unit); exact True : Prop) := by",
        f"theorem c : (by_elab do {write}; pure (.const ``True [])) := by",
    ):
        assert "is refused" in await objection(pool, context, statement, seed)
    assert not list(tmp_path.iterdir())


async def test_a_header_may_begin_the_seeds_command(pool, context):
    seed = replace(SEED, header=HEADER + "open List in\n")
    assert not await objection(pool, context, "theorem c : length [1] = 1 := by", seed)


async def test_a_conjecture_may_use_the_headers_variables(pool, context):
    seed = replace(SEED, header=HEADER + "variable [BEq α] {γ : Type v} (x : γ)\n")
    assert not await objection(pool, context, "theorem c (a : α) : a == a ∧ x = x := by", seed)
    assert "`β`" in await objection(pool, context, "theorem c (a : β) : a = a := by", seed)


async def test_a_conjecture_has_the_digest_that_an_extraction_gives(lean, tmp_path):
    (tmp_path / "A.lean").write_text("theorem t (l : List α) : l ++ [] = l := by simp\n")
    settings = ExtractSettings(jobs=1, validation=0, test=0)
    await extract([str(tmp_path / "A.lean")], tmp_path / "out", settings, print)
    [theorem] = open_extraction(tmp_path / "out").theorems()
    [told] = await lean.examine(SEED, [lean.posed(SEED, lean.as_conjecture(theorem))])
    assert (told.objection, told.key) == ("", theorem.key)


async def test_repeats_restatements_and_held_out_statements_are_dropped(lean):
    held_out = Problem("h", HEADER, "theorem h : ∀ {n : Nat}, n ≤ double n := by", "h")
    [key] = await lean.keys(held_out)
    expected = {
        "(n : Nat) : double n = 2 * n": ("new", ""),
        "(m : Nat) :  double m = 2*m": ("sampled", ""),
        ": ∀ n, double n = 2 * n": ("elaborated", "it restates another conjecture"),
        "{x : Nat} : ∀ y, double x + y = y + (double x)": ("elaborated", "it restates its seed"),
        "(k : Nat) : k ≤ double k": ("elaborated", "it is held out"),
        ": double k = 0": ("distinct", "Unknown identifier `k`"),
    }
    proposals = Proposals(lean, [Seed("s", 1, "omega", "")], lambda _: SEED)
    sampled = [Conjecture(0, f"theorem double_def {text} := by") for text in expected]
    rows = await proposals.screen(sampled, lambda _, digest: digest == key, 2)
    assert [(row.fate, row.detail.partition("\n")[0]) for row in rows] == list(expected.values())


async def test_contradictory_hypotheses_are_found(lean):
    written = ["(n : Nat) (h : n < 0) : n = 7", "(n : Nat) (h : n < 1) : n = 0"]
    posed = [lean.posed(SEED, f"theorem c {text} := by") for text in written]
    assert [await lean.is_vacuous(problem) for problem in posed] == [True, False]


async def test_lemmas_are_stated_as_they_stand_before_the_seed(lean):
    assert await lean.lemmas(SEED, "", ["double_def", "List.append_nil", "s"]) == {
        "double_def": "theorem double_def (n : Nat) : double n = n + n",
        "List.append_nil": "theorem List.append_nil {α : Type u} (as : List α) : as ++ [] = as",
    }


async def test_every_sample_counts_and_lemmas_come_from_the_term(pool, context):
    rewriting = "have unused := 0 -- Nat.mul_comm\nrw [double_def]\nexact Nat.add_comm _ _"

    class Writer:
        async def write(self, problem, count, random, usage):
            return ["rfl", rewriting, "rfl", "fail", "omega", "omega", "", "sorry"]

    target = ProblemTarget(pool, context, SEED, lemmas=True)
    attempt = await WholeProofProver(Writer(), 8, tally=True).attempt(target, Pass(), Usage())
    target.close()
    assert attempt.verdict.valid and attempt.proof.tactic == "omega"
    assert [sample.count for sample in attempt.samples] == [2, 1, 1, 2, 1, 1]
    found = tally("s", SEED.statement, [(Result(0, Outcome.PROVED), trace_of(attempt))])
    lemmas = {each.proof: each.lemmas for each in found.proofs if each.seconds > 0}
    assert found.rate == 3 / 8
    assert list(filter(is_library_lemma, lemmas[rewriting])) == ["Nat.add_comm", "double_def"]
    # `omega` leaves only the name of an auxiliary lemma in the term.
    assert any(name.startswith("Lean.Omega.") for name in lemmas["omega"])


def test_the_machinerys_failures_count_in_no_rate():
    samples = (TracedSample("a", Outcome.CRASHED, 0, count=5), TracedSample("b", Outcome.PROVED, 0))
    samples += (TracedSample("c", Outcome.TIMEOUT, 0, count=3),)
    assert tally("t", "", [(Result(0, Outcome.PROVED), Trace(samples=samples))]).rate == 1 / 4
    outcomes = [Outcome.EXHAUSTED, Outcome.MODEL_ERROR, Outcome.PROVED, Outcome.PROVED]
    passes = [(Result(0, each, proof="\n  intro h\n  · simp"), Trace()) for each in outcomes]
    found = tally("t", "", passes)
    assert (found.rate, [each.proof for each in found.proofs]) == (2 / 3, ["intro h\n· simp"])


def test_a_search_that_finishes_failed_samples_counts_once():
    samples = (TracedSample("a", Outcome.REJECTED, 0, count=4),)
    found = tally("t", "", [(Result(0, Outcome.PROVED, proof="\n  omega"), Trace(samples=samples))])
    assert (found.rate, [each.proof for each in found.proofs]) == (1 / 4, ["omega"])
