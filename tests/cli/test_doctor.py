"""`tacwright doctor`."""

import json
import subprocess

import pytest
from support.commands import tacwright
from support.projects import fake_lean, without_lean, write_files


def test_json_names_a_lean_that_runs(context, tmp_path):
    done = tacwright("doctor", "--json", cwd=tmp_path)
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"], report["problems"]) == (0, True, [])
    assert report["version"] in subprocess.check_output([report["lean"], "--version"], text=True)
    assert (report["project"], report["backend"]) == (None, "worker")
    assert report["self_test"] == "passed"


def test_the_project_around_the_working_folder_is_found(context, tmp_path):
    write_files(tmp_path, {"lakefile.toml": 'name = "shop"', "Shop/A.lean": ""})
    lean = context.program.toolchain.lean
    done = tacwright("doctor", "--lean", lean, cwd=tmp_path / "Shop")
    assert done.returncode == 0
    for line in (f"lean      {lean}", "found by  --lean", f"project   {tmp_path}", "Ready."):
        assert line in done.stdout.splitlines()


def test_it_looks_at_the_lean_that_prove_would_use(tmp_path):
    lean = fake_lean(tmp_path / "mine", "4.99.0")
    (tmp_path / "tacwright.toml").write_text('lean = "mine"\njobs = 3')
    report = json.loads(
        tacwright("doctor", "--json", cwd=tmp_path, env=without_lean(tmp_path)).stdout
    )
    assert (report["lean"], report["jobs"]) == (str(lean), 3)


@pytest.mark.parametrize(("version", "is_noted"), [("4.33.0", True), ("4.33.1", False)])
def test_a_kernel_with_known_bugs_is_noted(tmp_path, version, is_noted):
    fake_lean(tmp_path / "on-path", version)
    done = tacwright("doctor", "--json", cwd=tmp_path, env=without_lean(tmp_path))
    notes = json.loads(done.stdout)["notes"]
    assert any("kernel" in note and "4.33.1" in note for note in notes) is is_noted


def test_with_no_lean_it_says_how_to_get_one_and_installs_nothing(tmp_path):
    done = tacwright("doctor", "--json", cwd=tmp_path, env=without_lean(tmp_path))
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"], report["lean"]) == (2, False, None)
    (problem,) = report["problems"]
    assert "tacwright doctor --install" in problem
    assert not list(tmp_path.iterdir())


def test_a_lean_on_which_the_worker_does_not_build_is_a_problem(tmp_path):
    lean = fake_lean(tmp_path / "on-path", "4.99.0")
    done = tacwright("doctor", cwd=tmp_path, env=without_lean(tmp_path))
    assert done.returncode == 2
    assert f"lean      {lean}" in done.stdout
    assert "problem: " in done.stdout and "does not build" in done.stdout
