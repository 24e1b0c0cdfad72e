"""What `prove` tells of a hole that stays open, and which holes it works on."""

import pytest
from support.commands import json_lines, tacwright
from support.stock import stock_complaints

from tacwright import prove_async
from tacwright.builtin.registry import PACKS
from tacwright.fill import leads

OPAQUE = "opaque P : Nat → Prop\n"
THREE = """namespace N
theorem one : 1 < 2 := sorry
/-- Two. -/
theorem two : 1 < 2 ∧ 2 < 3 :=
  ⟨sorry, sorry⟩
theorem three : 2 < 3 := by
  have : 1 < 2 := sorry
  sorry
end N
"""


@pytest.fixture
def prove(context, tmp_path, monkeypatch):
    monkeypatch.setattr(leads, "_MOST_SECONDS", 600)

    async def run(text, *places, **options):
        (tmp_path / "A.lean").write_text(text, "utf-8")
        paths = [f"{tmp_path}/A.lean{place}" for place in places or [""]]
        options = {"timeout": 900, "expansions": 3, "jobs": 1, **options}
        (result,) = await prove_async(*paths, **options)
        return result

    return run


async def test_a_sketch_has_the_cases_that_are_proved_and_is_written_only_if_asked(context, prove):
    text = OPAQUE + (
        "theorem t (a : Nat) (h : 0 < a) : P a ∧ a ≠ 0 := by\n  sorry\n"
        "theorem u : 1 < 2 := sorry\ntheorem v : P 0 := sorry\n"
    )
    result = await prove(text, write=True)
    hole, _, bare = result.holes
    assert hole.sketch.count("sorry") == 1 and hole.proof is None
    assert [goal.rpartition("\n")[2] for goal in hole.open_goals] == ["⊢ P a"]
    assert (bare.sketch, bare.open_goals) == (None, ())
    assert ":= by\n  sorry\n" in result.path.read_text("utf-8")

    result = await prove(text, write_sketch=True)
    assert [hole.outcome == "proved" for hole in result.holes] == [False, True, False]
    written = result.path.read_text("utf-8")
    assert hole.sketch.replace("\n", "\n  ") in written
    assert [said.partition(": ")[2] for said in stock_complaints(context, written)] == [
        "declaration uses `sorry`"
    ] * 2


@pytest.mark.parametrize(
    "statement",
    [
        "(a : Nat) : (a = a ∧ P a) ∨ ¬P a ∧ P (a + 1) ∨ P (a + 2)",
        ": ∃ n, n ≤ n + 1 ∧ P n",
        "(a : Nat) (h : ∀ n, 0 ≤ n → P (n + 7) → P n) : P a",
    ],
)
async def test_no_sketch_takes_a_step_that_may_leave_a_false_goal(prove, statement):
    (hole,) = (await prove(f"{OPAQUE}theorem t {statement} := sorry\n")).holes
    target = hole.goal.rpartition("⊢ ")[2]
    assert hole.outcome == "exhausted"
    assert not {"left", "right", "exists", "refine", "apply"} & set((hole.sketch or "").split())
    assert all(goal.count("P") >= target.count("P") for goal in hole.open_goals)


async def test_a_simp_that_undoes_the_one_before_is_no_sketch(prove):
    text = "opaque f : Nat → Nat\ntheorem t (a b : Nat) : f (a * b % 4) ≠ 3 := sorry\n"
    there_and_back = ["simp only [Nat.mul_mod a b, ne_eq]", "simp only [← Nat.mul_mod]"]
    others = [name for name in PACKS if name != "user"]
    (hole,) = (await prove(text, tactic=there_and_back, without=others)).holes
    assert (hole.outcome, hole.sketch) == ("exhausted", None)


async def test_the_open_lemma_that_would_close_a_hole_is_named(prove):
    text = OPAQUE + (
        "theorem step (n : Nat) : P (n + 1) := sorry\ntheorem other : P 0 := sorry\n"
        "theorem t : P 3 := sorry\n"
    )
    result = await prove(text)
    assert [hole.would_close for hole in result.holes] == [(), (), ("step",)]
    assert result.edited == result.original and result.holes[2].outcome == "exhausted"


async def test_a_hint_names_a_lemma_that_nothing_else_points_to(prove):
    text = (
        "opaque G : {g : Nat → Nat // ∀ n, g n = n} := ⟨id, fun _ => rfl⟩\ndef g := G.1\n"
        "theorem far (n : Nat) : g n = n := G.2 n\n"
        "theorem t (n : Nat) : g (g n) < n + 1 := sorry\n"
    )
    blind = {
        "without": ["lemmas", "premises", "reuse", "unfolding", "compound", "laws", "simplifiers"]
    }
    assert (await prove(text, **blind)).holes[0].proof is None
    assert "far" in (await prove(text, hint=["nonesuch", "far"], **blind)).holes[0].proof


@pytest.mark.parametrize(
    ("places", "names", "picked"),
    [
        ([":2"], [], [(2, 23)]),
        ([":3", ":8"], [], [(5, 3), (5, 10), (8, 2)]),
        ([":5:12"], [], [(5, 10)]),
        ([":6"], [], [(7, 18), (8, 2)]),
        ([""], ["one", "N.three"], [(2, 23), (7, 18), (8, 2)]),
        ([":2", ""], ["two"], [(5, 3), (5, 10)]),
    ],
)
async def test_lines_and_names_pick_holes(prove, places, names, picked):
    result = await prove(THREE, *places, declaration=names, policy="portfolio")
    assert [(hole.line, hole.column) for hole in result.holes] == picked
    assert (result.error, result.edited.count("sorry")) == (None, 5 - len(picked))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["A.lean:1"], "A.lean:1: no hole is there; its holes are 2:23 (N.one), 5:3"),
        (["A.lean:0"], "lines count from 1"),
        (["B.lean:2"], "B.lean"),
        (["A.lean", "--declaration", "on"], "--declaration on: no declaration of that name has"),
    ],
)
def test_a_place_with_no_hole_is_an_error(context, tmp_path, arguments, complaint):
    (tmp_path / "A.lean").write_text(THREE, "utf-8")
    done = tacwright("prove", *arguments, cwd=tmp_path)
    assert done.returncode == 2 and complaint in done.stderr


def test_a_piped_run_tells_of_each_hole_as_it_ends(context, tmp_path):
    (tmp_path / "A.lean").write_text(
        f"{OPAQUE}example : 1 < 2 := sorry\ntheorem t : P 0 := sorry\n"
    )
    flags = "--json", "--jobs", 1, "--policy", "portfolio", "--timeout", 600
    done = tacwright("prove", "A.lean", *flags, cwd=tmp_path)
    assert [line.partition(" (")[0] for line in done.stderr.splitlines()[:2]] == [
        "A.lean:2: example: found a proof",
        "A.lean:3: t: exhausted",
    ]
    assert {"sketch", "open_goals", "would_close"} <= json_lines(done.stdout)[1].keys()
