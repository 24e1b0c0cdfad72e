"""The order in which Lean is looked for, and its installation. No download is made."""

import shutil

import pytest
from support.projects import fake_lean, without_lean, write_files

from tacwright.core.errors import SetupError
from tacwright.lean import install
from tacwright.lean.build import build_worker, worker_folder
from tacwright.lean.toolchain import find_toolchain


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    for name, value in without_lean(tmp_path).items():
        monkeypatch.setenv(name, value)

    async def no_download(staging, folder):
        raise ConnectionError("no route")

    monkeypatch.setattr(install, "_download", no_download)


@pytest.fixture
def project(tmp_path):
    files = {"lakefile.toml": "", "lean-toolchain": "\ufeffleanprover/lean4:v4.31.0\r\n"}
    return write_files(tmp_path / "project", files)


def find(given=None, project=None, install=False):
    notes = []
    return find_toolchain(given, project, install=install, notify=notes.append), notes


def test_the_order_is_flag_project_path_elan_cache(tmp_path, project):
    given = fake_lean(tmp_path / "given")
    pinned = fake_lean(tmp_path / "elan/toolchains/leanprover--lean4---v4.31.0", "4.31.0")
    others = [fake_lean(tmp_path / name) for name in ("on-path", "elan", "cache/lean-4.33.0")]
    assert find(given, project)[0].lean == given
    toolchain, notes = find(None, project)
    assert (toolchain.lean, toolchain.version, notes) == (pinned, "4.31.0", [])
    for lean, origin in zip(others, ["PATH", "elan", "installed by Tacwright"], strict=True):
        toolchain, _ = find()
        assert (toolchain.lean, toolchain.origin) == (lean, origin)
        lean.unlink()


def test_elan_is_asked_for_a_pinned_toolchain_before_path(tmp_path, project):
    fake_lean(tmp_path / "on-path")
    proxy = fake_lean(tmp_path / "elan", "4.31.0")
    assert find(None, project)[0].lean == proxy


def test_another_version_than_the_projects_is_pointed_out(tmp_path, project):
    fake_lean(tmp_path / "on-path")
    toolchain, (note,) = find(None, project)
    assert toolchain.origin == "PATH"
    assert "v4.31.0" in note and "4.33.0" in note


def test_the_flag_takes_a_folder_or_a_name_on_path(tmp_path):
    lean = fake_lean(tmp_path / "on-path")
    assert find(tmp_path / "on-path")[0].lean == lean
    assert find(lean.relative_to(lean.parent))[0].lean == lean


def test_a_wrong_flag_is_an_error_even_if_there_is_another_lean(tmp_path):
    fake_lean(tmp_path / "on-path")
    with pytest.raises(SetupError, match=r"--lean .*missing: no such"):
        find(tmp_path / "missing")
    with pytest.raises(SetupError, match="not Lean 4"):
        find(fake_lean(tmp_path / "old", "3.51.1"))


def test_a_lean_that_does_not_work_is_passed_over(tmp_path):
    broken = fake_lean(tmp_path / "on-path")
    broken.write_text("#!/bin/sh\necho no default toolchain >&2; exit 1\n")
    good = fake_lean(tmp_path / "cache/lean-4.33.0")
    toolchain, (note,) = find()
    assert toolchain.lean == good
    assert str(broken) in note and "no default toolchain" in note


def test_no_install_refuses_and_says_what_to_do(tmp_path):
    with pytest.raises(SetupError, match=r"--lean.*doctor --install.*780 MB"):
        find()
    assert not (tmp_path / "cache").exists()


def test_an_install_says_size_and_place_first_and_happens_once(tmp_path, monkeypatch):
    events = []

    async def download(staging, folder):
        events.append("download")
        shutil.move(fake_lean(folder).parent, staging)
        folder.rmdir()

    monkeypatch.setattr(install, "_download", download)
    for _ in range(2):
        toolchain = find_toolchain(None, None, install=True, notify=events.append)
        assert toolchain.lean == tmp_path / "cache/lean-4.33.0/bin/lean"
    note, download_event = events
    assert "780 MB" in note and str(tmp_path / "cache") in note
    assert download_event == "download"


def test_a_failed_install_leaves_nothing(tmp_path):
    with pytest.raises(SetupError, match="could not be installed from conda-forge: no route"):
        find(install=True)
    assert not [path for path in (tmp_path / "cache").iterdir() if path.is_dir()]


def test_a_failed_worker_build_leaves_nothing_and_names_the_version(tmp_path):
    toolchain, _ = find(fake_lean(tmp_path / "new", "4.99.0"))
    with pytest.raises(SetupError, match=r"(?s)4\.99\.0.*only a stand-in"):
        build_worker(toolchain, print)
    assert not [path for path in worker_folder(toolchain).parent.iterdir() if path.is_dir()]


def test_each_toolchain_has_a_worker_of_its_own(tmp_path):
    one, other = (find(fake_lean(tmp_path / name))[0] for name in ("one", "other"))
    assert worker_folder(one) != worker_folder(other)
