"""`doctor --native`: imported tactics as machine code, with the verdicts that they had before."""

import json
import shutil
from functools import partial

import pytest
from contract.test_barriers import GOOD, REFUSED
from contract.test_verdicts import CASES, CHEATS, ENDLESS
from support.commands import tacwright
from support.holes import audit_proof, scanned
from support.projects import lake_build, own_cache, write_files

from tacwright.core.outcomes import Outcome
from tacwright.core.settings import Settings
from tacwright.lean import loading
from tacwright.lean.audit import audit_text
from tacwright.lean.locate import Locator
from tacwright.lean.native.store import NativeStore
from tacwright.lean.pool import Pool


def tactics(imports, body):
    return f"import Lean.Elab.Tactic.Basic\n{imports}open Lean Elab Tactic\n{body}\n"


def tells(name, value):
    return (
        f'elab "{name}" : tactic => do Meta.check (← getMainTarget); throwError "says {{{value}}}"'
    )


FILES = {
    "lakefile.toml": 'name = "app"\n[[lean_lib]]\nname = "App"\nglobs = ["App.+"]\n',
    "App/Count.lean": "@[noinline] def count (n : Nat) : Nat := n + 1\n",
    "App/Twin.lean": "@[noinline] def count (n : Nat) : Nat := n + 700\n",
    "App/Tell.lean": tactics(
        "import App.Count\n",
        tells("tell", "count (← getGoals).length")
        + '\nelab "burn" n:num : tactic => IO.addHeartbeats (1000 * n.getNat)',
    ),
    "App/Foreign.lean": '@[extern "sin"] opaque wave : Float → Float\n',
    "App/Wave.lean": tactics(
        "import App.Foreign\n", tells("wave", "wave (← getGoals).length.toFloat")
    ),
    "App/Aborts.lean": tactics("", "def unknown : Nat := sorry\n" + tells("aborts", "(7 : Nat)")),
}
TRUE = "theorem t : True := by"


@pytest.fixture(scope="module")
def compiled(context, tmp_path_factory):
    project = write_files(tmp_path_factory.mktemp("native"), FILES)
    lake_build(context, project, "App")
    built = sorted(project.rglob("*"))
    cache = own_cache(tmp_path_factory.mktemp("cache"))
    done = tacwright("doctor", "--native", "--json", cwd=project, env=cache)
    assert sorted(project.rglob("*")) == built
    return project, cache, json.loads(done.stdout)


@pytest.fixture
def project(compiled, monkeypatch):
    for name, value in compiled[1].items():
        monkeypatch.setenv(name, value)
    return compiled[0]


async def judged(project, module, proof, statement=TRUE, **settings):
    """The verdict, how many modules ran as machine code in the end, and the notes."""
    notes = []
    context = Locator(Settings(project=project, **settings), notes.append).context(project)
    async with Pool(1) as pool:
        verdict = await audit_proof(pool, context, f"import App.{module}\n{statement}", proof)
        return verdict, pool.workers[0].loader.native_modules, notes


def test_tactics_and_what_they_call_are_compiled_but_no_foreign_code(compiled, project, context):
    _, cache, report = compiled
    folder = NativeStore(context.program.toolchain).folder
    assert (report["ok"], report["native"]) == (True, 3)
    assert sorted(path.name for path in folder.iterdir()) == ["App.Aborts", "App.Count", "App.Tell"]
    again = tacwright("doctor", "--native", cwd=project, env=cache)
    assert ("Compiling" in again.stderr, "native    3" in again.stdout) == (False, True)


def test_outside_a_project_there_is_nothing_to_compile(tmp_path):
    done = tacwright("doctor", "--native", cwd=tmp_path)
    assert (done.returncode, "a Lake project" in done.stdout) == (2, True)


async def test_every_verdict_case_and_cheat_comes_out_as_under_the_interpreter(project):
    # A `module` can import only modules.
    cases = [case for name, case in CASES.items() if name not in (*ENDLESS, "module_header")]
    texts = [(c["header"] + c["formal_statement"], c["proof"], True) for c in cases]
    texts += [(statement, proof, True) for statement, proof, _ in CHEATS.values()]
    texts += [("", text + GOOD, False) for text, _ in REFUSED.values()]

    async def verdicts(interpret):
        context = Locator(Settings(project=project, interpret=interpret), print).context(project)
        async with Pool(1, keep_warm=True) as pool:
            judge = partial(audit_text, pool, context, seconds=600)
            found = [
                await judge(
                    trusted=f"import App.Tell\n{trusted}", untrusted=rest, is_proof=is_proof
                )
                for trusted, rest, is_proof in texts
            ]
            assert any(worker.loader.native_modules for worker in pool.workers) != interpret
        return [(verdict.outcome, verdict.detail, verdict.axioms) for verdict in found]

    native, interpreted = await verdicts(False), await verdicts(True)
    assert native == interpreted
    assert [outcome is Outcome.PROVED for outcome, _, _ in native[: len(cases)]] == [
        case["valid"] for case in cases
    ]
    assert not list(project.glob("EFFECT"))


async def test_no_code_is_loaded_for_a_namesake_in_a_module_that_is_not_imported(project):
    verdict, loaded, _ = await judged(project, "Twin", " trivial", f"#guard count 1 = 701\n{TRUE}")
    assert (verdict.valid, loaded) == (True, 0)


async def test_code_that_is_stale_is_not_loaded(project, context, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    verdict, loaded, _ = await judged(copy, "Tell", " tell")
    assert ("says 2" in verdict.detail, loaded) == (True, 2)
    write_files(copy, {"App/Count.lean": FILES["App/Twin.lean"]})
    lake_build(context, copy, "App.Tell")
    verdict, loaded, _ = await judged(copy, "Tell", " tell")
    assert ("says 701" in verdict.detail, loaded) == (True, 0)


async def test_code_that_ends_the_worker_as_it_loads_is_done_without(project):
    verdict, loaded, notes = await judged(project, "Aborts", " aborts")
    assert ("says 7" in verdict.detail, loaded) == (True, 0)
    assert "cannot be loaded" in notes[0]


async def test_a_proof_near_its_limit_on_heartbeats_is_left_to_the_interpreter(project):
    statement = f"set_option maxHeartbeats 1000 in\n{TRUE}"
    far, near = [await judged(project, "Tell", f" burn {n}; trivial", statement) for n in (50, 900)]
    assert [(verdict.valid, loaded) for verdict, loaded, _ in (far, near)] == [(True, 2), (True, 0)]


async def test_so_is_a_command_of_a_file(project):
    text = f"import App.Tell\nset_option maxHeartbeats 1000 in\n{TRUE} burn 900; trivial\n"
    async with Pool(1) as pool:
        document = await scanned(pool, Locator(Settings(project=project), print).context(), text)
        (worker,) = pool.workers
        assert (document.errors, worker.generation, worker.loader.native_modules) == ([], 2, 0)


async def test_a_long_run_suggests_compiling_once(project, monkeypatch):
    monkeypatch.setattr(loading, "_LONG_RUN_SECONDS", -1)
    assert (await judged(project, "Tell", " trivial"))[2] == []
    (note,) = (await judged(project, "Wave", " trivial"))[2]
    assert "doctor --native" in note
