"""Other releases of Lean and other systems: the kernel's note, elan, and memory on macOS."""

import ctypes
import json
import os
import struct
import subprocess
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from support.commands import json_lines, tacwright, write_records
from support.projects import fake_lean, without_lean, write_files

from tacwright.core.settings import Settings
from tacwright.lean import install, locate, memory
from tacwright.lean.build import BuildFailure
from tacwright.lean.cache import cache_folder
from tacwright.lean.locate import Locator
from tacwright.lean.releases import kernel_note


def test_kernels_up_to_4_33_0_are_noted():
    for version in ("4.9.0", "4.24.0", "4.32.2", "4.33.0-rc2", "4.33.0", "4.34.0-rc1"):
        assert version in kernel_note(version) and "4.33.1" in kernel_note(version)
    for version in ("4.33.1", "4.33.10", "4.34.0-rc2", "4.34.1", "4.100.0-nightly-2032-01-01"):
        assert kernel_note(version) is None


def test_a_default_that_cannot_work_gives_way_and_only_then_is_lean_installed(
    tmp_path, monkeypatch
):
    for name, value in without_lean(tmp_path).items():
        monkeypatch.setenv(name, value)
    fake_lean(tmp_path / "on-path", "4.9.0")
    for version in ("4.8.0", "4.30.0"):
        fake_lean(tmp_path / f"elan/toolchains/leanprover--lean4---v{version}", version)
    tried = []

    def build_worker(toolchain, notify):
        tried.append(toolchain.version)
        raise BuildFailure(f"{toolchain.version} does not build")

    async def download(staging, folder):
        fake_lean(staging)

    monkeypatch.setattr(locate, "build_worker", build_worker)
    monkeypatch.setattr(install, "_download", download)
    for allowed, last in [(False, []), (True, ["4.33.0"])]:
        tried.clear()
        with pytest.raises(BuildFailure, match=r"4\.9\.0 does not build"):
            Locator(Settings(install=allowed), print).context()
        assert tried == ["4.9.0", "4.30.0", "4.8.0", *last]


@pytest.fixture
def under_elan(context, tmp_path):
    """An environment with real elan, whose default cannot build the worker. Nothing is fetched."""
    if not os.environ.get("TACWRIGHT_ELAN"):
        pytest.skip("TACWRIGHT_ELAN does not name an elan executable")
    elan = Path(os.environ["TACWRIGHT_ELAN"]).absolute()
    env = without_lean(tmp_path) | {"PATH": f"{elan.parent}{os.pathsep}{os.defpath}"}
    fake_lean(tmp_path / "old", "4.9.0")
    (tmp_path / "old/lib").mkdir()
    for command in [
        ("toolchain", "link", "old", tmp_path / "old"),
        ("toolchain", "link", "linked", context.program.toolchain.prefix),
        ("default", "old"),
    ]:
        subprocess.run([elan, *command], env=os.environ | env, check=True, capture_output=True)
    built = context.program.folder
    (tmp_path / "cache/workers").mkdir(parents=True)
    (tmp_path / "cache/workers" / built.name).symlink_to(built)
    (tmp_path / "cache/modules").symlink_to(cache_folder() / "modules")
    return env


def test_elans_default_gives_way_outside_a_project(under_elan, context, tmp_path):
    record = {"formal_statement": "theorem t : 1 < 2 := by", "proof": " decide"}
    file = write_records(tmp_path / "one.jsonl", [record])
    done = tacwright("verify", file, "--json", "--no-install", cwd=tmp_path, env=under_elan)
    (row,) = json_lines(done.stdout)
    assert (row["outcome"], row["lean_version"]) == ("proved", context.program.toolchain.version)
    assert "Lean 4.9.0" in done.stderr and "cannot run Tacwright" in done.stderr


@pytest.mark.parametrize("pinned", ["linked", "old"])
def test_a_projects_toolchain_is_used_and_never_gives_way(under_elan, context, tmp_path, pinned):
    files = {"lakefile.toml": 'name = "demo"', "lean-toolchain": f"{pinned}\n"}
    project = write_files(tmp_path / "demo", files)
    report = json.loads(tacwright("doctor", "--json", cwd=project, env=under_elan).stdout)
    works = pinned == "linked"
    assert (report["ok"], report["found_by"]) == (works, "the project's lean-toolchain")
    assert report["version"] == (context.program.toolchain.version if works else "4.9.0")


def test_on_macos_the_footprint_is_counted_and_not_the_resident_size(monkeypatch):
    def proc_pid_rusage(pid, flavor, usage):
        if (pid, flavor) != (os.getpid(), 0):
            return -1
        # A UUID and ten counters, of which the seventh and the eighth are these two sizes.
        filled = struct.pack("16x10Q", 1, 2, 3, 4, 5, 6, 9 << 30, 200 << 20, 7, 8)
        assert ctypes.sizeof(usage._obj) == len(filled)
        ctypes.memmove(usage, filled, len(filled))
        return 0

    library = SimpleNamespace(proc_pid_rusage=proc_pid_rusage)
    monkeypatch.setattr(memory, "_ON_MACOS", True)
    monkeypatch.setattr(memory, "_system_library", lambda: library)
    assert memory.private_memory(psutil.Process()) == 200 << 20
    with pytest.raises(psutil.NoSuchProcess):
        memory.private_memory(SimpleNamespace(pid=0))
