"""What only the REPL back end has: how it is chosen, its restarts, and its gaps."""

import asyncio
import json
import shutil
from dataclasses import replace

import pytest
from support.commands import json_lines, tacwright
from support.holes import AMPLE, after, audit_proof, last_hole
from support.projects import fake_lean, lake_build, write_files

from tacwright.core.errors import LeanFailure, SetupError
from tacwright.core.outcomes import Outcome
from tacwright.core.settings import Settings
from tacwright.lean import build, locate
from tacwright.lean.locate import Locator
from tacwright.lean.repl import process, program

TRUE = "theorem t : 1 < 2 := by"
LAKEFILE = """name = "demo"
leanOptions = { autoImplicit = false, weak.linter.unheard.of = true }
[[lean_lib]]
name = "Demo"
"""


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def unbuildable(tmp_path, monkeypatch):
    """The worker's source has an error, as it has for another release of Lean."""
    source = write_files(tmp_path / "worker", {"Tacwright/Main.lean": "def main := gone"})
    monkeypatch.setattr(build, "SOURCE", source)
    monkeypatch.setattr(build, "cache_folder", lambda: tmp_path / "cache")
    # No other Lean of this machine takes its place.
    monkeypatch.setattr(locate, "toolchains", lambda *_, **__: ())


def test_a_failed_build_is_remembered_and_the_error_says_how_to_get_a_repl(context, unbuildable):
    notes = []
    for _ in range(2):
        with pytest.raises(SetupError, match=r"(?s)does not build.*lake build repl.*--repl"):
            Locator(Settings(), notes.append).context()
    assert sum("Building" in note for note in notes) == 1


def test_a_failure_that_is_not_leans_verdict_on_the_source_is_tried_again(unbuildable, tmp_path):
    notes = []
    for _ in range(2):
        with pytest.raises(SetupError, match="only a stand-in"):
            Locator(Settings(lean=fake_lean(tmp_path / "lean")), notes.append).context()
    assert sum("Building" in note for note in notes) == 2


async def test_the_projects_repl_is_used_with_its_modules_and_options(
    on_repl, repl, unbuildable, own_pool, tmp_path
):
    files = {"lakefile.toml": LAKEFILE, "Demo.lean": "theorem lent : 1 = 2 := sorry\ndef two := 2"}
    project = write_files(tmp_path / "demo", files)
    lake_build(on_repl, project, "Demo")
    # A script that stays between us and the REPL, as `lake exe` does.
    binary = script(project / ".lake/packages/REPL/.lake/build/bin/repl", f'"{repl}"; exit $?')
    lean = Locator(Settings(), print).context(project / "Demo.lean")
    assert lean.program.binary == binary

    async def outcome(statement, proof):
        verdict = await audit_proof(own_pool, lean, f"import Demo\n{statement}", proof)
        return verdict.outcome, verdict.detail

    assert await outcome("example : two = 2 :=", " rfl") == (Outcome.PROVED, "")
    assert (await outcome("example (x : α) : x = x :=", " rfl"))[0] is Outcome.BROKEN_STATEMENT
    assert "`lent`, which uses `sorry`" in (await outcome("example : 1 = 2 :=", " lent"))[1]
    assert "Lean.Expr" in (await outcome("example : Nonempty Type :=", " ⟨Lean.Expr⟩"))[1]
    assert own_pool.workers[0].process.sample() > 50 << 20


def test_an_older_lake_is_asked_in_its_own_way(tmp_path, monkeypatch):
    lean = fake_lean(tmp_path / "old", "4.9.0")
    answer = json.dumps({"paths": {}, "setupOptions": {"autoImplicit": False}})
    script(
        lean.with_name("lake"),
        'case "$*" in env) echo LEAN_PATH=lib;; *--no-cache*) echo unknown option >&2; exit 1;;\n'
        f"*) echo '{answer}';; esac",
    )
    project = write_files(tmp_path / "demo", {"lakefile.lean": "", "Demo/Basic.lean": ""})
    monkeypatch.setattr(locate, "prepare_repl", lambda t, b, _: program.ReplProgram(t, b, tmp_path))
    monkeypatch.setattr(locate, "require_self_test", lambda *_: None)
    setup = (
        Locator(Settings(lean=lean, repl=lean), print).context(project / "Demo/Basic.lean").setup
    )
    assert (setup.module, setup.options) == ("Demo.Basic", (("autoImplicit", "false"),))


@pytest.mark.parametrize(
    ("body", "words"),
    [(None, "no such executable"), ("exit 3", "not a working"), ("exec cat", "not a working")],
)
def test_what_is_no_repl_is_refused(on_repl, tmp_path, body, words):
    binary = script(tmp_path / "repl", body) if body else tmp_path / "repl"
    text = write_files(tmp_path, {"A.lean": f"{TRUE} decide"}) / "A.lean"
    done = tacwright("verify", text, "--repl", binary)
    assert (done.returncode, words in done.stderr, str(binary) in done.stderr) == (2, True, True)


async def test_what_ends_before_its_first_request_is_no_repl_either(context, tmp_path):
    binary = script(tmp_path / "repl", "exit 3")
    given = program.ReplProgram(context.program.toolchain, binary, tmp_path)
    ended = await process.ReplProcess.launch(given, (), None, 1 << 30)
    while ended.alive:
        await asyncio.sleep(0.01)
    with pytest.raises(SetupError, match=r"not a working Lean REPL.*status 3"):
        await ended.call({"op": "load"}, 600)


async def test_it_is_replaced_between_requests_and_the_session_goes_on(
    on_repl, own_pool, monkeypatch
):
    monkeypatch.setattr(process, "MOST_REQUESTS", 8)
    async with last_hole(own_pool, on_repl, "example : ∀ a b : Nat, a + b = b + a := sorry") as s:
        deep = await after(s, "intro a", "intro b")
        for _ in range(7):
            assert (await s.run(deep, "omega", AMPLE)).closes
        assert s.worker.generation == 2


async def test_it_is_replaced_before_it_reaches_its_memory_limit(on_repl, own_pool):
    async with last_hole(own_pool, on_repl, "example : True := sorry") as session:
        for _ in range(70):
            await after(session, "skip")
        first = session.worker.process
        assert first.alive
        # As if it had grown from nothing to just under the limit.
        first._memory_when_fresh, first._memory_limit = 0, first.sample() * 3 // 2
        assert (await session.run(session.root, "trivial", AMPLE)).closes
        assert session.worker.process is not first


async def test_the_older_form_of_compiled_evaluation_is_confirmed_again(pool, on_repl):
    async def verdict(value, **options):
        statement = f"def b := {value}\ntheorem t : b = true :="
        return await audit_proof(
            pool, on_repl, statement, " Lean.ofReduceBool b true rfl", **options
        )

    assert "--allow-native" in (await verdict("true")).detail
    assert not (await verdict("true")).passed
    assert (await verdict("true", allow_native=True)).valid
    assert not (await verdict("false", allow_native=True)).passed


@pytest.fixture(scope="module")
def crippled(on_repl, tmp_path_factory):
    """A cache in which the optional probes did not compile, and the context that uses it."""
    cache = tmp_path_factory.mktemp("cache")
    folder = shutil.copytree(on_repl.program.folder, cache / "probes" / on_repl.program.folder.name)
    source = tmp_path_factory.mktemp("source")
    broken = {f"{program.ROOT}/{name}.lean": "def x := gone" for name in ("Audit", "Describe")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(program, "SOURCE", write_files(source, broken))
        patch.setattr(program, "_NEEDED", ())
        staging = tmp_path_factory.mktemp("staging")
        program._compile(on_repl.program.toolchain, staging)
    for log in staging.glob("*.log"):
        shutil.copy(log, folder)
    root = folder / f"{program.ROOT}.lean"
    root.write_text(f"import {program.ROOT}.Steps\n")
    program.elaborate(on_repl.program.toolchain, folder, program.ROOT, folder)
    return cache, replace(on_repl, program=replace(on_repl.program, folder=folder))


async def test_without_the_audit_nothing_is_proved(crippled, own_pool):
    _, lean = crippled
    assert (await audit_proof(own_pool, lean, TRUE, " decide")).outcome is Outcome.UNAUDITED
    async with last_hole(own_pool, lean, "example : 2 < 1 := sorry", negate=True) as session:
        with pytest.raises(LeanFailure, match="kernel replay"):
            await session.judge("decide", 600)


def test_without_the_audit_a_search_still_runs_and_nothing_is_written(crippled, repl, tmp_path):
    text = "example (n : Nat) : n < n + 1 := sorry\n"
    file = write_files(tmp_path, {"A.lean": text}) / "A.lean"
    arguments = ["--write", "--json", "--expansions", 1, "--timeout", 900, "--repl", repl]
    # Lean itself may lie in the usual cache. One installed anew would get whole probes of its own.
    arguments += ["--lean", crippled[1].program.toolchain.lean]
    done = tacwright("prove", file, *arguments, env={"TACWRIGHT_CACHE": str(crippled[0])})
    assert [row["outcome"] for row in json_lines(done.stdout)] == ["unaudited"]
    assert "every proof will be reported as unaudited" in done.stderr
    assert file.read_text() == text


@pytest.mark.parametrize(
    "noise", ["", '{"env": 1}', '{"env": 1}\n\n', '{"env": 1, "x": ', '{"env": 1, "x": "', "\n\n{"]
)
def test_a_reply_is_found_behind_any_output(noise):
    reply = '{"messages":\n [{"data": "{\\"env\\": 2}"}],\n "env": 7}\n\n'
    assert process.last_object(noise + reply)["env"] == 7
