"""The package works when it is installed from a wheel, away from the checkout."""

import subprocess
import sys
import sysconfig
import venv
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest
from support.commands import PATIENCE

ROOT = Path(__file__).parents[1]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    (built,) = folder.iterdir()
    return built


def test_the_wheel_has_every_source_file_and_does_not_need_torch(wheel):
    sources = {
        path.relative_to(ROOT / "src").as_posix()
        for path in (ROOT / "src/tacwright").rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert "tacwright/lean/worker/Tacwright/Audit.lean" in sources
    with zipfile.ZipFile(wheel) as archive:
        assert sources <= set(archive.namelist())
        (name,) = [name for name in archive.namelist() if name.endswith("/METADATA")]
        needs = message_from_bytes(archive.read(name)).get_all("Requires-Dist")
    assert not [need for need in needs if "torch" in need and "extra" not in need]


def test_prove_works_from_the_installed_wheel(context, wheel, tmp_path):
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    python = home / "bin/python"
    install = ["install", "--quiet", "--no-deps", "--no-index", "--no-compile", wheel]
    run(sys.executable, "-m", "pip", "--python", python, *install, cwd=tmp_path)
    # This lends it our dependencies. The link to the checkout is a .pth file, which does not carry.
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    found = run(python, "-c", "import tacwright; print(tacwright.__file__)", cwd=tmp_path)
    assert Path(found.stdout.strip()).is_relative_to(packages)
    (tmp_path / "A.lean").write_text("example (n : Nat) : n < n + 1 := by sorry\n")
    command = [home / "bin/tacwright", "prove", "A.lean", "--write", "--timeout", "900"]
    done = run(*command, cwd=tmp_path)
    assert "sorry" not in (tmp_path / "A.lean").read_text()
    # The same worker source has the same place in the cache.
    assert "Building" not in done.stderr
