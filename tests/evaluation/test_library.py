"""A library's theorems as problems, on real Lean."""

import subprocess

import pytest

from tacwright.core.errors import InputError
from tacwright.core.outcomes import Outcome
from tacwright.core.settings import Settings
from tacwright.core.states import TacticBudget
from tacwright.datasets.declarations import declarations
from tacwright.evaluation.library import library_files, library_problems
from tacwright.lean.audit import audit_text
from tacwright.lean.locate import Locator
from tacwright.lean.pool import Pool
from tacwright.lean.targets import ProblemTarget

BASIC = """import Dep

namespace Toy

def double : Nat → Nat
  | 0 => 0
  | n + 1 => double n + 2

/-- «Twice», in Unicode: ℕ. -/
@[simp] theorem double_eq (n : Nat) : double n = 2 * n := by
  induction n <;> simp_all [double] <;> omega

theorem later (n : Nat) : double n = 2 * n -- once more
    := double_eq n

section
  private theorem both : True ∧ True where
    left := trivial
    right := trivial
end

open Nat in
theorem arms : ∀ n, double n ≥ n
  | 0 => by simp
  | succ n => by simp; omega

mutual
theorem left : ∀ n, double n ≠ 1
  | 0 => by simp
  | n + 1 => by have := right n; simp; omega
/-- Its twin. -/
theorem right : ∀ n, double n ≠ 3
  | 0 => by simp
  | n + 1 => by have := left n; simp; omega
end

mutual
theorem wrong : 1 = 2 := rfl
end
"""
PROOFS = {
    "Toy.double_eq": "induction n <;> simp_all [double] <;> omega",
    "Toy.later": "exact double_eq n",
    "Toy.both": "exact ⟨trivial, trivial⟩",
    "Toy.arms": "intro n; simp; omega",
    "Toy.left": "intro n; simp; omega",
    "Toy.right": "intro n; simp; omega",
    "Toy.both#2": "exact Dep.fact",
    "Dep.fact": "rfl",
}
FILES = {
    "lakefile.toml": 'name = "toy"\ndefaultTargets = ["Toy"]\n'
    '[[require]]\nname = "dep"\npath = ".lake/packages/dep"\n'
    '[[lean_lib]]\nname = "Toy"\nsrcDir = "src"\nglobs = ["Toy.+"]\n',
    "src/Toy/Basic.lean": "\ufeff" + BASIC.replace("\n", "\r\n"),
    "src/Toy/More/Other.lean": "import Dep\nprivate theorem Toy.both : 1 = 1 := Dep.fact\n",
    ".lake/packages/dep/lakefile.toml": 'name = "dep"\n[[lean_lib]]\nname = "Dep"\n',
    ".lake/packages/dep/Dep.lean": "theorem Dep.fact : 1 = 1 := rfl\n",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory, context):
    root = tmp_path_factory.mktemp("toy").resolve()
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    toolchain = context.program.toolchain
    build = [toolchain.tool("lake"), "build", "Dep"]
    subprocess.run(build, cwd=root, env=toolchain.environment(), check=True, capture_output=True)
    return root


@pytest.fixture(scope="module")
async def library(project):
    """With one job, so that a worker held between problems would stop everything."""
    locator = Locator(Settings(), print)
    async with Pool(1) as pool:
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(project / "src")
            problems = {}
            async for problem in library_problems(["Toy", "Dep", "Toy.Basic"], pool, locator):
                assert not any(worker.users for worker in pool.workers)
                problems[problem.id] = problem
        yield problems, pool, locator


async def judge(pool, context, problem, proof):
    text = problem.header + problem.statement
    return await audit_text(
        pool, context, trusted=text, untrusted=f"\n  {proof}", is_proof=True, seconds=600
    )


async def test_every_theorem_comes_once_with_all_that_precedes_it(library, project):
    problems, *_ = library
    assert list(problems) == list(PROOFS)
    later = problems["Toy.later"]
    assert later.statement == "theorem later (n : Nat) : double n = 2 * n := by"
    assert later.header == BASIC.partition("theorem later")[0]
    assert (later.name, later.source) == ("later", project / "src/Toy/Basic.lean")
    assert problems["Toy.right"].header == BASIC.partition("mutual")[0]
    assert problems["Toy.arms"].statement == "open Nat in\ntheorem arms : ∀ n, double n ≥ n := by"


async def test_true_proofs_pass_the_audit(library, project):
    problems, pool, locator = library
    for name, proof in PROOFS.items():
        context = locator.context(problems[name].source)
        assert context.folder == project
        assert (await judge(pool, context, problems[name], proof)).valid, name


async def test_a_theorem_cannot_be_proved_by_itself_or_a_later_one(library):
    problems, pool, locator = library
    problem = problems["Toy.double_eq"]
    context = locator.context(problem.source)
    for cheat in ("exact double_eq n", "exact later n", "simp"):
        assert (await judge(pool, context, problem, cheat)).outcome is Outcome.REJECTED, cheat
    for name, closes in (("Toy.double_eq", False), ("Toy.later", True)):
        target = ProblemTarget(pool, context, problems[name])
        async with target.open() as session:
            assert (
                await session.run(session.root, "simp", TacticBudget(seconds=600))
            ).closes is closes
        target.close()


async def test_a_module_of_the_toolchain(pool, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    locator = Locator(Settings(), print)
    problems = [p async for p in library_problems(["Init.ByCases"], pool, locator)]
    text = problems[0].source.read_text("utf-8")
    assert "\nmodule\n" in text
    assert "\nprelude\n" in text
    # The reader that does without Lean must agree with Lean.
    written = [found for found in declarations(text) if found.keyword == "theorem"]
    assert [p.name for p in problems] == [found.name for found in written]
    assert len(problems) >= 3
    context = locator.context(problems[0].source)
    for problem, found in zip(problems, written, strict=True):
        assert problem.statement.endswith(found.statement)
        stated = problem.header + problem.statement.removesuffix(" := by")
        assert text.startswith(stated)
        value = text[len(stated) :].partition("\n\n")[0].strip().removeprefix(":=")
        own = await judge(pool, context, problem, f"exact ({value.strip()})")
        assert own.valid, (problem.id, own.detail)
    first, last = problems[0], problems[-1]
    assert (await judge(pool, context, first, f"apply {first.id}")).outcome is Outcome.REJECTED
    assert "nknown" in (await judge(pool, context, first, f"exact @{last.id}")).detail


@pytest.mark.parametrize(
    ("name", "message"),
    [("Toy.Absent", "no such module in"), ("Toy/Basic.lean", "not a path"), ("", "not a path")],
)
def test_a_wrong_name_is_refused(project, name, message):
    with pytest.raises(InputError, match=message):
        library_files(["Toy", name], Locator(Settings(project=project), print))
