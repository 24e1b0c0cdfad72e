import ast
import math
import sys
from functools import partial
from pathlib import Path
from random import Random

import pytest
from support.toy import Toy

import tacwright
from tacwright import Candidate, Failure, Mcts, Outcome, ProofSearch
from tacwright.core.script import script
from tacwright.search import mcts
from tacwright.search.proof_search import SearchSettings, search_with


async def search(toy, values=None, policy=None, strategy=None, **settings):
    class Critic:
        async def value(self, goals, usage):
            return values.get(*goals, -1)

    begun = ProofSearch(
        toy,
        policy or toy,
        partial(toy.audit, toy),
        SearchSettings(**settings),
        random=Random(0),
        critic=values and Critic(),
    )
    return await search_with(strategy or Mcts(), begun)


def test_it_is_written_with_public_names_alone():
    for node in ast.walk(ast.parse(Path(mcts.__file__).read_text("utf-8"))):
        if isinstance(node, ast.Import):
            assert {alias.name for alias in node.names} <= sys.stdlib_module_names
        elif isinstance(node, ast.ImportFrom) and node.module != "tacwright":
            assert node.module.partition(".")[0] in sys.stdlib_module_names
        elif isinstance(node, ast.ImportFrom):
            assert {alias.name for alias in node.names} <= set(tacwright.__all__)
        elif isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_") or node.attr.endswith("__"), node.attr
        elif isinstance(node, ast.Name):
            assert node.id not in ("getattr", "vars", "__import__", "importlib")


def test_the_score_is_alphaproofs():
    q, u = 0.99**4, (0.001 + math.log(3301 / 3200)) * 0.25 * 10 / 4
    assert Mcts().score(steps=5, prior=0.25, visits=3, parent_visits=100) == pytest.approx(q + u)


async def test_a_step_is_worth_its_worst_goal_and_the_hardest_goal_goes_first():
    toy = Toy(
        {
            "root": {"trap": (-0.1, ["easy", "hard"]), "sound": (-2, ["p", "q"])},
            "hard": {"on": (0, ["harder"])},
            **{goal: {"done": (0, [])} for goal in ("easy", "p", "q")},
        }
    )
    attempt = await search(toy, {"root": -3, "hard": -30, "p": -1, "q": -2})
    assert toy.expanded == ["root", "hard", "q", "p"]
    assert script(attempt.proof) == ["sound", "· done", "· done"]


async def test_with_no_critic_an_endless_likely_line_does_not_hold_it():
    endless = {f"s{n}": {"on": (0, [f"s{n + 1}"])} for n in range(99)}
    toy = Toy({"root": {"a": (0, ["s0"]), "b": (-9, ["x"])}, "x": {"done": (0, [])}, **endless})
    assert (await search(toy, expansions=12)).verdict.valid


@pytest.mark.parametrize(("sampling", "again"), [(0.01, False), (0.5, True)])
async def test_a_node_that_is_visited_often_is_sampled_again(sampling, again):
    toy = Toy({f"s{n}": {"on": (0, [f"s{n + 1}"])} for n in range(99)})
    toy.moves["root"] = {"on": (0, ["s0"]), "lucky": (-1, [])}
    draws = iter(["on", "lucky"])

    class Sampler:
        async def propose(self, session, state, random, usage):
            yield Candidate(next(draws) if state == toy.root else "on", -1)

    attempt = await search(toy, None, Sampler(), Mcts(sampling=sampling), expansions=20)
    assert attempt.verdict.valid is again


async def test_a_long_list_of_tactics_is_taken_up_where_it_was_left():
    toy = Toy({"root": {**{f"no{n}": (-n, Failure.ERROR) for n in range(5)}, "yes": (-9, [])}})
    attempt = await search(toy, width=2)
    assert (attempt.verdict.valid, attempt.expansions, len(toy.ran)) == (True, 3, 6)


async def test_cycles_end_and_an_endless_line_stops_with_the_expansions():
    loop = {"root": {"a": (0, ["x", "y"])}, "x": {"b": (0, ["y"])}, "y": {"c": (0, ["root"])}}
    verdict = (await search(Toy(loop))).verdict
    assert (verdict.outcome, "nothing was left" in verdict.detail) == (Outcome.EXHAUSTED, True)
    line = {f"s{n}": {"on": (0, [f"s{n + 1}"])} for n in range(999)}
    verdict = (await search(Toy({"root": line["s0"], **line}), expansions=150)).verdict
    assert (verdict.outcome, "--expansions" in verdict.detail) == (Outcome.EXHAUSTED, True)


async def test_it_goes_on_after_the_audit_refuses_a_proof_and_stops_with_the_time():
    moves = {"root": {"cheat": (0, []), "honest": (-1, ["x"])}, "x": {"done": (0, [])}}
    verdicts = {"cheat": Outcome.REJECTED}
    assert script((await search(Toy(moves, verdicts=verdicts))).proof) == ["honest", "done"]
    late = await search(Toy(moves, verdicts=verdicts), seconds=3)
    assert (late.verdict.outcome, late.proof) == (Outcome.TIMEOUT, None)
