"""The worker's optional parts, and the store of compiled modules that makes them cheap to break."""

import os
import shutil

import pytest
from support.holes import AMPLE, after, audit_proof, last_hole

from tacwright import prove_async
from tacwright.core.outcomes import Outcome
from tacwright.core.settings import Settings
from tacwright.lean import build
from tacwright.lean.cache import cache_folder
from tacwright.lean.locate import Locator
from tacwright.lean.modules import MAIN, ModuleStore, read_modules, with_imports
from tacwright.lean.pool import Pool
from tacwright.lean.process import MissingPart
from tacwright.lean.selftest import SelfTestFailure

MODULES = read_modules(build.SOURCE, "")
PARTS = [name for name, module in MODULES.items() if module.loss]
REQUIRED = with_imports(MODULES, [MAIN])
TEXT = "theorem own (n : Nat) : 0 + n = n := by simp\nexample : ∀ n : Nat, 0 + n = n := sorry"


@pytest.fixture
def altered(context, tmp_path, monkeypatch):
    """Builds a worker some of whose modules have been edited, and returns its context and notes."""
    source = shutil.copytree(build.SOURCE, tmp_path / "worker")
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/modules").symlink_to(cache_folder() / "modules")
    monkeypatch.setattr(build, "SOURCE", source)
    monkeypatch.setattr(build, "cache_folder", lambda: tmp_path / "cache")

    def built(names, edit=lambda text: f"import Gone.In.This.Release\n{text}"):
        for name in names:
            path = source / MODULES[name].path
            path.write_text(edit(path.read_text("utf-8")), "utf-8")
        notes = []
        settings = Settings(lean=context.program.toolchain.lean)
        return Locator(settings, notes.append).context(), notes

    return built


def test_every_module_is_built_and_every_part_compiles(context):
    assert with_imports(MODULES, [MAIN, *PARTS]) == list(MODULES)
    assert not set(PARTS) & set(REQUIRED)
    assert context.program.left_out == {}


async def outcomes(folder):
    """What the built-in policy makes of a true and a false hole, on the worker that was altered."""
    file = folder / "Holes.lean"
    file.write_text(f"{TEXT}\nexample (xs : List Nat) : xs.reverse = xs := sorry\n", "utf-8")
    (result,) = await prove_async(file, expansions=2, timeout=600, jobs=1)
    return [hole.outcome for hole in result.holes]


# Each part is broken once among others that work, in two builds however many parts there are.
@pytest.mark.parametrize("broken", [PARTS[::2], PARTS[1::2]], ids=["even", "odd"])
async def test_parts_that_do_not_compile_are_left_out_and_the_rest_runs(altered, tmp_path, broken):
    lean, notes = altered(broken)
    lost = {part for part in PARTS if set(broken) & set(with_imports(MODULES, [part]))}
    assert set(lean.program.left_out) == lost
    for part in lost:
        assert any(part in note and MODULES[part].loss in note for note in notes)
        assert "Gone" in (lean.program.folder / f"{part}.log").read_text()
    true, false = await outcomes(tmp_path)
    assert true is Outcome.PROVED and false in (Outcome.EXHAUSTED, Outcome.DISPROVED)


async def test_without_any_part_goals_are_searched_and_proofs_are_judged(
    altered, context, pool, tmp_path
):
    lean, _ = altered(name for name in MODULES if name not in REQUIRED)
    assert set(lean.program.left_out) == set(PARTS)
    async with last_hole(pool, context, TEXT) as whole:
        printed = await whole.goals(await after(whole, "intro n"))
        assert await whole.retrieve(whole.root, 4)
    async with Pool(1) as own:
        async with last_hole(own, lean, TEXT) as session:
            state = await after(session, "intro n")
            assert await session.goals(state) == printed
            assert "Nat" in (await session.describe(state)).numbers
            assert await session.retrieve(state, 4) == (await session.nearby(state, 4)).steps == ()
            assert (await session.glossary(state), (await session.barred()).simp) == ((), ())
            assert (await session.run(state, "simp", AMPLE)).closes
            with pytest.raises(MissingPart, match=r"`trace`.*tacwright doctor"):
                await session.worker.persist(lambda: session.worker.call({"op": "trace"}, 600))
        assert (await audit_proof(own, lean, "example : 1 < 2 := by", " decide")).valid
        refused = await audit_proof(own, lean, "example : 2 < 1 := by", " sorry")
        assert refused.outcome is Outcome.REJECTED
    assert await outcomes(tmp_path) == [Outcome.PROVED, Outcome.EXHAUSTED]


@pytest.mark.parametrize("name", ["Audit", "Basis", "Ledger", "Guard", "Barriers", "Hooks"])
def test_the_audit_and_its_guards_cannot_be_made_optional(altered, name):
    marked = "import Gone\n{}\n-- Optional part: without it, anything goes.\n"
    assert f"Tacwright.{name}" in REQUIRED
    with pytest.raises(build.BuildFailure, match="does not build"):
        altered([f"Tacwright.{name}"], marked.format)


def test_a_worker_whose_guard_takes_no_hold_fails_the_self_test(altered, monkeypatch):
    """As if a release of Lean had moved the place where the gate goes in."""
    monkeypatch.setattr("tacwright.lean.selftest.has_been_run", lambda version: False)
    gate = "unsafe Guard.installGate Barriers.soundnessGate"
    with pytest.raises(SelfTestFailure, match="code with side effects is `proved`"):
        altered([MAIN], lambda text: text.replace(gate, "pure ()"))
    # What has failed once is not trusted again, whatever its version.
    monkeypatch.setattr("tacwright.lean.selftest.has_been_run", lambda version: True)
    with pytest.raises(SelfTestFailure):
        altered([])


def test_a_digest_follows_the_source_the_imports_and_the_toolchain(tmp_path):
    (tmp_path / "Tacwright").mkdir()

    def digests(toolchain="one", **texts):
        for name, text in texts.items():
            (tmp_path / f"Tacwright/{name}.lean").write_text(text)
        modules = read_modules(tmp_path, toolchain)
        return [modules[f"Tacwright.{name}"].digest for name in ("Low", "High", "Apart")]

    def changed(before, now):
        return [one != other for one, other in zip(before, now, strict=True)]

    first = digests(Low="", High="import Tacwright.Low", Apart="")
    assert len(set(first)) == 3
    assert changed(first, digests("other")) == [True, True, True]
    assert changed(first, digests(Low="def a := 1")) == [True, True, False]
    assert changed(first, digests(Low="", High="import Tacwright.Low\n")) == [False, True, False]


def test_the_store_makes_a_file_once_and_drops_what_was_used_longest_ago(tmp_path):
    store, product, made = ModuleStore(tmp_path / "store"), tmp_path / "A.olean", []

    def use(digest):
        def make():
            made.append(digest)
            product.write_text(digest * 50)

        store.provide(digest, [product], make)
        assert product.read_text() == digest * 50

    for age, digest in enumerate(["aa", "bb", "cc"]):
        use(digest)
        os.utime(tmp_path / f"store/{digest}.olean", (age, age))
    use("aa")
    store.trim(250)
    for digest in ("aa", "cc", "bb"):
        use(digest)
    assert made == ["aa", "bb", "cc", "bb"]


def test_every_build_trims_the_store_even_if_it_fails(context, tmp_path, monkeypatch):
    (tmp_path / "worker/Tacwright").mkdir(parents=True)
    (tmp_path / "worker/Tacwright/Main.lean").write_text("import Gone")
    (tmp_path / "modules").mkdir()
    for number in range(5):
        (tmp_path / f"modules/{number:032}.olean").write_bytes(bytes(100))
    monkeypatch.setattr(build, "SOURCE", tmp_path / "worker")
    monkeypatch.setattr(build, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(build, "STORE_BYTES", 200)
    with pytest.raises(build.BuildFailure):
        build.build_worker(context.program.toolchain, print)
    assert sum(path.stat().st_size for path in (tmp_path / "modules").glob("*.olean")) == 200
