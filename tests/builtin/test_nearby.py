"""Steps are taken from the proofs before a theorem, by their states, and from nowhere else."""

from random import Random

import pytest
from support.commands import json_lines, tacwright
from support.projects import lake_build, own_cache, write_files

from tacwright.builtin import BuiltinPolicy
from tacwright.builtin.rewording import reworded, versions
from tacwright.core.nearby import NearbyStep
from tacwright.core.problem import Problem
from tacwright.core.settings import ProverSettings, Settings
from tacwright.core.states import TacticBudget
from tacwright.core.usage import Usage
from tacwright.lean.document import Document
from tacwright.lean.locate import Locator
from tacwright.lean.pool import Pool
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
theorem unfinished (k : Nat) : red (k + 1) := by sorry
"""
THOUSANDS = """\
macro "thousands " k:term : tactic => `(tactic| exact ⟨$k, 1009, by omega, by omega⟩)
"""
FIRST = """\
theorem first (k : Nat) : ∃ a b, 1000 < b ∧ a * b = 1000 * k + 9 * k := by thousands k
"""
SECOND = "theorem t (m : Nat) : ∃ a b, 1005 < b ∧ a * b = 500 * m + 509 * m := by"


async def nearby(pool, context, text, *tactics, hole=-1):
    document = Document(pool, context, text)
    await document.scan_all()
    async with open_session(document, document.holes[hole]) as session:
        state = session.root
        for tactic in tactics:
            (state,) = (await session.run(state, tactic, TacticBudget())).states
        found = await session.nearby(state, 100)
    document.close()
    return found


async def test_earlier_proofs_are_cut_into_steps(pool, context):
    found = await nearby(pool, context, TWINS + "theorem t (n : Nat) : blue n := sorry")
    steps = {step.tactic: step for step in found.steps}
    cases = "cases k with\n| zero => ?_\n| succ j => ?_"
    assert set(steps) == {cases, "open_red 0", "skip", "open_red j"}
    assert steps["skip"].rest == "skip\nopen_red j"
    assert (steps["skip"].closes, steps["open_red j"].closes) == (False, True)
    first = steps[cases]
    assert (first.theorem, first.names, first.follows) == ("all_red", (("k", "n"),), True)
    assert (first.lacks, first.adds) == (("red",), ("blue",))


async def test_the_nearest_state_comes_first_however_deep_and_far_back_it_lies(pool, context):
    deep = """\
theorem deep (p : Prop) : p → ∀ (xs ys : List Nat), xs ⊆ ys → xs.reverse ⊆ ys := by
  intro _ xs ys within
  exact fun _ member => within (List.mem_reverse.mp member)
"""
    others = "".join(f"theorem o{n} (a : Nat) : a + {n} ≥ a := by omega\n" for n in range(40))
    hole = "example : ∀ (as bs : List Nat), 0 < 1 → as ⊆ bs → as.reverse ⊆ bs := sorry"
    found = await nearby(pool, context, deep + others + hole, "intro as bs _ sub")
    best = found.steps[0]
    assert (best.tactic[:9], best.behind) == ("exact fun", 40)
    assert best.names == (("within", "sub"),)
    assert next(vote for vote in found.votes if vote.name == "List.mem_reverse").cited > 0


async def test_a_lemma_that_simp_used_silently_gets_a_vote(pool, context):
    text = """\
def twice (n : Nat) := n + n
@[simp] theorem twice_pos (n : Nat) : 0 < twice (n + 1) := by unfold twice; omega
theorem used (n : Nat) : 0 < twice (n + 1) ∨ n = 7 := by simp
example (n : Nat) : 0 < twice (n + 2) ∨ n = 8 := sorry
"""
    (vote,) = [v for v in (await nearby(pool, context, text)).votes if v.name == "twice_pos"]
    assert vote.used > 0 == vote.cited


async def test_nothing_from_the_holes_own_declaration_onward_is_seen(pool, context):
    text = """\
theorem before (n : Nat) : n + 0 = n := by rw [Nat.add_zero]
theorem own (n : Nat) : n * 1 = n ∧ n + 0 = n ∧ n - 0 = n := by
  refine ⟨by rw [Nat.mul_one], ?_, ?_⟩
  · sorry
  · rw [Nat.sub_zero]
theorem later (n : Nat) : n + 0 = n := by rw [Nat.add_comm, Nat.zero_add]
theorem last (n : Nat) : n + 0 = n := sorry
"""
    found = await nearby(pool, context, text, hole=0)
    assert [step.tactic for step in found.steps] == ["rw [Nat.add_zero]"]
    assert not {"Nat.mul_one", "Nat.sub_zero", "Nat.zero_add"} & {v.name for v in found.votes}
    assert "later" in {step.theorem for step in (await nearby(pool, context, text)).steps}


@pytest.fixture
def project(tmp_path, context, monkeypatch):
    """`App.Use` imports `App.Base` through `App.Middle`, and `App.Later` imports `App.Use`."""
    files = {
        "lakefile.toml": 'name = "app"\ndefaultTargets = ["App"]\n[[lean_lib]]\nname = "App"\n',
        "App.lean": "import App.Later\nimport App.Beside\n",
        "App/Base.lean": THOUSANDS + FIRST,
        "App/Middle.lean": "import App.Base\n",
        "App/Use.lean": f"import App.Middle\n{SECOND}\n  sorry\n",
        "App/Later.lean": f"import App.Use\n{SECOND.replace(' t ', ' u ')} thousands m\n",
        "App/Beside.lean": f"import App.Base\n{SECOND.replace(' t ', ' v ')} thousands (m)\n",
    }
    lake_build(context, write_files(tmp_path / "app", files))
    (tmp_path / "cache").mkdir()
    monkeypatch.setenv("TACWRIGHT_CACHE", own_cache(tmp_path / "cache")["TACWRIGHT_CACHE"])
    return tmp_path / "app"


async def test_imports_are_indexed_once_and_again_when_they_change(project, context):
    async def theorems():
        notes, file = [], project / "App/Use.lean"
        async with Pool(1) as pool:
            own = Locator(Settings(), notes.append).context(file)
            found = await nearby(pool, own, file.read_text())
        return {(step.theorem, step.behind) for step in found.steps}, notes

    indexing = ["Indexing the proofs of App.Base, once"]
    assert await theorems() == ({("first", None)}, indexing)
    assert await theorems() == ({("first", None)}, [])
    (project / "App/Base.lean").write_text(THOUSANDS + FIRST.replace("first", "renamed"))
    lake_build(context, project)
    assert await theorems() == ({("renamed", None)}, indexing)
    (kept,) = (project.parent / "cache/proofs").glob("*.json")
    kept.write_text("[{")
    assert await theorems() == (set(), [])


@pytest.mark.parametrize("flags", [[], ["--without", "imported-proofs"]])
def test_a_projects_own_tactic_is_picked_up_from_an_import(project, flags):
    done = tacwright("prove", project / "App/Use.lean", "--json", "--expansions", 1, *flags)
    (hole,) = json_lines(done.stdout)
    assert hole["proof"] == (None if flags else "thousands m")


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
    header = THOUSANDS + FIRST.replace("first", "Internal.first")
    target = ProblemTarget(pool, context, Problem("t", header, SECOND))
    settings = ProverSettings(timeout=600, expansions=1, borrow=borrow)
    async with open_prover(settings, print) as bundle:
        attempt = await bundle.prover.attempt(target, Pass(), Usage())
    assert (attempt.proof and proof_text(attempt.proof)) == ("\n  thousands m" if borrow else None)


def test_rewording_changes_whole_names_and_whole_words():
    text = "simp [min_comm, Nat.le_min, minimum, h.min_left, h₁, xs.h] at h"
    assert reworded(text, {"h": "hyp"}, {"min": "max"}) == (
        "simp [max_comm, Nat.le_max, minimum, hyp.max_left, h₁, xs.h] at hyp"
    )


@pytest.mark.parametrize(
    ("tactic", "first"),
    [("exact Raw.size_erase m.wf", "exact Raw.keys_nodup m.wf"), ("simp [size_erase]", None)],
)
def test_a_proof_by_a_namesake_becomes_one_by_ours_but_never_by_ourselves(tactic, first):
    step = NearbyStep("Map.size_erase", tactic, None, True, True, 0.5, 0, 1, (), 0, (), ())
    assert next(versions(step, tactic, "Map.keys_nodup"))[0] == (first or tactic)


@pytest.mark.parametrize(
    ("lender", "tactic", "theorem", "first"),
    [
        ("other", "rw [disjoint_iff]", "Pi.disjoint_iff", "rw [_root_.disjoint_iff]"),
        ("Set.size_le", "exact size_le xs", "Map.size_le", "exact size_le xs"),
        ("other", "ext x", "Pi.ext", "ext x"),
    ],
)
def test_a_lemma_with_our_short_name_is_no_recursive_call(lender, tactic, theorem, first):
    step = NearbyStep(lender, tactic, None, True, True, 0.5, 0, 1, (), 0, (), ())
    assert next(versions(step, tactic, theorem))[0] == first


def test_a_theorem_is_not_its_own_twin():
    tactic = "simp [size_left]"
    step = NearbyStep("other", tactic, None, True, True, 0.9, 0, 1, (), 0, (), ())
    for theorem, twins in [("size_right", []), ("depth_right", ["simp [size_right]"])]:
        assert [text for text, *_ in versions(step, tactic, theorem)] == [tactic, *twins]
