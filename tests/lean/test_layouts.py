"""On Lake projects of many layouts, `verify` passes just the modules that `lake build` accepts.

In each, a module called `Yes` is right and one called `No` is wrong, because of the layout.
"""

import shutil
import subprocess

import pytest
from support.commands import PATIENCE
from support.projects import lake_build, write_files

from tacwright import verify_async

AUTO = "theorem pad (count : Nat) : conut ≤ conut + count := Nat.le_add_right ..\n"
"""Right only under `autoImplicit`."""
DEEP = "theorem deep : (List.range 300).length = 300 := by decide\n"
"""Too deep for the default `maxRecDepth`."""
UNUSED = "theorem idle (n : Nat) (h : 0 < n) : n = n := rfl\n"
CAP = "def cap : Nat := 3\n"
STRICT = 'moreLeanArgs = ["-DautoImplicit=false"]\n'
DSL = "import Lake\nopen Lake DSL\n"


def library(settings="", name="A"):
    return f'[[lean_lib]]\nname = "{name}"\nglobs = ["{name}.+"]\n{settings}'


def toml(*parts):
    return {"lakefile.toml": "".join(('name = "p"\n', *parts))}


def cap_is(value, module="A.Base"):
    return f"import {module}\ntheorem c : cap = {value} := by decide\n"


def named(module):
    """Right only in a module of that name."""
    check = f'#guard (toString ``own).startsWith "_private.{module}."\n'
    return f"private theorem own : True := trivial\n{check}"


LAYOUTS = {
    "arguments of one library": toml(library(STRICT), library(name="B"))
    | {"A/No.lean": AUTO, "B/Yes.lean": AUTO},
    "arguments of the package, in two words and weak": toml(
        'moreLeanArgs = ["-D", "autoImplicit=false", "--tstack=9000"]\n',
        library('weakLeanArgs = ["-DmaxRecDepth=4000"]\n'),
    )
    | {"A/No.lean": AUTO, "A/Yes.lean": DEEP},
    "options over arguments": toml(
        'moreLeanArgs = ["-DautoImplicit=true", "-DmaxRecDepth=100"]\n',
        library("leanOptions = { autoImplicit = false, maxRecDepth = 4000 }\n"),
    )
    | {"A/No.lean": AUTO, "A/Yes.lean": DEEP},
    "options for the editor alone": toml(
        "moreServerOptions = { maxRecDepth = 4000, autoImplicit = false }\n", library()
    )
    | {"A/No.lean": DEEP, "A/Yes.lean": AUTO},
    "warnings as errors": toml(
        library("leanOptions = { warningAsError = true }\n"),
        library('moreLeanArgs = ["-E", "linter.unusedVariables"]\n', "B"),
        library(name="C"),
    )
    | {"A/No.lean": UNUSED, "B/No.lean": UNUSED, "C/Yes.lean": UNUSED},
    "a lakefile that calculates": {
        "lakefile.lean": f'{DSL}def flag := "-DautoImplicit=" ++ toString (1 == 2)\n'
        "package p where\n  leanOptions := #[⟨`pp.proofs, true⟩, ⟨`pp.proofs.withType, false⟩]\n"
        "lean_lib A where\n  globs := #[.submodules `A]\n  moreLeanArgs := #[flag]\n",
        "A/No.lean": AUTO,
        "A/Yes.lean": named("A.Yes"),
    },
    "folders and roots of its own": toml(
        'srcDir = "my src"\nbuildDir = "out"\n',
        f'[[lean_lib]]\nname = "L"\nsrcDir = "lib"\nroots = ["A"]\n{STRICT}',
    )
    | {
        "my src/lib/A.lean": "",
        "my src/lib/A/Base.lean": CAP,
        "my src/lib/A/Yes.lean": cap_is(3) + named("A.Yes"),
        "my src/lib/A/No.lean": AUTO,
    },
    "executables": toml(
        f'[[lean_exe]]\nname = "x"\nroot = "No"\n{STRICT}',
        '[[lean_exe]]\nname = "y"\nroot = "Yes"\nsrcDir = "app"\n',
    )
    | {"No.lean": AUTO, "app/Yes.lean": AUTO + named("Yes")},
    "a dependency that shares a root": toml(
        '[[require]]\nname = "dep"\npath = "../dep"\n',
        '[[lean_lib]]\nname = "A"\nroots = ["A.Own", "A.Yes", "A.No"]\n',
    )
    | {
        "../dep/lakefile.toml": 'name = "dep"\n[[lean_lib]]\nname = "D"\nroots = ["A.Base"]\n',
        "../dep/A/Base.lean": CAP,
        "A/Own.lean": "",
        "A/Yes.lean": "import A.Own\n" + cap_is(3),
        "A/No.lean": "import A.Own\n" + cap_is(4),
    },
    "links to files outside": toml(library(STRICT + "leanOptions = { maxRecDepth = 4000 }\n"))
    | {
        "A/Base.lean": CAP,
        "../outside/One.lean": cap_is(3) + DEEP + named("A.Yes"),
        "../outside/Two.lean": AUTO,
        "A/Yes.lean": "-> ../../outside/One.lean",
        "A/No.lean": "-> ../../outside/Two.lean",
    },
    "the module system": toml(library())
    | {
        "A/Base.lean": "module\npublic def cap : Nat := 3\n",
        "A/Yes.lean": "module\n" + cap_is(3, "all A.Base"),
        "A/No.lean": "module\n" + cap_is(3),
    },
    "a second checkout under the artifact cache": toml("enableArtifactCache = true\n", library())
    | {"A/Base.lean": CAP, "A/Yes.lean": cap_is(3), "A/No.lean": cap_is(4)},
}


def lay_out(project, files):
    links = {name: text[3:] for name, text in files.items() if text.startswith("-> ")}
    project.mkdir()
    write_files(project, {name: files[name] for name in files.keys() - links.keys()})
    for name, target in links.items():
        (project / name).symlink_to(target)
    return project


def accepted_by_lake(context, project, modules):
    toolchain = context.program.toolchain
    command = [toolchain.tool("lake"), "build", *(f"+{module}" for module in modules)]
    environment = toolchain.environment()
    done = subprocess.run(
        command, cwd=project, env=environment, capture_output=True, text=True, timeout=PATIENCE
    )
    _, _, failures = (done.stdout + done.stderr).partition("logged failures:")
    assert bool(failures) == bool(done.returncode), done.stderr
    return {module: f"- {module}\n" not in failures for module in modules}


@pytest.mark.parametrize("layout", LAYOUTS)
async def test_verify_agrees_with_lake_build(context, tmp_path, monkeypatch, caplog, layout):
    monkeypatch.setenv("LAKE_CACHE_DIR", str(tmp_path / "artifacts"))
    project = lay_out(tmp_path / "project", LAYOUTS[layout])
    if "second checkout" in layout:
        lake_build(context, shutil.copytree(project, tmp_path / "first"), "A.Base")
    files = [project / name for name in LAYOUTS[layout] if name.endswith(("Yes.lean", "No.lean"))]
    modules = {
        str(file): ".".join([file.parent.name] * (len(file.parent.name) == 1) + [file.stem])
        for file in files
    }
    by_lake = accepted_by_lake(context, project, modules.values())
    assert by_lake == {module: module.endswith("Yes") for module in modules.values()}
    if "second checkout" in layout:
        assert not list(project.rglob("Base.olean"))
    results = [r for r in await verify_async(project, jobs=1, timeout=600) if r.id in modules]
    assert {modules[r.id]: r.valid for r in results} == by_lake, results
    assert [r.input_error for r in results if r.input_error] + caplog.messages == []
