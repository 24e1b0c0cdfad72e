"""A Lake project of several modules, from its holes to its audit."""

from support.commands import json_lines, tacwright
from support.projects import lake_build, write_files

FILES = {
    "lakefile.toml": 'name = "shop"\n[[lean_lib]]\nname = "Shop"\n',
    "Shop.lean": "-- The whole library.\nimport Shop.Use\n",
    "Shop/Base.lean": "@[irreducible] def price := 3\n"
    "unseal price in\n@[simp] theorem price_eq : price = 3 := sorry\n",
    "Shop/Use.lean": "import Shop.Base\ntheorem cheap : price < 9 := by\n  sorry\n",
}


def test_prove_says_when_a_build_would_help_and_verify_takes_the_folder(context, tmp_path):
    def run(*arguments):
        return tacwright(*arguments, ".", "--jobs", 1, "--timeout", 600, cwd=tmp_path)

    lake_build(context, write_files(tmp_path, FILES), "Shop")
    first = run("prove", "--write", "--policy", "portfolio")
    assert first.returncode == 1
    assert "Wrote 1 file. After `lake build`, another run" in first.stdout
    lake_build(context, tmp_path, "Shop")
    (tmp_path / "Shop/Latin.lean").write_bytes(b"-- caf\xe9")
    checked = run("verify", "--json")
    assert [(row["id"], row["outcome"]) for row in json_lines(checked.stdout)] == [
        ("Shop/Base.lean", "proved"),
        ("Shop/Latin.lean", "skipped"),
        ("Shop/Use.lean", "rejected"),
    ]
    assert checked.returncode == 2 and "error: Shop/Latin.lean:1: not UTF-8" in checked.stderr
