"""`tacwright.Lean` and its sessions."""

import asyncio
import gc
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import tacwright
from tacwright import Failure, Outcome, Proof, TacwrightError

SWAP = "theorem swap (p q : Prop) (h : p ∧ q) : q ∧ p"
FILE = """\
namespace Shop
def price := 3
theorem cheap : price < 5 := by decide
theorem wrong : price < 4 := by exact nonsense
theorem open_ : price = 4 := sorry
theorem both (n : Nat) (h : n = price) : n < 4 ∧ 0 < n := by
  constructor
  · sorry
  · exact sorry
theorem several : 1 < price ∧ price < 9 := by
  constructor <;> sorry
end Shop
theorem Other.cheap : True := trivial
"""


def workers():
    return {p for p in psutil.Process().children() if p.status() != psutil.STATUS_ZOMBIE}


@pytest.fixture(scope="module")
def lean(context):
    with tacwright.Lean(jobs=1, timeout=900) as opened:
        yield opened


@pytest.fixture
def file(tmp_path):
    (tmp_path / "Shop.lean").write_bytes(("\ufeff" + FILE.replace("\n", "\r\n")).encode())
    return tmp_path / "Shop.lean"


def test_equal_states_compare_equal_and_a_finished_path_is_audited(lean):
    session = lean.open(SWAP + " := by sorry")
    (split,) = session.run(session.root, "constructor").states
    (same,) = session.run(session.root, "apply And.intro").states
    assert len({split, same, session.root, *session.run(session.root, "skip").states}) == 2
    assert [goal.rpartition("⊢ ")[2] for goal in session.goals(split)] == ["q", "p"]
    half = session.run(split, "exact h.2")
    last = session.run(half.states[0], "exact h.1")
    assert (half.closes, last.closes) == (False, True)
    assert session.audit(last).valid
    assert session.audit(half).outcome is Outcome.REJECTED
    assert session.audit(["constructor", "all_goals simp [h]"]).valid
    assert session.audit("sorry").outcome is Outcome.REJECTED
    assert session.audit([]).outcome is Outcome.REJECTED


def test_goals_can_be_solved_apart_and_audited_as_a_tree(lean):
    session = lean.open(SWAP)
    states = session.run(session.root, "constructor", apart=True).states
    assert [len(session.goals(state)) for state in states] == [1, 1]
    assert not session.audit(session.run(states[0], "exact h.2")).valid
    assert session.audit(Proof("constructor", (Proof("exact h.2"), Proof("exact h.1")))).valid


def test_a_tactic_that_fails_is_a_result(lean):
    session = lean.open("example : two = 2", header="def two := 2")
    wrong = session.run(session.root, "exact trivial")
    assert (wrong.failure, wrong.states, "mismatch" in wrong.message) == (Failure.ERROR, (), True)
    assert session.run(session.root, "sorry").failure is Failure.REFUSED
    assert session.run(session.root, "repeat skip", timeout=0.05).failure is Failure.TIMEOUT
    assert session.run(session.root, "rfl").closes


def test_a_theorem_of_a_file_sees_only_what_is_before_it(lean, file):
    session = lean.open_theorem(file, "Shop.cheap")
    assert session.goals(session.root) == ("⊢ price < 5",)
    assert session.run(session.root, "exact Nat.lt_succ_of_lt wrong").failure
    # As in a file, the tactic takes this for recursion, which only the audit then refuses.
    assert session.audit(session.run(session.root, "exact cheap")).outcome is Outcome.REJECTED
    assert session.audit("decide").valid
    assert lean.open_theorem(file, "wrong").name == "Shop.wrong"


def test_a_hole_has_its_own_context_and_is_audited_in_its_place(lean, file):
    before = file.read_bytes()
    for line in (8, 9):
        session = lean.open_hole(file, declaration="both", line=line)
        assert "h : n = price" in session.goals(session.root)[0]
        assert session.audit(session.run(session.root, "simp [h, price]")).valid
    unsound = lean.open_hole(file, line=9).audit("rw [h, open_]; decide")
    assert unsound.outcome is Outcome.REJECTED
    second = lean.open_hole(file, declaration="several", goal=1)
    assert second.goals(second.root)[0].endswith("⊢ price < 9")
    assert (second.audit("decide").valid, second.audit("skip").valid) == (True, False)
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda lean, _: lean.open("theorem t : Nope.nope"), "statement: broken_statement: 1:12"),
        (lambda lean, _: lean.open("def n : Nat"), "statement: skipped"),
        (lambda lean, _: lean.open("example : True", header="\0"), "header: it has a NUL"),
        (lambda lean, file: lean.open_theorem(file, "cheap"), "Shop.cheap or Other.cheap"),
        (lambda lean, file: lean.open_theorem(file, "Shop.chep"), "did you mean Shop.cheap"),
        (lambda lean, file: lean.open_theorem("No.lean", "t"), "No.lean: cannot be read"),
        (lambda lean, file: lean.open_hole(file), r"4 holes match; .* 8:4 \(Shop.both\)"),
        (lambda lean, file: lean.open_hole(file, line=8, goal=1), "`goal` must be from 0 to 0"),
        (lambda *_: tacwright.Lean(job=1), "did you mean jobs"),
        (lambda *_: tacwright.Lean(lean="nowhere/lean").verify([]), "nowhere/lean"),
    ],
)
def test_what_cannot_be_opened_raises_with_its_cause(lean, file, call, words):
    with pytest.raises(TacwrightError, match=words):
        call(lean, file)


def test_a_session_refuses_what_is_not_its_own(lean):
    true, false = lean.open("example : True"), lean.open("example : False")
    done = true.run(true.root, "trivial")
    for call, words in [
        (lambda: false.run(true.root, "trivial"), "a session on another goal"),
        (lambda: false.audit(done), "a session on another goal"),
        (lambda: true.goals(done), "take one of its `states`"),
        (lambda: true.run(true.root, "skip", timeout=0), "timeout: .* not 0"),
    ]:
        with pytest.raises(TacwrightError, match=words):
            call()
    with true:
        pass
    with pytest.raises(TacwrightError, match="closed"):
        true.goals(true.root)


def test_sessions_and_verdicts_share_one_warm_worker_from_many_threads(lean):
    def prove(n):
        session = lean.open(f"example : {n} < 9")
        record = {"formal_statement": f"example : {n} < 4", "proof": "by decide"}
        return session.run(session.root, "decide").closes, lean.verify([record])[0].valid

    prove(0)
    before = workers()
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(prove, range(6))) == [(True, n < 4) for n in range(6)]
    assert workers() == before


def test_a_forgotten_session_is_freed_in_lean(lean):
    async def documents(opened):
        return sum(len(worker.documents) for worker in opened._require().runtime.pool.workers)

    gc.collect()
    before = lean._background.wait(documents)
    session = lean.open("example : 7 = 7")
    assert lean._background.wait(documents) == before + 1
    del session
    gc.collect()
    assert lean._background.wait(documents) == before


def test_states_outlive_a_killed_worker_and_nothing_outlives_close(context):
    before, lean = workers(), tacwright.Lean(jobs=1, timeout=900)
    session = lean.open(SWAP)
    (split,) = session.run(session.root, "constructor").states
    (worker,) = workers() - before
    worker.kill()
    assert session.audit(session.run(split, "all_goals simp [h]")).valid
    lean.close()
    assert workers() == before
    with pytest.raises(TacwrightError, match="closed"):
        session.goals(split)


async def test_the_same_with_coroutines(context):
    async with tacwright.Lean(jobs=1, timeout=900) as lean:
        session = await lean.open(SWAP)
        tactics = ["exact h", "exact h.symm"]
        wrong, right = await asyncio.gather(*(session.run(session.root, t) for t in tactics))
        assert (wrong.closes, (await session.audit(right)).valid) == (False, True)
        (verdict,) = await lean.verify([{"formal_statement": SWAP, "proof": "exact h.symm"}])
        assert verdict.valid
    with pytest.raises(TacwrightError, match="not open"):
        await session.goals(session.root)
