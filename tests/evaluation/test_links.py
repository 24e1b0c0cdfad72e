"""A folder that is linked into another is part of it, on disk and in a revision."""

import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from support.projects import write_files

import tacwright as api
from tacwright.core.errors import InputError
from tacwright.datasets.files import lean_files_in
from tacwright.datasets.problems import dataset_hash
from tacwright.evaluation.against.trees import InRevision
from tacwright.fill.source import lean_files
from tacwright.runs.writer import write_run

TRUE = "theorem a : True := trivial\n"


@pytest.fixture
def linked(tmp_path):
    files = {"p/Lib/A.lean": TRUE, "shared/B.lean": "theorem b : 1 = 2 := sorry\n", "Far.lean": ""}
    write_files(tmp_path, files)
    links = {
        "p/Lib/Sub": "../../shared",
        "p/Lib/Here": ".",
        "p/Lib/Up": "../..",
        "p/Lib/Gone": "nowhere",
        "p/Lib/Self": "Self",
        "p/.hidden": "../shared",
        "shared/Back": "../p/Lib",
    }
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    return tmp_path / "p"


def committed(folder):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Task"]):
        subprocess.run([*git, *command], cwd=folder, check=True, capture_output=True)


def test_links_are_followed_and_loops_are_not(linked):
    wanted = [Path("Lib/A.lean"), Path("Lib/Sub/B.lean")]
    assert lean_files(linked) == [linked / file for file in wanted]
    committed(linked.parent)
    for chosen, files in {".": wanted, "Lib/Sub": [wanted[1], Path("Lib/Sub/Back/A.lean")]}.items():
        assert list(lean_files_in(linked / chosen)) == [linked / file for file in files]
        assert InRevision(linked, Path(chosen), "HEAD", "HEAD").lean_files() == files


def test_folders_that_all_link_to_each_other_are_soon_listed(tmp_path):
    write_files(tmp_path, {f"{one}/A.lean": "" for one in range(12)})
    for one in range(12):
        for other in range(12):
            (tmp_path / f"{one}/to{other}").symlink_to(f"../{other}")
    assert len(list(lean_files_in(tmp_path))) <= 12 * 12


def test_a_revision_cannot_stand_for_modules_outside_its_repository(linked):
    committed(linked)
    with pytest.raises(InputError, match="HEAD:Lib/Sub: it is a link that leads out"):
        InRevision(linked, Path(), "HEAD", "HEAD").lean_files()


def test_verify_sees_a_sorry_behind_a_link(context, linked):
    committed(linked.parent)
    for options in ({}, {"against": "HEAD"}):
        results = api.verify(linked, jobs=1, timeout=900, **options)
        assert [result.outcome for result in results] == ["proved", "rejected"]


def test_a_run_that_passed_over_links_still_resumes(context, linked, tmp_path):
    options = {"run": tmp_path / "run", "jobs": 1, "timeout": 900, "limit": 1}
    api.evaluate(linked, **options)
    with write_run(tmp_path / "run") as run:
        older = dataset_hash(linked, follow_links=False)
        assert older != run.definition.hash
        run.define(replace(run.definition, hash=older, follows_links=False))
    api.evaluate(linked, **options)
