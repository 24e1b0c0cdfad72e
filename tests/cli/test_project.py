"""A Lake project of several modules, from its holes to its audit."""

import pytest
from support.commands import json_lines, tacwright
from support.projects import lake_build, write_files

FILES = {
    "lakefile.toml": 'name = "shop"\n[[lean_lib]]\nname = "Shop"\n',
    "Shop.lean": "-- The whole library.\nimport Shop.Cheap\n",
    "Shop/Price.lean": "@[irreducible] def price := 3\n"
    "unseal price in\ntheorem price_eq : price = 3 := sorry\n",
    "Shop/Middle.lean": "import Shop.Price\n@[simp] theorem same : price = 3 := price_eq\n",
    "Shop/Cheap.lean": "import Shop.Middle\ntheorem cheap : price < 9 := by\n  sorry\n",
}


@pytest.fixture
def run(tmp_path):
    def run(command, *arguments):
        own = ("--policy", "portfolio") * (command == "prove")
        flags = "--json", "--jobs", 2, "--timeout", 600, *own
        return tacwright(command, *arguments, *flags, cwd=tmp_path)

    return run


def outcomes(done):
    return {row["declaration"]: row["outcome"] for row in json_lines(done.stdout)}


def built_files(project):
    return {path: path.stat().st_mtime_ns for path in (project / ".lake/build").rglob("*")}


def test_a_lemma_proved_in_one_file_is_used_in_the_next_and_verify_takes_the_folder(
    context, tmp_path, run
):
    lake_build(context, write_files(tmp_path, FILES), "Shop")
    before = built_files(tmp_path)
    assert outcomes(run("prove", "Shop/Cheap.lean")) == {"cheap": "exhausted"}
    done = run("prove", ".", "--write")
    assert [*outcomes(done).items()] == [("cheap", "proved"), ("price_eq", "proved")]
    assert built_files(tmp_path) == before and "lake build" not in done.stderr

    lake_build(context, tmp_path, "Shop")
    (tmp_path / "Shop/Latin.lean").write_bytes(b"-- caf\xe9")
    checked = run("verify", ".")
    assert [(row["id"], row["outcome"]) for row in json_lines(checked.stdout)] == [
        ("Shop/Cheap.lean", "proved"),
        ("Shop/Latin.lean", "skipped"),
        ("Shop/Middle.lean", "proved"),
        ("Shop/Price.lean", "proved"),
    ]
    assert checked.returncode == 2 and "error: Shop/Latin.lean:1: not UTF-8" in checked.stderr


def test_modules_that_were_never_built_are_compiled_aside(context, tmp_path, run):
    def as_module(text):
        imports = text.partition("\n")[0] * text.startswith("import")
        opened = f"module\n{'public ' * bool(imports)}{imports}\n@[expose] public section\n"
        return opened + text.removeprefix(imports)

    own = {name: as_module(text) for name, text in FILES.items() if name.startswith("Shop/")}
    write_files(tmp_path, FILES | own)
    assert set(outcomes(run("prove", "Shop")).values()) == {"proved"}
    assert not (tmp_path / ".lake/build/lib").exists()


def test_a_proof_that_could_not_be_written_is_not_passed_on(context, tmp_path, run):
    lake_build(context, write_files(tmp_path, FILES), "Shop")
    (tmp_path / "Shop/Price.lean").chmod(0o444)
    assert outcomes(run("prove", ".", "--write")) == {"cheap": "exhausted", "price_eq": "proved"}


def test_an_import_that_does_not_compile_leaves_all_as_they_were_built(context, tmp_path, run):
    lake_build(context, write_files(tmp_path, FILES), "Shop")
    write_files(tmp_path, {"Shop/Middle.lean": FILES["Shop/Middle.lean"] + "#check nothing\n"})
    done = run("prove", ".")
    assert outcomes(done) == {"cheap": "exhausted", "price_eq": "proved"}
    assert "as Lake last built them, since Shop.Middle does not compile" in done.stderr
