"""Splits, resuming and failures, on real Lean."""

import fcntl
import json
import os
from dataclasses import replace

import pytest
from support.commands import running, tacwright, wait_until
from support.projects import lake_build, write_files

from tacwright.core.errors import InputError, SetupError
from tacwright.evaluation.library import library_problems
from tacwright.extraction.reader import is_extraction, open_extraction
from tacwright.extraction.run import ExtractSettings, extract
from tacwright.extraction.splits import split_of
from tacwright.lean.locate import Locator


def facts(name, count):
    return "".join(
        f"theorem {name}{n} : '{name}' = '{name}' ∧ {n} = {n} := ⟨rfl, rfl⟩\n" for n in range(count)
    )


async def run(names, out, **chosen):
    settings = ExtractSettings(**{"jobs": 1, "validation": 0, "test": 0, **chosen})
    return await extract([str(name) for name in names], out, settings, print)


def splits(out):
    return {theorem.name: theorem.split for theorem in open_extraction(out).theorems()}


async def test_splits_are_seeded_and_stay_as_files_are_added(tmp_path):
    source = write_files(tmp_path / "src", {"A.lean": facts("a", 40)})
    out, shares = tmp_path / "out", {"validation": 0.25, "test": 0.25}
    counts = await run([source], out, **shares)
    first = splits(out)
    assert all(3 <= sizes["theorems"] <= 28 for sizes in counts["splits"].values())
    assert all(step.split == first[step.theorem] for step in open_extraction(out).steps())
    assert {t.split for t in open_extraction(out).theorems("test")} == {"test"}

    write_files(source, {"0.lean": facts("b", 20)})
    assert (await run([source], out, **shares))["reused"] == 1
    assert len(splits(out)) == 60 and first.items() <= splits(out).items()

    assert (await run([source], out, seed=1, **shares))["reused"] == 2
    assert not first.items() <= splits(out).items()

    await run([source], out, split_by="file", **shares)
    assert len({(name[0], split) for name, split in splits(out).items()}) == 2


async def test_duplicates_of_a_held_out_statement_leave_training(tmp_path):
    text = (
        "theorem held.{u} {α : Type u} (xs : List α) : xs ++ [] = xs := by simp\n"
        "theorem twin.{v} (β : Type v) : ∀ {ys : List β}, ys ++ [] = ys := by simp\n"
        "theorem other.{u} {α : Type u} (xs : List α) : [] ++ xs = xs := by simp\n"
    )
    source, out = write_files(tmp_path / "src", {"A.lean": text}), tmp_path / "out"
    await run([source], out)
    held, twin, other = theorems = list(open_extraction(out).theorems())
    assert held.key == twin.key != other.key

    def dealt(seed):
        return [split_of(t, ExtractSettings(validation=0, test=0.5, seed=seed)) for t in theorems]

    seed = next(seed for seed in range(1000) if dealt(seed) == ["test", "train", "train"])
    counts = await run([source], out, test=0.5, seed=seed)
    assert counts["left_out"]["duplicate"] == 1
    assert list(open_extraction(out).theorems()) == [other, replace(held, split="test")]
    assert [step.theorem for step in open_extraction(out).steps("train")] == ["other"]


async def test_changed_sources_and_settings_and_damaged_parts_are_traced_again(tmp_path):
    native = "theorem n : 10 < 20 := by native_decide\n"
    source, out = write_files(tmp_path / "src", {"A.lean": facts("a", 1)}), tmp_path / "out"
    await run([source], out)
    write_files(source, {"A.lean": native})
    counts = await run([source], out)
    assert (counts["reused"], counts["theorems"], counts["left_out"]["unaudited"]) == (0, 0, 1)
    assert (await run([source], out, allow_native=True))["theorems"] == 1
    (part,) = out.glob("parts/*.gz")
    part.write_bytes(part.read_bytes()[:40])
    counts = await run([source], out, allow_native=True)
    assert (counts["reused"], counts["theorems"]) == (0, 1)


async def test_a_project_gives_its_library_problems(tmp_path, context, pool):
    files = {
        "lakefile.toml": 'name = "toy"\n[[lean_lib]]\nname = "Toy"\nglobs = ["Toy.+"]\n',
        "Toy/A.lean": "def n := 1\nprivate theorem same : n = n := sorry\n",
        "Toy/B.lean": "\ufeffimport Toy.A\r\n  private theorem same :\r\n    n = 1 := rfl",
    }
    project, out = write_files(tmp_path / "toy", files), tmp_path / "out"
    lake_build(context, project, "Toy.A")
    await run(["Toy"], out, project=project)
    (theorem,) = open_extraction(out).theorems()
    locator = Locator(ExtractSettings(project=project), print)
    _, problem = [problem async for problem in library_problems(["Toy"], pool, locator)]
    assert (theorem.name, theorem.statement) == (problem.id, problem.statement)
    assert (theorem.name, theorem.module) == ("same#2", "Toy.B")

    os.utime(project / ".lake/build/lib/lean/Toy/A.olean", (1, 1))
    assert (await run(["Toy"], out, project=project))["reused"] == 1


def test_a_file_that_fails_is_reported_and_the_others_are_kept(tmp_path):
    files = {
        "Good.lean": facts("a", 2),
        "Import.lean": "import Missing\n" + facts("b", 1),
        "Exit.lean": facts("c", 1) + "#eval (IO.Process.exit 3 : IO Unit)\n",
    }
    source = write_files(tmp_path / "src", files)
    (source / "Latin.lean").write_bytes(b"-- \xe9\n")
    done = tacwright("extract", source, "--out", tmp_path / "out", "--json", "--jobs", 2)
    counts = json.loads(done.stdout)
    causes = {
        failure["file"].rpartition("/")[2]: failure["cause"] for failure in counts["failures"]
    }
    assert (done.returncode, counts["files"], counts["theorems"]) == (1, 4, 2)
    assert "Missing" in causes["Import.lean"] and "not UTF-8" in causes["Latin.lean"]
    assert "after line 1" in causes["Exit.lean"]
    assert done.stderr.count("not extracted") == 3


def test_a_killed_run_resumes(tmp_path):
    gate, out = tmp_path / "gate", tmp_path / "out"
    wait = f'#eval do while !(← System.FilePath.pathExists "{gate}") do IO.sleep 20\n'
    files = {"Large.lean": facts("a", 20), "Small.lean": wait + facts("b", 1)}
    command = ("extract", write_files(tmp_path / "src", files), "--out", out, "--jobs", 1)
    with running(*command) as process:
        wait_until(lambda: any(out.glob("parts/*.gz")) or process.poll() is not None)
    assert not is_extraction(out)
    gate.touch()
    done = tacwright(*command)
    assert done.returncode == 0
    assert done.stdout.startswith(f"2 of 2 files extracted to {out} (1 unchanged)")
    assert len(splits(out)) == 21


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("No.Such", "^No.Such: no such module"),
        ("gone/A.lean", "no such file or folder"),
        ("notes.txt", "not a .lean file"),
        ("empty", "has no .lean file"),
    ],
)
async def test_bad_names_are_refused_before_any_work(tmp_path, monkeypatch, name, complaint):
    monkeypatch.chdir(write_files(tmp_path, {"notes.txt": "", "empty/notes.txt": ""}))
    with pytest.raises(InputError, match=complaint):
        await run([name], tmp_path / "out")
    assert not (tmp_path / "out").exists()


async def test_folders_that_are_not_ours_to_write_are_refused(tmp_path):
    source, out = write_files(tmp_path / "src", {"A.lean": "def a := 1\n"}), tmp_path / "out"
    with pytest.raises(InputError, match="holds other files"):
        await run([source], source)
    with pytest.raises(InputError, match="cannot be written"):
        await run([source], source / "A.lean")
    await run([source], out)
    with (out / "parts" / "lock").open() as lock, pytest.raises(InputError, match="another"):
        fcntl.flock(lock, fcntl.LOCK_EX)
        await run([source], out)
    (out / "steps" / "test.parquet").write_text("cut short")
    with pytest.raises(InputError, match=r"test\.parquet: cannot be read"):
        list(open_extraction(out).steps())
    (out / "extraction.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="newer Tacwright"):
        await run([source], out)


async def test_bad_settings_are_refused(tmp_path):
    with pytest.raises(InputError, match="more than 1"):
        ExtractSettings.checked(validation=0.6, test=0.6)
    with pytest.raises(InputError, match="split_by"):
        ExtractSettings.checked(split_by="module")
    with pytest.raises(SetupError, match="cannot use leanprover-community/repl"):
        await run(["Init.Core"], tmp_path / "out", repl=tmp_path / "repl")
