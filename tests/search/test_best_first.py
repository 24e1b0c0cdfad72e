import asyncio
from functools import partial
from random import Random

import pytest
from support.toy import Toy

from tacwright.core.errors import ModelFailure, PromptTooLong
from tacwright.core.outcomes import Outcome
from tacwright.core.script import script
from tacwright.core.states import Failure
from tacwright.search.best_first import SearchSettings, best_first
from tacwright.search.frontier import CriticOrder, Likelihood
from tacwright.search.memo import Memo


async def search(toy, policy=None, memo=None, openings=(), **settings):
    audit = partial(toy.audit, toy)
    return await best_first(
        toy,
        policy or toy,
        audit,
        SearchSettings(**settings),
        random=Random(0),
        memo=memo,
        openings=openings,
    )


# `deep` has log-probability -2.4 at depth 2, and `shallow` -2 at depth 1.
FORK = {
    "root": {"a": (-1.2, ["mid"]), "b": (-2.0, ["shallow"])},
    "mid": {"c": (-1.2, ["deep"])},
}


@pytest.mark.parametrize(
    ("alpha", "order"),
    [(0, ["shallow", "deep"]), (0.25, ["shallow", "deep"]), (0.5, ["deep", "shallow"])],
)
async def test_alpha_divides_by_a_power_of_the_depth(alpha, order):
    toy = Toy(FORK)
    attempt = await search(toy, order=Likelihood(alpha))
    assert toy.expanded == ["root", "mid", *order]
    assert attempt.verdict.outcome is Outcome.EXHAUSTED


async def test_a_critic_overrules_likelihood_and_sees_each_state_once():
    asked = []

    class Critic:
        async def value(self, goals, usage):
            asked.append(goals[0])
            if goals == ("deep",):
                raise PromptTooLong("too long")
            return {"mid": 1.0, "shallow": 2.0}[goals[0]]

    toy = Toy(FORK)
    await search(toy, order=CriticOrder(Critic()))
    assert toy.expanded == ["root", "shallow", "mid", "deep"]
    assert sorted(asked) == ["deep", "mid", "shallow"]


async def test_equal_states_share_a_node_and_failed_edges_stay():
    toy = Toy(
        {
            "root": {"a": (-1, ["x"]), "b": (-2, ["x"]), "bad": (-3, Failure.ERROR)},
            "x": {"back": (0, ["root"])},
        }
    )
    attempt = await search(toy)
    assert toy.expanded == ["root", "x"]
    assert [(e.step.tactic, e.step.failure, e.step.seconds) for e in attempt.graph.root.edges] == [
        ("a", None, 1.0),
        ("b", None, 1.0),
        ("bad", Failure.ERROR, 1.0),
    ]


async def test_independent_goals_all_need_a_proof_and_one_proof_serves_twice():
    toy = Toy({"root": {"split": (0, ["p", "q", "p"])}, "p": {"hp": (0, [])}, "q": {"hq": (0, [])}})
    attempt = await search(toy)
    assert script(attempt.proof) == ["split", "· hp", "· hq", "· hp"]
    assert toy.ran.count(("p", "hp")) == 1


async def test_no_work_goes_to_the_sibling_of_a_goal_that_failed():
    toy = Toy({"root": {"split": (0, ["false", "q"])}, "q": {"hq": (0, [])}})
    assert (await search(toy)).proof is None
    assert "q" not in toy.expanded


CHAIN = {"root": {"a": (0, ["x"])}, "x": {"b": (0, ["y"])}, "y": {"c": (0, [])}}


@pytest.mark.parametrize(
    ("budget", "outcome", "flag"),
    [
        ({"expansions": 3}, Outcome.PROVED, ""),
        ({"expansions": 2}, Outcome.EXHAUSTED, "--expansions"),
        ({"seconds": 2.5}, Outcome.PROVED, ""),
        ({"seconds": 2.0}, Outcome.TIMEOUT, "--timeout"),
    ],
)
async def test_a_proof_on_the_last_step_counts_and_a_spent_budget_is_named(budget, outcome, flag):
    verdict = (await search(Toy(CHAIN), **budget)).verdict
    assert verdict.outcome is outcome
    assert flag in verdict.detail


async def test_a_lazy_search_follows_a_good_tactic_before_trying_worse_ones():
    moves = {"root": {"good": (-1, ["x"]), "bad": (-5, Failure.ERROR)}, "x": {"done": (-1, [])}}
    lazy, eager = Toy(moves), Toy(moves)
    await search(lazy, lazy=True)
    await search(eager)
    assert [tactic for _, tactic in lazy.ran] == ["good", "done"]
    assert [tactic for _, tactic in eager.ran] == ["good", "bad", "done"]


async def test_the_search_goes_on_after_the_audit_refuses_a_proof():
    toy = Toy(
        {"root": {"cheat": (0, []), "honest": (-1, [])}}, verdicts={"cheat": Outcome.REJECTED}
    )
    attempt = await search(toy)
    assert attempt.proof.tactic == "honest"
    assert attempt.graph.root.edges[0].step.failure is Failure.AUDIT


@pytest.mark.parametrize(
    ("audit", "outcome"),
    [(Outcome.REJECTED, Outcome.EXHAUSTED), (Outcome.CRASHED, Outcome.UNAUDITED)],
)
async def test_only_the_audit_says_proved(audit, outcome):
    attempt = await search(Toy({"root": {"t": (0, [])}}, verdicts={"t": audit}))
    assert (attempt.verdict.outcome, attempt.proof) == (outcome, None)


@pytest.mark.parametrize(
    ("first", "outcome"), [(Failure.CRASH, Outcome.CRASHED), (Failure.ERROR, Outcome.TIMEOUT)]
)
async def test_time_that_went_wholly_on_crashes_is_no_time_out(first, outcome):
    toy = Toy({"root": {"a": (0, first), "b": (0, Failure.CRASH), "c": (0, [])}})
    verdict = (await search(toy, seconds=2.0)).verdict
    assert verdict.outcome is outcome
    assert first is Failure.CRASH or "1 of the tactics ended Lean" in verdict.detail


@pytest.mark.parametrize(("charged", "seconds"), [(False, 1.0), (True, 4.0)])
async def test_a_second_pass_runs_no_tactic_and_may_be_charged_all_the_same(charged, seconds):
    toy, memo = Toy(CHAIN), Memo(charged=charged)
    await search(toy, memo=memo)
    again = await search(toy, memo=memo)
    assert len(toy.ran) == 3
    assert (again.verdict.outcome, again.seconds) == (Outcome.PROVED, seconds)


async def test_a_charged_memo_buys_a_pass_no_more_than_its_own_time_would():
    toy, memo = Toy(CHAIN), Memo(charged=True)
    await search(toy, memo=memo)
    assert (await search(toy, memo=memo, seconds=2.0)).verdict.outcome is Outcome.TIMEOUT


async def test_an_opening_is_followed_while_it_works_and_searched_from_its_end():
    toy = Toy(CHAIN)
    attempt = await search(toy, openings=[["a", "b", "wrong", "never"]])
    assert toy.expanded == ["y"]
    assert script(attempt.proof) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("error", "outcome"), [(ModelFailure, Outcome.MODEL_ERROR), (PromptTooLong, Outcome.EXHAUSTED)]
)
async def test_a_failing_model_is_not_a_failed_proof(error, outcome):
    class Failing:
        async def propose(self, *_):
            raise error("no answer")
            yield

    assert (await search(Toy(CHAIN), Failing())).verdict.outcome is outcome


async def test_a_model_that_never_answers_is_cancelled_when_the_time_runs_out():
    toy = Toy(CHAIN)

    class Silent:
        async def propose(self, *_):
            toy.now += 1
            await asyncio.Event().wait()
            yield

    assert (await search(toy, Silent(), seconds=0.01)).verdict.outcome is Outcome.TIMEOUT


class Wary:
    """A critic that dislikes every goal, and `False` most."""

    def __init__(self):
        self.shown = []

    async def value(self, goals, usage):
        self.shown.append(goals)
        return -len(goals) - 100 * goals.count("False")


async def test_a_critic_sees_every_goal_that_a_path_leaves_though_they_are_solved_apart():
    toy, critic = (
        Toy(
            {
                "root": {"trap": (0, ["1 = 1", "False"]), "sound": (0, ["p", "q", "r"])},
                "p": {"split": (0, ["p1", "p2"])},
                **{goal: {"done": (0, [])} for goal in ("1 = 1", "p1", "p2", "q", "r")},
            }
        ),
        Wary(),
    )
    attempt = await search(toy, order=CriticOrder(critic), apart=True)
    assert attempt.proof.tactic == "sound"
    assert "1 = 1" not in toy.expanded
    assert critic.shown == [
        ("1 = 1", "False"),
        ("p", "q", "r"),
        ("p1", "p2", "q", "r"),
        ("p2", "q", "r"),
        ("q", "r"),
        ("r",),
    ]


async def test_a_state_rises_when_it_is_reached_again_with_less_beside_it():
    toy = Toy(
        {
            "root": {"trap": (0, ["p", "False"]), "a": (0, ["x"]), "b": (0, ["y", "z"])},
            "x": {"c": (0, ["p"])},
            "p": {"done": (0, [])},
        }
    )
    await search(toy, order=CriticOrder(Wary()), apart=True)
    assert toy.expanded == ["root", "x", "p"]
