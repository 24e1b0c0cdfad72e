"""`tacwright init`, and reading the tactic's uses from a text."""

import pytest
from support.commands import tacwright
from support.projects import lake_build, write_files
from support.stock import stock_complaints

from tacwright.server.editor.install import tactic_source
from tacwright.server.editor.uses import with_holes, without_import

LAKEFILES = {
    "lakefile.toml": 'name = "a"\r\nsrcDir = "src" # mine\r\n[[lean_lib]]\r\nname = "A"',
    "lakefile.lean": 'import Lake\nopen Lake DSL\npackage a where\n  srcDir := "src"\n'
    "  leanOptions := #[⟨`warningAsError, true⟩, ⟨`linter.missingDocs, true⟩]\nlean_lib A -- mine",
}


@pytest.fixture
def init(context):
    return lambda folder: tacwright("init", folder, "--lean", context.program.toolchain.prefix)


@pytest.mark.parametrize("name", LAKEFILES)
def test_either_lakefile_gets_the_import_once(context, init, tmp_path, name):
    write_files(tmp_path, {name: LAKEFILES[name], "src/A.lean": "import Tacwright\n"})
    first = init(tmp_path / "src")
    assert first.returncode == 0, first.stderr
    assert f"Added the library Tacwright to {tmp_path / name}" in first.stdout
    written = (tmp_path / name).read_bytes()
    assert written.startswith(LAKEFILES[name].encode())
    assert written.count(b"\r\n") in (0, written.count(b"\n"))
    lake_build(context, tmp_path, "A")
    assert init(tmp_path).stdout.startswith("Nothing had to change.")
    assert (tmp_path / name).read_bytes() == written
    assert str(tmp_path) not in (tmp_path / "src/.tacwright/Tacwright.lean").read_text("utf-8")


@pytest.mark.parametrize(
    ("lakefile", "complaint"),
    [
        (None, "it is in no Lake project"),
        ('name = "a"\n[[lean_lib]]\nname = "Tacwright"\n', "already has a library of its own"),
        ('name = "a"\nlean_lib = [{name = "A"}]\n', "It is left as it was. Add this to it by hand"),
        ("name = ", "lakefile.toml"),
    ],
)
def test_what_cannot_be_set_up_is_left_as_it_was(init, tmp_path, lakefile, complaint):
    files = {"lakefile.toml": lakefile} if lakefile else {}
    done = init(write_files(tmp_path, files))
    assert done.returncode == 2 and complaint in done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_the_form_for_a_lean_with_no_module_system_compiles(context):
    older = tactic_source("4.20.0")
    assert older.startswith("import Lean") and "meta" not in older.split()
    assert stock_complaints(context, older) == []


def test_uses_become_holes_and_nothing_moves():
    text = (
        'import Tacwright.More\nimport Tacwright -- tacwright\ndef s := "tacwright"\n'
        "example : α := by tacwright (timeout := 7) [f [1, 2], -- α, b\n"
        "  (g, h).1] <;> tacwright?\n"
        "example := by\n  tacwright\n  [x"
    )
    holed, (first, second) = with_holes(text)
    assert (first.timeout, first.hints, second.hints) == (7, ("f [1, 2]", "(g, h).1"), ())
    assert [len(line.encode()) for line in without_import(holed).split("\n")] == [
        len(line.encode()) for line in text.split("\n")
    ]
    assert {holed.encode()[use.start : use.start + 6] for use in (first, second)} == {b"sorry "}
    assert holed.count("tacwright") == 3
    assert without_import(holed).count("import") == 1
