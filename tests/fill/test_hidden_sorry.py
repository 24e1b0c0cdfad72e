"""Each declaration of which Lean warns that it uses `sorry` is filled, or named with the reason."""

from support.agents import connected
from support.commands import json_lines, tacwright
from support.projects import lake_build, write_files
from support.stock import stock_complaints

from tacwright import prove_async

QUICK = {"policy": "portfolio", "jobs": 1, "timeout": 600}
TEXT = """structure Span where
  lo : Nat
  hi : Nat
  ok : lo ≤ hi := by sorry
def unitSpan : Span := { lo := 0, hi := 1 }
theorem capped (a b : Nat) (h : a * a = b) : a ≤ b := by
  grind => sorry
macro "later" : tactic => `(tactic| sorry)
namespace N
private theorem by_macro : 1 < 2 := by later
theorem beside_a_hole : 1 < 2 ∧ 2 < 3 := ⟨sorry, by later⟩
end N
example : 1 < 2 := by stop decide
theorem direct : 1 < 2 := sorryAx _ false
def third : Fin 3 := ⟨2, sorry⟩
theorem unfolded : ∃ i : Fin 3, i = third := ⟨third, rfl⟩
theorem unused : 1 < 2 := by first | decide | sorry
set_option warn.sorry false in
theorem silenced : 1 < 2 := by later
mutual
theorem first : 1 < 2 := sorry
theorem second : 2 < 3 := by later
end
mutual
def third' : Nat := sorry
def fourth : Nat := by later
end
"""


def test_what_is_no_hole_is_named_and_the_status_is_1(context, tmp_path):
    write_files(tmp_path, {"A.lean": TEXT})
    flags = ("--policy", "portfolio", "--jobs", 1, "--timeout", 600, "--json", "--write")
    done = tacwright("prove", "A.lean", *flags, cwd=tmp_path)
    rows = json_lines(done.stdout)
    assert done.returncode == 1
    assert [(row["declaration"], row["line"], row["outcome"]) for row in rows] == [
        ("unitSpan", 5, "skipped"),
        ("capped", 7, "skipped"),
        ("N.by_macro", 10, "skipped"),
        ("N.beside_a_hole", 11, "skipped"),
        ("N.beside_a_hole", 11, "proved"),
        ("example", 13, "skipped"),
        ("direct", 14, "skipped"),
        ("third", 15, "proved"),
        ("silenced", 19, "skipped"),
        ("first", 21, "proved"),
        ("second", 22, "skipped"),
        ("third'", 25, "skipped"),
        ("fourth", 26, "skipped"),
    ]
    assert "default value" in rows[0]["detail"] and "`stop`" in rows[5]["detail"]
    warnings = stock_complaints(context, (tmp_path / "A.lean").read_text())
    lines = [int(warning.partition(":")[0]) for warning in warnings]
    assert lines == [5, 7, 10, 11, 13, 14, 22, 25, 26]


async def test_a_sorry_that_comes_from_a_filled_hole_goes_with_it(context, tmp_path):
    text = "structure Small where\n  i : Fin 3 := ⟨2, sorry⟩\ndef small : Small := {}\n"
    assert [warning[0] for warning in stock_complaints(context, text)][-1] == "3"
    (result,) = await prove_async(write_files(tmp_path, {"A.lean": text}) / "A.lean", **QUICK)
    assert [hole.outcome for hole in result.holes] == ["proved"]
    assert stock_complaints(context, result.edited) == []


async def test_a_file_with_no_hole_and_no_imports_to_load_is_no_bad_input(tmp_path):
    write_files(tmp_path, {"A.lean": "import Unbuilt\ndef one := 1\n"})
    (result,) = await prove_async(tmp_path, **QUICK)
    assert result.error is None and "Unbuilt" in result.lean_errors[0].text


async def test_a_file_need_not_have_the_word_and_a_clean_build_is_not_repeated(context, tmp_path):
    mark = '#eval do (← IO.FS.Handle.mk "runs" .append).putStr "x"\n'
    files = {
        "lakefile.toml": 'name = "p"\n[[lean_lib]]\nname = "A"\nglobs = ["A.+"]\n',
        "A/Base.lean": 'macro "later" : tactic => `(tactic| sorry)\n',
        "A/Hidden.lean": "import A.Base\ntheorem t : 1 < 2 := by later\n",
        "A/Clean.lean": mark,
        "A/Edited.lean": "import A.Base\n",
    }
    lake_build(context, write_files(tmp_path, files), "A")
    write_files(tmp_path, {"A/Edited.lean": "import A.Base\ntheorem u : 1 < 2 := by later\n"})
    results = await prove_async(tmp_path, **QUICK)
    assert [hole.declaration for result in results for hole in result.holes] == ["u", "t"]
    assert (tmp_path / "runs").read_text() == "x"
    async with connected(tmp_path) as agent:
        (hole,) = (await agent.call("prove", file="A/Hidden.lean", declaration="t"))["holes"]
    assert hole["outcome"] == "skipped" and "macro" in hole["detail"]
