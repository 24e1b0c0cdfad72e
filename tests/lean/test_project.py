"""Files of real Lake projects."""

import shutil

import pytest
from support.commands import json_lines, tacwright, write_records
from support.projects import lake_build, write_files

from tacwright import Outcome, TacwrightError, prove_async, verify_async

LAKEFILE = """name = "shop"
[leanOptions]
autoImplicit = false
[[lean_lib]]
name = "Shop"
globs = ["Shop.+"]
leanOptions = { maxRecDepth = 4000, weak.linter.notYetDeclared = true }
"""
FILES = {
    "lakefile.toml": LAKEFILE,
    "Shop/Base.lean": "def price := 3\ntheorem guess : price = 4 := sorry\n",
    "Shop/Unbuilt.lean": "def tax := 1\n",
}
USE = "import Shop.Base\ntheorem t : price < 9 := by\n  sorry\n"
QUICK = {"policy": "portfolio", "jobs": 1, "timeout": 600}


@pytest.fixture(scope="module")
def built(context, tmp_path_factory):
    project = write_files(tmp_path_factory.mktemp("built"), FILES)
    lake_build(context, project, "Shop.Base")
    return project


@pytest.fixture
def project(built, tmp_path):
    return shutil.copytree(built, tmp_path / "a shop")


async def test_a_file_has_its_projects_imports_options_and_module_name(context, project):
    text = (
        USE + "theorem auto (xs : List α) : xs = xs := sorry\n"
        # Too deep for the default `maxRecDepth`.
        "theorem deep : (List.range 300).length = 300 := by decide\n"
        "private def secret := 1\n"
        '#guard (toString ``secret).startsWith "_private.Shop.Use."\n'
    )
    write_files(project, {"Shop/Use.lean": text})
    (result,) = await prove_async(project / "Shop/Use.lean", write=True, **QUICK)
    assert [h.outcome for h in result.holes] == [Outcome.PROVED, Outcome.BROKEN_STATEMENT]
    assert {error.line for error in result.lean_errors} == {4}
    written = (project / "Shop/Use.lean").read_text()
    write_files(project, {"Shop/Use.lean": written.replace("theorem auto", "-- ")})
    lake_build(context, project, "Shop.Use")


async def test_a_folder_leaves_out_what_lake_keeps(project):
    files = {"Shop/Use.lean": USE, ".lake/packages/other/Other.lean": USE, "Shop/Base.lean": ""}
    write_files(project, files)
    results = await prove_async(project, **QUICK)
    assert [result.path.name for result in results] == ["Base.lean", "Unbuilt.lean", "Use.lean"]


async def test_the_project_flag_serves_files_and_records_from_elsewhere(project, tmp_path):
    outside = write_files(tmp_path / "outside", {"Use.lean": USE}) / "Use.lean"
    (alone,) = await prove_async(outside, **QUICK)
    assert "Shop" in alone.error and "--project" in alone.error
    (result,) = await prove_async(outside, project=project, **QUICK)
    assert [hole.outcome for hole in result.holes] == [Outcome.PROVED]
    statements = ["example : price = 3 :=", "example : price = 4 :=", "example (a : α) : a = a :="]
    records = [
        {"header": "import Shop.Base", "formal_statement": statement, "proof": proof}
        for statement, proof in zip(statements, [" rfl", " guess", " rfl"], strict=True)
    ]
    proved, sorried, auto_bound = await verify_async(records, project=project, jobs=1)
    assert proved.valid
    assert (sorried.outcome, "`guess`" in sorried.detail) == (Outcome.REJECTED, True)
    assert auto_bound.outcome is Outcome.BROKEN_STATEMENT


def test_a_missing_import_gets_one_message_and_stops_nothing_else(project):
    write_files(project, {"Shop/A.lean": USE.replace("Base", "Missing"), "Shop/B.lean": USE})
    done = tacwright(
        "prove", "Shop/A.lean", "Shop/B.lean", "--json", "--policy", "portfolio", cwd=project
    )
    assert done.returncode == 2
    (message,) = [line for line in done.stderr.splitlines() if "Shop/A.lean" in line]
    assert "Shop.Missing" in message and "lake build" in message
    assert [(row["file"], row["outcome"]) for row in json_lines(done.stdout)] == [
        ("Shop/B.lean", "proved")
    ]


def test_an_import_that_many_records_lack_gets_one_message(project):
    record = {"header": "import Shop.Unbuilt", "code": "example : tax = 1 := rfl"}
    records = [record] * 3 + [{"header": "import Shop.Base", "code": "example : price = 3 := rfl"}]
    done = tacwright("verify", write_records(project / "r.jsonl", records), "--json", "--jobs", 1)
    assert done.returncode == 2
    assert done.stderr.count("Shop.Unbuilt") == 1
    assert [row["valid"] for row in json_lines(done.stdout)] == [False, False, False, True]


async def test_an_import_that_is_out_of_date_is_pointed_out(project, caplog):
    write_files(project, {"Shop/Use.lean": USE, "Shop/Base.lean": "def price := 30\n"})
    await prove_async(project / "Shop/Use.lean", **QUICK)
    (message,) = caplog.messages
    assert "Use.lean" in message and "lake build" in message


async def test_a_project_that_lake_cannot_read_is_named(project, tmp_path):
    write_files(project, {"Shop/Use.lean": USE, "lakefile.toml": "name = ["})
    with pytest.raises(TacwrightError, match=r"(?s)a shop: `lake .*lakefile\.toml"):
        await prove_async(project / "Shop/Use.lean", **QUICK)
    with pytest.raises(TacwrightError, match="no lakefile"):
        await prove_async(project / "Shop/Use.lean", project=tmp_path)


async def test_precompiled_code_of_the_project_is_loaded(context, tmp_path):
    files = {
        "lakefile.lean": "import Lake\nopen Lake DSL\npackage fast\n"
        "lean_lib Fast where\n  precompileModules := true\n",
        "Fast.lean": "initialize counter : IO.Ref Nat ← IO.mkRef 0\ndef price := 3\n",
        "Use.lean": "import Fast\n#eval counter.get\ntheorem t : price < 9 := sorry\n",
    }
    lake_build(context, write_files(tmp_path, files), "Fast", "Fast:shared")
    (result,) = await prove_async(tmp_path / "Use.lean", **QUICK)
    assert (result.error, result.lean_errors) == (None, ())
    assert [hole.outcome for hole in result.holes] == [Outcome.PROVED]


async def test_mathlib_goals_are_proved_with_its_tactics(mathlib, tmp_path):
    text = (
        "import Mathlib.Data.Real.Basic\nimport Mathlib.Tactic.Linarith\n\n"
        "lemma mean (a b : ℝ) : 2 * a * b ≤ a ^ 2 + b ^ 2 := by\n  sorry\n"
    )
    file = write_files(tmp_path, {"Mean.lean": text}) / "Mean.lean"
    (result,) = await prove_async(
        file, project=mathlib, write=True, jobs=1, expansions=10, timeout=900
    )
    assert [hole.outcome for hole in result.holes] == [Outcome.PROVED], result
    (verdict,) = await verify_async(file, project=mathlib, timeout=900)
    assert verdict.valid
