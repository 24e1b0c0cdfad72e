"""Small Lake projects, and stand-ins for toolchains."""

import os
import subprocess
from pathlib import Path

import platformdirs
from support.commands import PATIENCE

WITH_PATH_DEPENDENCY = {
    "app/lakefile.toml": 'name = "app"\n[[require]]\nname = "lib"\npath = "../lib"\n'
    '[[lean_lib]]\nname = "App"\n',
    "app/App.lean": "import Defs\ntheorem c : 0 < cap := sorry\n",
    "lib/lakefile.toml": 'name = "lib"\n[[lean_lib]]\nname = "Defs"\n',
    "lib/Defs.lean": "def cap := 3\n",
}


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def lake_build(context, project, *targets):
    toolchain = context.program.toolchain
    command = [toolchain.tool("lake"), "build", *targets]
    subprocess.run(command, cwd=project, env=toolchain.environment(), check=True, timeout=PATIENCE)


def fake_lean(prefix, version="4.33.0"):
    """An executable that answers as Lean does when asked what and where it is."""
    lean = prefix / "bin" / "lean"
    lean.parent.mkdir(parents=True, exist_ok=True)
    lean.write_text(
        f'#!/bin/sh\nif [ "$1" = --print-prefix ]; then echo "{prefix}"\n'
        f'elif [ "$1" = --version ]; then echo "Lean (version {version}, Release)"\n'
        "else echo 'it is only a stand-in' >&2; exit 1; fi\n"
    )
    lean.chmod(0o755)
    return lean


def without_lean(folder):
    """Environment variables under which no Lean is to be found."""
    return {
        "PATH": str(folder / "on-path" / "bin"),
        "ELAN_HOME": str(folder / "elan"),
        "TACWRIGHT_CACHE": str(folder / "cache"),
    }


def own_cache(folder):
    """Environment variables for a cache in `folder`, with the usual Lean and worker."""
    usual = os.environ.get("TACWRIGHT_CACHE") or platformdirs.user_cache_path("tacwright")
    for entry in filter(Path.is_dir, Path(usual).absolute().iterdir()):
        if entry.name not in ("proofs", "learning", "native"):
            (folder / entry.name).symlink_to(entry)
    return {"TACWRIGHT_CACHE": str(folder), "TACWRIGHT_SUBGOAL_CACHE": ""}
