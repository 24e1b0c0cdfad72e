"""Users' code in each role, on real Lean."""

import asyncio
import itertools
import threading
from contextlib import closing

import pytest
from support.plans import AMPLE_SECONDS, CLIMB, FIRST, SECOND

import tacwright
from tacwright import Attempt, Candidate, Outcome, Problem, Proof, TacticBudget, Usage, Verdict
from tacwright.config import settings_for
from tacwright.core.script import script
from tacwright.core.settings import EvalSettings
from tacwright.lean.targets import ProblemTarget
from tacwright.provers import open_prover

SWAP = Problem("swap", "", "theorem swap (p q : Prop) (hp : p) (hq : q) : q ∧ p := by", "swap")
FALSE = Problem("no", "", "theorem no (n : Nat) : n < 1 := by", "no")


@pytest.fixture
def attempt(pool, context, tmp_path):

    async def run(problem=SWAP, seconds=AMPLE_SECONDS, **options):
        settings = settings_for(EvalSettings, "eval", tmp_path, {"tactic_timeout": 600, **options})
        async with open_prover(settings, run.notes.append) as bundle:
            with closing(ProblemTarget(pool, context, problem)) as target:
                return await bundle.prover.attempt(target, tacwright.Pass(seconds=seconds), Usage())

    run.notes = []
    return run


def split(goals):
    return [("assumption", -0.1), ("constructor", -1.0)]


async def split_later(goals):
    return split(goals)


def split_for_ever(goals):
    return itertools.cycle(["assumption", "constructor"])


class Split:
    async def propose(self, session, state, random, usage):
        for tactic, logp in split(await session.goals(state)):
            yield Candidate(tactic, logp)


@pytest.mark.parametrize(
    "policy",
    [split, split_later, split_for_ever, lambda goals: dict(split(goals)), Split, Split()],
)
async def test_each_form_of_a_policy_proves(attempt, policy):
    found = await attempt(policy=policy)
    assert found.verdict.valid
    assert script(found.proof) == ["constructor", "assumption", "assumption"]


async def test_a_policy_reads_all_goals_as_one_text_and_mixes_with_others(attempt):
    shown = []

    def watch(goals):
        shown.append(goals)
        return []

    assert (await attempt(policy=[watch, split])).verdict.valid
    assert shown[0] == "p q : Prop\nhp : p\nhq : q\n⊢ q ∧ p"
    assert shown[1].count("⊢") == 2


async def test_a_critic_on_lean_is_shown_the_false_goal_beside_the_trivial_one(attempt):
    shown = []

    def critic(goals):
        shown.append([line for line in goals.splitlines() if line.startswith("⊢")])
        return 0

    both = Problem("both", "", "theorem both : 1 = 1 ∧ False := by")
    options = {"strategy": "critic", "critic": critic, "split_goals": True, "without": "tester"}
    await attempt(both, policy=lambda goals: ["refine ⟨?_, ?_⟩"], expansions=2, **options)
    assert shown[0] == ["⊢ 1 = 1", "⊢ False"]


@pytest.mark.parametrize(("disliked", "tactic"), [("⊢ q", "left"), ("⊢ p", "right")])
@pytest.mark.parametrize("role", ["order", "critic", "mcts"])
async def test_an_order_or_a_critic_decides_which_proof_is_found(attempt, role, disliked, tactic):
    def value(goals):
        return -20 if goals.endswith(disliked) else -1

    def policy(goals):
        # MCTS asks its critic only about states that it has reached, so each proof takes a detour.
        if "∨" in goals:
            return [("left", -1), ("right", -1)]
        return ["assumption" if "seen" in goals else "have seen := trivial"]

    options = {
        "order": {"order": lambda goals, logp, depth: value(goals)},
        "critic": {"critic": value, "strategy": "critic"},
        "mcts": {"critic": value, "strategy": "mcts"},
    }
    either = Problem("or", "", "theorem or' (p q : Prop) (hp : p) (hq : q) : p ∨ q := by")
    found = await attempt(either, policy=policy, **options[role])
    assert (found.verdict.valid, found.proof.tactic) == (True, tactic)


@pytest.mark.parametrize(
    ("written", "outcome"),
    [
        (["sorry", "exact ⟨hq, hp⟩"], Outcome.PROVED),
        ("by\n  constructor\n  · exact hq\n  · exact hp", Outcome.PROVED),
        ("```lean4\ntheorem swap : True := by\n  exact True.intro\n```", Outcome.REJECTED),
        (None, Outcome.REJECTED),
    ],
)
async def test_a_function_that_writes_whole_proofs_is_audited(attempt, written, outcome):
    assert (await attempt(prover=lambda problem: written)).verdict.outcome is outcome


class Claims:
    def __init__(self, outcome, tactic):
        self.claim = Attempt(Verdict(outcome), tactic and Proof(tactic))

    async def attempt(self, target, turn, usage):
        return self.claim


@pytest.mark.parametrize(
    ("problem", "claimed", "tactic", "outcome"),
    [
        (SWAP, Outcome.PROVED, "exact ⟨hq, hp⟩", Outcome.PROVED),
        (FALSE, Outcome.PROVED, "sorry", Outcome.REJECTED),
        (FALSE, Outcome.PROVED, None, Outcome.MODEL_ERROR),
        (FALSE, Outcome.DISPROVED, "exact fun h => absurd (h 1) (by decide)", Outcome.DISPROVED),
        (SWAP, Outcome.DISPROVED, "exact ⟨hq, hp⟩", Outcome.REJECTED),
        (SWAP, Outcome.TIMEOUT, None, Outcome.TIMEOUT),
    ],
)
async def test_a_provers_own_verdict_counts_for_nothing(attempt, problem, claimed, tactic, outcome):
    found = await attempt(problem, prover=Claims(claimed, tactic), without="tester")
    assert found.verdict.outcome is outcome
    assert (found.proof is not None) == (outcome in (Outcome.PROVED, Outcome.DISPROVED))


def two_tactics(goals):
    return ["omega", "exact hf _"]


async def test_a_planner_hears_what_became_of_each_plan(attempt):
    heard = []
    plans = iter([["have bad : g 0 < 1"], [FIRST, "have far : f 1 + 9 < f 9"], [SECOND]])

    def planner(problem, progress):
        heard.append(progress)
        return next(plans)

    found = await attempt(CLIMB, policy=two_tactics, planner=planner)
    assert (found.verdict.valid, found.strategy) == (True, "planned")
    assert [[r.kind for r in progress.rejections] for progress in heard] == [[], ["invalid"], []]
    assert [(s.kind, s.text) for s in heard[2].setbacks] == [("stuck", "have far : f 1 + 9 < f 9")]
    assert heard[2].proven == (FIRST,)


async def test_a_planner_can_use_the_session_and_say_why_it_has_no_plan(attempt):
    class Looks:
        async def plan(self, session, problem, progress, random, usage):
            step = await session.run(progress.state, "omega", TacticBudget(seconds=600))
            raise tacwright.NoPlan(f"omega gave {step.failure} on {problem.name}")

    verdict = (await attempt(CLIMB, policy=two_tactics, planner=Looks)).verdict
    assert verdict.outcome is Outcome.EXHAUSTED
    assert "omega gave error on climb" in verdict.detail


def breaks(*_):
    return {}["missing"]


async def breaks_later(search):
    breaks()


class Breaks:
    async def attempt(self, *_):
        breaks()


@pytest.mark.parametrize(
    "options",
    [
        {"policy": breaks},
        {"policy": split, "critic": breaks, "strategy": "critic"},
        {"policy": split, "order": breaks},
        {"policy": split, "strategy": breaks_later},
        {"prover": breaks},
        {"prover": Breaks},
        {"policy": two_tactics, "planner": breaks},
    ],
)
async def test_code_that_raises_is_a_model_error_with_its_traceback(attempt, options):
    verdict = (await attempt(**options)).verdict
    assert verdict.outcome is Outcome.MODEL_ERROR
    assert "raised KeyError: 'missing'\nTraceback (most recent call last):" in verdict.detail
    assert 'in breaks\n    return {}["missing"]' in verdict.detail
    assert "calling.py" not in verdict.detail
    assert len(attempt.notes) == 1


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (lambda goals: None, "returned None in place of a list of (tactic, log-probability)"),
        (lambda goals: "omega", "returned 'omega' in place of a list"),
        (lambda goals: [(-1, "omega")], "returned 'omega' in place of a log-probability"),
        (lambda goals: [("omega", float("nan"))], "returned nan in place of a log-probability"),
        (lambda goals: ["a\0"], "in place of a tactic"),
        (lambda goals: next(iter(())), "StopIteration"),
        (lambda goals: exit(3), "raised SystemExit: 3"),
    ],
)
async def test_a_bad_answer_is_a_model_error_that_says_what_was_expected(attempt, policy, words):
    verdict = (await attempt(policy=policy)).verdict
    assert verdict.outcome is Outcome.MODEL_ERROR
    assert words in verdict.detail


async def test_a_function_that_never_returns_does_not_outlast_the_time(attempt):
    release = threading.Event()
    try:
        found = await attempt(policy=lambda goals: release.wait(), seconds=0.2)
    finally:
        release.set()
    assert found.verdict.outcome is Outcome.TIMEOUT


async def test_a_plain_function_is_called_by_one_thread_at_a_time(pool, context, tmp_path):
    inside, overlaps = threading.Lock(), []

    def policy(goals):
        overlaps.append(not inside.acquire(blocking=False))
        threading.Event().wait(0.05)
        inside.release()
        return []

    settings = settings_for(EvalSettings, "eval", tmp_path, {"policy": policy})
    async with open_prover(settings, print) as bundle:
        with closing(ProblemTarget(pool, context, SWAP)) as target:
            turns = [tacwright.Pass(number) for number in range(4)]
            await asyncio.gather(*(bundle.prover.attempt(target, t, Usage()) for t in turns))
    assert overlaps == [False] * 4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"policy": list}, r"it must be a function of \(goals\), or an object"),
        ({"policy": "python:math:pi"}, "it is a float"),
        ({"policy": "python:math"}, "write python:module:name"),
        ({"policy": "python:mine.py:policy"}, "write python:module:name"),
        ({"policy": "python:no_such_module:f"}, "there is no module `no_such_module`"),
        ({"policy": "python:math:sqr"}, "has no `sqr`; did you mean sqrt"),
        ({"strategy": lambda search: None}, "async def"),
        ({"order": "depth"}, "--order takes Python code"),
        ({"order": breaks, "strategy": "mcts"}, "--order is for"),
        ({"prover": Breaks, "policy": split}, "no use for --policy"),
    ],
)
async def test_code_that_cannot_play_its_role_stops_the_run_at_once(attempt, options, words):
    with pytest.raises(tacwright.TacwrightError, match=words):
        await attempt(**options)
