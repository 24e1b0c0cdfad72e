"""Every command and route has the same view of a project, and follows it as it changes on disk."""

import os
import shutil

import pytest
from support.commands import json_lines, tacwright, write_records
from support.projects import lake_build, write_files
from support.service import serving

from tacwright import (
    Lean,
    Outcome,
    Reward,
    TacwrightError,
    evaluate_async,
    prove_async,
    verify_async,
)
from tacwright.core.settings import Settings
from tacwright.lean.audit import audit_text
from tacwright.lean.locate import Locator
from tacwright.lean.pool import Pool
from tacwright.lean.recheck import audit_and_recheck
from tacwright.lean.watch import Watch

LAKEFILE = 'name = "p"\n{}[[lean_lib]]\nname = "A"\nglobs = ["A.+"]\n{}'
STRICT = 'moreLeanArgs = ["-DautoImplicit=false"]\n'
CAP = "def cap : Nat := 3\n"
CLAIM = "import A.Base\ntheorem c : cap = 3 := by"
AUTO = "theorem pad (count : Nat) : conut ≤ conut + count := "
STALE = "not all of its imports are up to date; run `lake build`"
QUICK = {"policy": "portfolio", "jobs": 1, "timeout": 600}


@pytest.fixture(scope="module")
def built(context, tmp_path_factory):
    files = {"lakefile.toml": LAKEFILE.format("", ""), "A/Base.lean": CAP}
    project = write_files(tmp_path_factory.mktemp("built"), files)
    lake_build(context, project, "A.Base")
    return project


@pytest.fixture
def project(built, tmp_path):
    return shutil.copytree(built, tmp_path / "project")


def test_the_server_follows_builds_and_the_lakefile(context, project):
    statement = {"header": "import A.Base", "formal_statement": "theorem c : cap = 3 := by"}
    with serving("--jobs", 1, cwd=project) as served:

        def outcome(code):
            return served.check(code)["verdict"]["outcome"]

        assert outcome(f"{CLAIM} decide") == outcome(f"import A.Base\n{AUTO}by omega") == "proved"
        state = served.post("/api/states", **statement)["state"]
        (first,) = served.workers()
        lake_build(context, write_files(project, {"A/Base.lean": CAP.replace("3", "4")}), "A.Base")
        assert outcome(f"{CLAIM} decide") == "rejected"
        (second,) = served.workers()
        assert second != first
        (record,) = served.post("/api/verify", records=[{**statement, "proof": "rfl"}])["results"]
        assert record["outcome"] == "rejected"
        step = served.http.post(f"/api/states/{state}/step", json={"tactic": "decide"})
        assert step.status_code == 404 and "built" in step.json()["detail"]
        write_files(project, {"lakefile.toml": LAKEFILE.format(STRICT, "")})
        assert outcome(f"import A.Base\n{AUTO}by omega") == "rejected"
        assert served.workers() == [second]


def test_warm_python_objects_follow_a_build(context, project):
    header, statement = "import A.Base", "theorem c : cap = 3 := by"
    record = {"header": header, "formal_statement": statement}
    with Lean(project, jobs=1, timeout=600) as lean, Reward(project=project, jobs=1) as reward:
        session = lean.open(statement, header)
        step = session.run(session.root, "decide")
        lake_build(context, project, "A.Base")  # It has nothing to do.
        assert session.audit(step).valid and reward(completions=["decide"], **record) == [1.0]
        lake_build(context, write_files(project, {"A/Base.lean": CAP.replace("3", "4")}), "A.Base")
        with pytest.raises(TacwrightError, match="built again"):
            session.audit(step)
        assert lean.open(statement, header).audit("decide").outcome is Outcome.REJECTED
        assert not lean.verify([{**record, "proof": "decide"}])[0].valid
        assert reward(completions=["decide"], **record) == [0.0]


async def test_a_pool_follows_the_artifact_cache_however_old_its_context(
    context, tmp_path, monkeypatch
):
    monkeypatch.setenv("LAKE_CACHE_DIR", str(tmp_path / "artifacts"))
    files = {"lakefile.toml": LAKEFILE.format("enableArtifactCache = true\n", "")}
    first, second = (write_files(tmp_path / name, files) for name in ("first", "second"))

    def build(text):
        for checkout in (first, second):
            lake_build(context, write_files(checkout, {"A/Base.lean": text}), "A.Base")
        assert not list(second.rglob("*.olean"))

    build(CAP)
    kept = Locator(Settings(), print).context(second)
    proof = {"trusted": CLAIM, "untrusted": " decide", "is_proof": True}
    async with Pool(1) as pool:

        async def is_three():
            return (await audit_text(pool, kept, **proof, seconds=600)).valid

        assert await is_three()
        (worker,) = pool.workers
        assert await is_three() and pool.workers == [worker]
        second_opinion = await audit_and_recheck(
            pool, kept, command="leanchecker", **proof, seconds=600
        )
        assert second_opinion.valid, second_opinion.detail
        build(CAP.replace("3", "4"))
        assert not await is_three() and worker not in pool.workers
        write_files(second, {"A/Base.lean": CAP.replace("3", "5")})
        notes, proof["trusted"] = [], CLAIM.replace("3", "4")
        fresh = Locator(Settings(), notes.append).context(second)
        assert (await audit_text(pool, fresh, **proof, seconds=600)).valid
        assert notes == [f"a text that imports A.Base: {STALE}"]


async def test_records_get_the_warning_about_an_import_that_was_edited(project, caplog):
    write_files(project, {"A/Base.lean": CAP + "-- Edited.\n"})
    records = [{"name": f"c{n}", "formal_statement": CLAIM, "proof": "decide"} for n in range(3)]
    file = write_records(project / "records.jsonl", records)
    assert all(result.valid for result in await verify_async(file, jobs=1))
    await evaluate_async(file, run=project / "run", limit=1, **QUICK)
    assert caplog.messages == [f"a text that imports A.Base: {STALE}"] * 2


def test_a_header_brings_the_plugins_of_what_it_imports(context, tmp_path):
    # The interpreter has no code for this function, so it runs only from the compiled library.
    code = '@[extern c inline "#1 + 1"] opaque next (n : UInt8) : UInt8\ndef two := next 1\n'
    lakefile = 'name = "p"\n[[lean_lib]]\nname = "A"\nprecompileModules = true\n'
    files = {"lakefile.toml": lakefile, "A.lean": "import A.Base\n", "A/Base.lean": code}
    lake_build(context, write_files(tmp_path, files), "A")
    record = {"header": "import A.Base\n#guard two == 2\n", "statement": "example : 1 < 2 := by"}
    write_records(tmp_path / "set.jsonl", [{**record, "name": "t", "proof": "decide"}])
    verified = tacwright("verify", "set.jsonl", "--jobs", 1, cwd=tmp_path)
    assert verified.returncode == 0, verified.stdout
    flags = ("--run", "run", "--policy", "portfolio", "--jobs", 1, "--timeout", 600, "--json")
    assert json_lines(tacwright("eval", "set.jsonl", *flags, cwd=tmp_path).stdout)[0]["proved"] == 1


async def test_prove_takes_a_library_s_arguments_and_its_linked_modules(context, project, tmp_path):
    outside = write_files(tmp_path, {"Shared.lean": f"{CLAIM}\n  sorry\n{AUTO}sorry\n"})
    lake_build(
        context, write_files(project, {"lakefile.toml": LAKEFILE.format("", STRICT)}), "A.Base"
    )
    (link := project / "A/Linked.lean").symlink_to(outside / "Shared.lean")
    (result,) = await prove_async(link, write=True, **QUICK)
    assert [hole.outcome for hole in result.holes] == [Outcome.PROVED, Outcome.BROKEN_STATEMENT]
    assert link.is_symlink() and (outside / "Shared.lean").read_text().count("sorry") == 1


async def test_holes_are_no_errors_where_warnings_are(tmp_path):
    text = "theorem t : 1 < 2 ∧ 2 < 3 := ⟨sorry, by first | decide | sorry⟩\n"
    text += "theorem u (n : Nat) : n < n + 1 ∧ n ≤ n := ⟨sorry, sorry⟩\n"
    lakefile = LAKEFILE.format("leanOptions = { warningAsError = true }\n", "")
    write_files(tmp_path, {"lakefile.toml": lakefile, "A/Holes.lean": text})
    (result,) = await prove_async(tmp_path / "A/Holes.lean", **QUICK)
    assert result.lean_errors == ()
    assert [(hole.outcome, hole.complete) for hole in result.holes] == [(Outcome.PROVED, True)] * 3


@pytest.mark.parametrize("many", [0, 100])
def test_a_watch_sees_each_kind_of_change_in_a_small_or_a_large_tree(tmp_path, many):
    write_files(tmp_path, {"lib/A/B.olean": "1", "lib/A/notes.txt": ""})
    (tmp_path / "lib/A/loop").symlink_to(tmp_path / "lib")
    watched = Watch((".olean",), many=many)
    places = [str(tmp_path / "lib"), str(tmp_path / "later")]

    def is_changed_by(change):
        for folder in (tmp_path / "lib", tmp_path / "lib/A"):
            os.utime(folder, (0, 0))
        before = watched.look(places)
        change()
        return watched.look(places) != before

    assert not is_changed_by(lambda: write_files(tmp_path, {"lib/A/more.txt": ""}))
    assert is_changed_by(lambda: write_files(tmp_path, {"lib/A/C.olean": "22"}))
    assert is_changed_by(lambda: (tmp_path / "lib/A/C.olean").replace(tmp_path / "lib/A/B.olean"))
    if many:
        assert is_changed_by(lambda: write_files(tmp_path, {"lib/A/B.olean": "333"}))
    assert is_changed_by((tmp_path / "lib/A/B.olean").unlink)
    assert is_changed_by(lambda: write_files(tmp_path, {"later/D.olean": ""}))
