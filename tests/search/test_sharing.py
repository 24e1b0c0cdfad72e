"""One search on several workers: its logic in a toy world, and helpers on real Lean."""

import asyncio
from random import Random

from hypothesis import given
from hypothesis import strategies as st
from support.holes import AMPLE, after, scanned
from support.stock import stock_complaints
from support.toy import Toy

from tacwright.core.crew import Spares
from tacwright.core.errors import LeanFailure
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.settings import ProveSettings
from tacwright.fill.results import Progress
from tacwright.fill.schedule import HoleScheduler, Located
from tacwright.fill.source import Source
from tacwright.lean import helpers as helping
from tacwright.lean.helpers import Helpers
from tacwright.lean.pool import Pool
from tacwright.lean.session import open_session
from tacwright.provers import open_prover
from tacwright.search.best_first import SearchSettings, best_first

LAZY = SearchSettings(lazy=True, apart=True)
STATES = ["root", *"abcde"]
WORLDS = st.dictionaries(
    st.sampled_from(STATES),
    st.lists(st.lists(st.sampled_from(STATES), max_size=2), max_size=4).map(
        lambda results: {f"t{n}": (-0.1 - n // 2, states) for n, states in enumerate(results)}
    ),
)


class Helped(Toy):
    """Its tactics end in an order that `random` decides."""

    def __init__(self, moves, helpers, random, refusals=0):
        super().__init__(moves)
        self.spares, self.random, self.refusals = Spares(), random, refusals
        self.spares.count = helpers
        self.running = self.most = 0

    async def run(self, *arguments, **options):
        self.running += 1
        self.most = max(self.most, self.running)
        try:
            for _ in range(self.random.randrange(3, 40)):
                await asyncio.sleep(0)
            return await super().run(*arguments, **options)
        finally:
            self.running -= 1

    async def judge(self, proof):
        assert not self.running
        self.refusals -= 1
        return Verdict(Outcome.CONDITIONAL if self.refusals < 0 else Outcome.REJECTED)

    def search(self):
        return asyncio.run(best_first(self, self, self.judge, LAZY, random=Random(0)))


@given(WORLDS, st.integers(1, 3), st.integers(0, 99))
def test_helpers_change_when_a_proof_is_found_but_not_whether(moves, helpers, seed):
    alone, shared = Helped(moves, 0, Random(seed)), Helped(moves, helpers, Random(seed))
    assert shared.search().verdict.outcome == alone.search().verdict.outcome
    assert len(set(shared.ran)) == len(shared.ran)
    assert (alone.most <= 1, shared.most <= helpers + 1, shared.running) == (True, True, 0)


def test_the_tactics_of_one_state_run_side_by_side():
    world = Helped({"root": {f"t{n}": (0.0, ["stuck"]) for n in range(9)}}, 2, Random(0))
    assert (world.search().verdict.outcome, world.most) == (Outcome.EXHAUSTED, 3)


@given(st.integers(0, 99))
def test_tactics_that_were_stopped_for_an_audit_are_tried_again_if_it_fails(seed):
    moves = {"root": {f"t{n}": (0.0, []) for n in range(4)}}
    assert Helped(moves, 3, Random(seed), refusals=3).search().verdict.passed


async def test_a_helper_rebuilds_states_and_leaves_when_its_worker_is_wanted(context):
    async with Pool(2) as pool:
        document = await scanned(pool, context, "example : ∀ a b : Nat, a ≤ a + b := sorry")
        (hole,) = document.holes
        async with Helpers(document) as helpers, open_session(document, hole, helpers=helpers) as s:
            state = await after(s, "intro a", "intro b")
            while not helpers.spares.count:
                await helpers.spares.news()
            steps = await asyncio.gather(*(s.run(state, "cases b", AMPLE) for _ in range(2)))
            assert steps[0].states == steps[1].states != ()
            assert len(s._replicas) == 2
            async with document.lease() as worker:
                assert (worker is not s.worker, helpers.spares.count) == (True, 0)
                assert (await s.run(state, "omega", AMPLE)).closes


async def test_a_helper_that_fails_leaves_its_work_to_the_sessions_own_worker(context):
    async def fails(*_, **__):
        raise LeanFailure("it has no memory left")

    async with Pool(2) as pool:
        document = await scanned(pool, context, "example : 1 < 2 := sorry")
        (hole,) = document.holes
        async with Helpers(document) as helpers, open_session(document, hole, helpers=helpers) as s:
            while not helpers.spares.count:
                await helpers.spares.news()
            next(worker for worker in pool.workers if worker is not s.worker).call = fails
            steps = await asyncio.gather(*(s.run(s.root, "decide", AMPLE) for _ in range(2)))
            assert ([step.closes for step in steps], helpers.spares.count) == ([True, True], 0)


async def test_lemmas_are_discovered_on_two_workers(context, tmp_path, monkeypatch):
    monkeypatch.setattr(helping, "DELAY_SECONDS", 0)
    text = (
        "def rev : List Nat → List Nat\n  | [] => []\n  | x :: xs => rev xs ++ [x]\n"
        "def quick : List Nat → List Nat → List Nat\n"
        "  | [], r => r\n  | x :: xs, r => quick xs (x :: r)\n"
        "theorem t (xs : List Nat) : rev (quick xs []) = xs := sorry\n"
    )
    settings = ProveSettings(jobs=2, timeout=120)
    async with open_prover(settings, print) as bundle, Pool(2) as pool:
        scheduler = HoleScheduler(pool, bundle, settings, Progress())
        (result,) = await scheduler.run([Located(Source(tmp_path / "A.lean", text), context)])
        assert [worker.indexed for worker in pool.workers] == [True, True]
    assert stock_complaints(context, result.edited) == []
