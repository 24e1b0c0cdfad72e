"""What `prove` remembers from one run to the next."""

import sqlite3
from contextlib import closing

import pytest

from tacwright import prove_async
from tacwright.fill import memory
from tacwright.lean.cache import subgoal_folder

EASY = "theorem easy (a b : Nat) : a + b = b + a := sorry\n"
OPAQUE = "opaque f : Nat → Nat\n"
STUCK = "theorem stuck : f 1 = 0 := sorry\n"


@pytest.fixture
def prove(context, tmp_path):
    async def run(text, **options):
        (tmp_path / "A.lean").write_text(text, "utf-8")
        options = {"policy": "portfolio", "timeout": 900, "jobs": 1, **options}
        (result,) = await prove_async(tmp_path / "A.lean", **options)
        return [(hole.outcome, hole.remembered) for hole in result.holes]

    return run


def stored(query, *values):
    with closing(sqlite3.connect(subgoal_folder() / memory.FILE, isolation_level=None)) as database:
        return database.execute(query, values).fetchall()


async def test_a_proof_is_recalled_after_other_edits_and_not_for_another_prover(prove):
    assert await prove(EASY) == [("proved", False)]
    assert await prove(OPAQUE + EASY, write=True, timeout=800) == [("proved", True)]
    assert await prove(EASY, remember=False) == [("proved", False)]
    assert await prove(EASY, policy="builtin") == [("proved", False)]


@pytest.mark.parametrize("script", ["sorry", "exact cheat a b", "native_decide", "omega)", "{"])
async def test_a_remembered_proof_is_audited_like_any_other(prove, script):
    text = f"axiom cheat (a b : Nat) : a + b = b + a\n{EASY}"
    await prove(text)
    stored("UPDATE holes SET entry = ?", script)
    assert await prove(text) == [("proved", False)]


async def test_a_proof_is_not_recalled_once_its_goal_means_something_else(prove):
    theorem = "theorem t : n = 1 := sorry\n"
    assert await prove(f"abbrev n := 1\n{theorem}") == [("proved", False)]
    assert await prove(f"abbrev n := 2\n{theorem}") == [("disproved", False)]


async def test_a_failed_search_is_repeated_only_if_something_has_changed(prove, tmp_path):
    fresh, recalled = ("exhausted", False), ("exhausted", True)
    assert (await prove(OPAQUE + EASY + STUCK, write=True))[1] == fresh
    written = (tmp_path / "A.lean").read_text("utf-8")
    assert await prove(f"-- Now with a proof.\n{written}{EASY.replace('easy', 'later')}") == [
        recalled,
        ("proved", False),
    ]
    assert await prove(written, timeout=800) == [recalled]
    for change in ({"retry": True}, {"timeout": 901}, {"seed": 1}, {"assume_sorried": True}):
        assert await prove(written, **change) == [fresh]
    assert await prove(f'def s := "a"\n{written}') == [fresh]
    assert await prove(f'def s := "b"\n{written}') == [fresh]


async def test_the_cache_is_bounded_and_a_damaged_one_stops_nothing(prove, monkeypatch, caplog):
    await prove("".join(EASY.replace("easy", name) for name in "abcd"))
    monkeypatch.setattr(memory, "ENTRIES", 2)
    await prove("def nothing := 0\n")
    assert stored("SELECT count(*) FROM holes") == [(2,)]
    (subgoal_folder() / memory.FILE).write_bytes(b"no database" * 100)
    assert await prove(EASY) == [("proved", False)]
    assert "this run's proofs will not be kept" in caplog.text
