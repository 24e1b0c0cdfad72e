"""What must hold for any input, tried on seeded random ones with real Lean."""

from random import Random

import pytest
from support.holes import audit_proof, scanned
from support.stock import stock_complaints

from tacwright import prove_async
from tacwright.lean.pool import Pool
from tacwright.lean.session import open_session

TERMS = ["{} + {}", "{} - {}", "{} * {}", "{} / 2 + {}", "{} % 3 + {}", "min ({}) ({})"]
SOUND = {
    "(a b : Nat) (h : a < b) : a + 1 ≤ b": ["have g := h", "omega"],
    "(p q : Prop) (h : p ∧ q) : q ∧ p": ["obtain ⟨x, y⟩ := h", "constructor", "exact y", "exact x"],
    "(xs : List Nat) : (xs ++ []).length = xs.length": ["rw [List.append_nil]"],
    "(a b : Nat) : a + b = b + a": ["-- a note", "exact Nat.add_comm a b"],
    "(p : Prop) : p → ¬¬p": ["intro x y", "apply y", "assumption"],
}
SLIPS = ["exact foo", "rfl", "intro z", "simp only []", "linarith", "constructor", "skip"]


def term(random, depth):
    if not depth:
        return random.choice(["a", "b", "1", "2", "xs.length", "xs.sum"])
    return random.choice(TERMS).format(*(f"({term(random, depth - 1)})" for _ in "ab"))


def damaged(random, steps):
    steps = list(steps)
    if random.random() < 0.6:
        steps[random.randrange(len(steps))] = random.choice(SLIPS)
    return "".join(f"\n  {step}" for step in steps)


@pytest.mark.parametrize("seed", range(2))
async def test_repair_changes_only_the_proofs_that_fail(pool, context, tmp_path, seed):
    random = Random(seed)
    drawn = [
        (f"example {s} := by", damaged(random, SOUND[s])) for s in random.sample([*SOUND] * 2, 10)
    ]
    passes = [(await audit_proof(pool, context, *one)).valid for one in drawn]
    assert len(set(passes)) == 2
    (file := tmp_path / "A.lean").write_text("\n\n".join(map("".join, drawn)) + "\n", "utf-8")
    (result,) = await prove_async(file, repair=True, timeout=600, jobs=1)
    after = result.edited.removesuffix("\n").split("\n\n")
    assert [new == "".join(old) for new, old in zip(after, drawn, strict=True)] == passes
    assert all(new.startswith(statement) for new, (statement, _) in zip(after, drawn, strict=True))
    assert stock_complaints(context, result.edited) == []


async def test_the_tester_refutes_no_statement_that_is_proved(pool, context):
    random, text = Random(0), ""
    for _ in range(60):
        left, right = term(random, random.randrange(3)), term(random, 1)
        claim = random.choice(
            [f"{left} ≤ {right}", f"{left} ≤ {right} + {left}", f"{left} ≠ {right}"]
        )
        text += f"example (a b : Nat) (xs : List Nat) : {claim} := sorry\n"
    document, proved, refuted = await scanned(pool, context, text), set(), set()
    for hole in document.holes:
        async with open_session(document, hole) as session:
            if (await session.judge("first | omega | simp", 600)).valid:
                proved.add(hole)
            if (await session.explorer.test(session.root, 100, 600)).counterexample:
                refuted.add(hole)
    assert (len(proved) > 10, len(refuted) > 10, proved & refuted) == (True, True, set())


async def test_no_cache_of_the_worker_changes_a_verdict(context):
    """A text that starts with a comment of its own shares nothing with any other."""
    random, texts = Random(0), []
    for _ in range(120):
        statement = random.choice([*SOUND, "(a : Nat) : a = k", ": k = 1", ": k = unknown.name"])
        steps = SOUND.get(
            statement, ["first | run_tac pure () | rfl"] if random.random() < 0.2 else ["rfl"]
        )
        header = f"abbrev k := {random.randrange(2)}\n"
        texts.append((f"{header}theorem A.t {statement} := by", damaged(random, steps)))
    async with Pool(1) as pool:
        shared = [await audit_proof(pool, context, f"-- 000\n{s}", proof) for s, proof in texts]
        alone = [
            await audit_proof(pool, context, f"-- {n:03}\n{s}", proof)
            for n, (s, proof) in enumerate(texts, 1)
        ]
    assert [(v.outcome, v.detail, v.axioms) for v in shared] == [
        (v.outcome, v.detail, v.axioms) for v in alone
    ]
    assert {"proved", "rejected", "broken_statement"} <= {verdict.outcome for verdict in shared}


async def test_what_prove_remembers_changes_no_outcome(context, tmp_path):
    random = Random(0)
    claims = [
        f"theorem t{n} (a : Nat) : {claim} := sorry\n"
        for n, claim in enumerate(
            ["k = 1", "a + k ≥ 1", "a * k ≤ a", "k < 2", "f k = f 1", "a + k ≠ a"]
        )
    ]
    recalled = 0
    for _ in range(4):
        text = f"opaque f : Nat → Nat\nabbrev k := {random.randrange(3)}\n"
        (file := tmp_path / "A.lean").write_text(text + "".join(random.sample(claims, 5)), "utf-8")
        flags = {"policy": "portfolio", "expansions": 1, "timeout": 600, "jobs": 1}
        (warm,), (cold,) = [await prove_async(file, **flags, remember=on) for on in (True, False)]
        assert [hole.outcome for hole in warm.holes] == [hole.outcome for hole in cold.holes]
        recalled += sum(hole.remembered for hole in warm.holes)
    assert recalled
