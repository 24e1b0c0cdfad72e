"""`verify --against`: each way to bend a task is named, and honest solutions pass."""

import subprocess
from pathlib import Path

import pytest
from support.commands import json_lines, tacwright
from support.projects import WITH_PATH_DEPENDENCY, lake_build, write_files
from support.solutions import BENT, CALLED, DOUBLE, FORGED, HALVE, HONEST, MISLEADING, THROUGH

import tacwright as api
from tacwright.core.errors import InputError

LAKEFILE = 'name = "p"\ndefaultTargets = ["P"]\n[[lean_lib]]\nname = "P"\nsrcDir = "src"\n'
PROJECT = {
    "lakefile.toml": LAKEFILE,
    "src/P.lean": "import P.Main\n",
    "src/P/Defs.lean": "module\npublic def cap := 3\npublic theorem cap_eq : cap = 3 := (rfl)\n",
    "src/P/Main.lean": "import P.Defs\ntheorem small : cap < 4 := sorry\n",
}
SOLVED = "import P.Defs\ntheorem small : cap < 4 := by rw [cap_eq]; decide\n"


@pytest.fixture(scope="module")
def results(context, tmp_path_factory):
    """Every case is a file of one pair of folders, so that they share their workers."""
    folder = tmp_path_factory.mktemp("against")
    for name, (task, solution, _) in (BENT | HONEST).items():
        write_files(folder / "task", {f"{name}.lean": task})
        write_files(folder / "solution", {} if solution is None else {f"{name}.lean": solution})
    by_file = {}
    for result in api.verify(folder / "solution", against=folder / "task", jobs=1, timeout=900):
        by_file.setdefault(Path(result.file).stem, []).append(result)
    return by_file


@pytest.mark.parametrize("name", BENT)
def test_a_bent_task_is_refused_and_the_difference_named(results, name):
    refused = [result for result in results[name] if not result.valid]
    assert {result.outcome for result in refused} == {"rejected"}, results[name]
    assert BENT[name][2] in "\n".join(result.detail for result in refused)
    # Had the solution an error, the case would show nothing about the comparison.
    assert ("broken" in name) == any(result.id == result.file for result in refused), refused


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_solution_passes_and_filled_data_is_reported(results, name):
    assert all(result.valid for result in results[name]), results[name]
    assert sorted({hole for result in results[name] for hole in result.filled}) == HONEST[name][2]


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def project(context, tmp_path):
    write_files(tmp_path / "p", PROJECT)
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Task"]):
        git(tmp_path, *command)
    return tmp_path / "p"


def details(path, against, **options):
    results = api.verify(path, against=against, jobs=1, timeout=900, **options)
    return {Path(result.id).name: result.detail or result.outcome for result in results}


def test_a_project_is_checked_against_a_revision_without_being_built(project):
    helper = "import P.Defs\ntheorem l : cap < 4 := by rw [cap_eq]; decide\n"
    main = "import P.Helper\ntheorem small : cap < 4 := l\n"
    write_files(project, {"src/P/Helper.lean": helper, "src/P/Main.lean": main})
    done = tacwright("verify", ".", "--against", "HEAD", "--timeout", 900, "--jobs", 1, cwd=project)
    assert (done.returncode, done.stdout) == (
        0,
        "src/P/Defs.lean:3: cap_eq: proved\nsrc/P/Main.lean:2: small: proved\n"
        "2 of 2 declarations proved\n",
    ), done.stderr


def test_an_imported_module_is_compared_from_its_source_whatever_was_built(context, project):
    write_files(project, {"src/P/Main.lean": SOLVED})
    lake_build(context, project)
    write_files(project, {"src/P/Defs.lean": PROJECT["src/P/Defs.lean"].replace("3", "0")})
    done = tacwright(
        "verify", project / "src/P/Main.lean", "--against", "HEAD", "--json", "--timeout", 900
    )
    (row,) = json_lines(done.stdout)
    assert (done.returncode, row["id"], row["valid"], row["line"]) == (1, "small", False, 2)
    assert [difference["name"] for difference in row["differences"]] == ["cap"]
    # Nor does a built module count once its source is gone.
    (project / "src/P/Defs.lean").unlink()
    assert "cannot be loaded" in details(project / "src/P/Main.lean", "HEAD")["small"]


def test_a_changed_lakefile_and_a_forged_import_are_refused(project):
    main = "import P.Defs\nimport P.Forged\ntheorem small : cap < 4 := absurd forged (by decide)\n"
    lakefile = LAKEFILE + "leanOptions = {autoImplicit = true}\n"
    write_files(
        project, {"src/P/Forged.lean": FORGED, "src/P/Main.lean": main, "lakefile.toml": lakefile}
    )
    found = details(project / "src/P/Main.lean", "HEAD")
    assert "kernel refuses `forged`" in found["small"]
    write_files(project, {"src/P/Main.lean": SOLVED})
    (result,) = api.verify(project / "src/P/Main.lean", against="HEAD", jobs=1, timeout=900)
    assert (result.outcome, result.differences[0][0]) == ("rejected", "lakefile.toml")


def test_a_path_dependency_is_compared_from_its_sources(context, tmp_path):
    old, new = (write_files(tmp_path / side, WITH_PATH_DEPENDENCY) for side in ("old", "new"))
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Task"]):
        git(new, *command)
    solved = "import Defs\ntheorem c : 0 < cap := by decide\n"
    write_files(new, {"app/App.lean": solved})
    assert details(new / "app", old / "app") == {"c": "proved"}
    lake_build(context, write_files(new, {"lib/Defs.lean": "def cap := 4\n"}) / "app", "Defs")
    for task in (old / "app", "HEAD"):
        assert "`cap`: its definition differs" in details(new / "app", task)["c"]
    lakefile = WITH_PATH_DEPENDENCY["lib/lakefile.toml"] + "leanOptions = {autoImplicit = false}"
    write_files(old, {"lib/Defs.lean": "def cap := 4\n", "lib/lakefile.toml": lakefile})
    assert "lib/lakefile.toml`: it differs" in details(new / "app", old / "app")["c"]
    # Beside the solution, the task has the same folder for its dependency.
    (old / "app").rename(new / "task")
    done = tacwright("verify", "app", "--against", "task", "--timeout", 900, "--jobs", 1, cwd=new)
    assert done.returncode == 0 and "no copy of ../lib" in done.stderr, done.stderr


def test_a_folder_of_projects_is_refused(tmp_path):
    old, new = (write_files(tmp_path / side, WITH_PATH_DEPENDENCY) for side in ("old", "new"))
    with pytest.raises(InputError, match=r"name the project's folder, .*new/app,"):
        details(new, old)


def test_a_librarys_name_cannot_be_taken_over_by_dropping_its_import(context, tmp_path):
    statement = "theorem t : Lean.Name.isInternalDetail `a = true := "
    fake = "def Lean.Name.isInternalDetail (_ : Lean.Name) := true\n"
    files = {
        "Task.lean": f"import Lean.Data.Name\n{statement}sorry",
        "Mine.lean": f"{fake}{statement}rfl",
    }
    write_files(tmp_path, files)
    assert "also in a library" in details(tmp_path / "Mine.lean", tmp_path / "Task.lean")["t"]


def test_allow_native_takes_only_claims_that_evaluate_to_true(context, tmp_path):
    task = f"{HALVE}theorem a : half 4 = 2 := sorry\ntheorem b : decide (2 < 1) = true := sorry"
    forged = "axiom b._native.ax_1 : decide (2 < 1) = true\ntheorem b"
    solution = task.replace("sorry", "by native_decide", 1).replace("sorry", "b._native.ax_1")
    write_files(tmp_path, {"Task.lean": task, "Mine.lean": solution.replace("theorem b", forged)})
    found = details(tmp_path / "Mine.lean", tmp_path / "Task.lean", allow_native=True)
    assert "trusts the compiler" in found["a"] and "does not confirm" in found["b"]


@pytest.fixture(scope="module")
def native_results(context, tmp_path_factory):
    folder, five = tmp_path_factory.mktemp("native"), "def five (_ : Nat) := 5\n"
    for name, text in MISLEADING.items():
        write_files(folder / "task", {f"{name}.lean": f"{DOUBLE}{THROUGH}{CALLED}sorry"})
        write_files(folder / "solution", {f"{name}.lean": f"{five}{text}{CALLED}by native_decide"})
    options = {"against": folder / "task", "allow_native": True, "jobs": 1, "timeout": 900}
    return api.verify(folder / "solution", **options)


@pytest.mark.parametrize("name", MISLEADING)
def test_allow_native_does_not_believe_code_that_the_solution_swapped(native_results, name):
    (result,) = (one for one in native_results if Path(one.file).stem == name)
    assert result.outcome == "rejected" and "can change what runs" in result.detail


def test_a_second_checker_gets_all_that_a_theorem_rests_on(project, tmp_path):
    write_files(project, {"src/P/Main.lean": SOLVED})
    main = project / "src/P/Main.lean"
    assert details(main, "HEAD", recheck="leanchecker") == {"small": "proved"}
    # This one refuses a module that holds the imported definition.
    script = '! grep -q cap_eq "${LEAN_PATH%%:*}/$1.olean"\n'
    write_files(tmp_path, {"check.sh": script})
    assert "refuses it" in details(main, "HEAD", recheck=f"sh {tmp_path / 'check.sh'}")["small"]


def test_a_task_that_is_broken_or_empty_passes_nothing(context, tmp_path):
    write_files(
        tmp_path, {"Broken.lean": "theorem t : 1 = Nat.no := sorry", "Empty.lean": "def a := 1"}
    )
    (result,) = api.verify(tmp_path / "Empty.lean", against=tmp_path / "Broken.lean", timeout=900)
    assert result.outcome == "broken_statement" and "Broken.lean: 1:16" in result.input_error
    with pytest.raises(InputError, match="no theorem"):
        details(tmp_path / "Broken.lean", tmp_path / "Empty.lean")


def test_an_original_that_cannot_be_told_is_refused(project, monkeypatch):
    monkeypatch.chdir(project)
    (project / "HEAD").mkdir()
    causes = {
        "HEAD": "both a path and a git revision",
        "nowhere": "no such file",
        "--all": "no such file",
        "src/P.lean": "it is a file",
    }
    for original, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            details(".", original)
