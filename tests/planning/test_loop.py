"""Planning and replanning on real Lean, with a scripted chat server for the planner."""

import itertools
from dataclasses import replace

import pytest
from support.plans import CLIMB, FIRST, GOOD, SECOND, in_order, searcher, statuses
from support.servers import Choice, Raw, error
from support.stock import stock_complaints

from tacwright.builtin import BuiltinPolicy
from tacwright.core.errors import ModelUnavailable
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.problem import Problem
from tacwright.lean.targets import ProblemTarget, proof_text
from tacwright.planning.prompts import EXAMPLES
from tacwright.planning.subgoal import untagged
from tacwright.planning.team import Team

PROOF = """
  have h1 : f 0 < f 1 := by
    exact hf _
  have h2 : f 1 < f 2 := by
    exact hf _
  omega"""
HARD = "have hard : f 1 + 2 ≤ f 3"
GAP = Problem("gap", CLIMB.header, CLIMB.statement.replace("2 ≤ f 2", "3 ≤ f 3"), "gap")


def last_message(request):
    return request.messages[-1]["content"]


async def test_a_plan_proves_what_search_alone_cannot(rig, context):
    attempt = await rig.attempt(in_order(f"<think>Hmm.</think>Try:\n```lean\n{GOOD}\n```"))
    assert attempt.verdict.outcome is Outcome.PROVED
    assert proof_text(attempt.proof) == PROOF
    assert stock_complaints(context, CLIMB.header + CLIMB.statement + PROOF) == []
    assert rig.policy.asked == ["f 0 + 2 ≤ f 2", "f 0 < f 1", "f 1 < f 2", "f 0 + 2 ≤ f 2"]
    (request,) = rig.requests
    assert "def Rises" in last_message(request)
    assert "hf : Rises f\n⊢ f 0 + 2 ≤ f 2" in last_message(request)
    (plan,) = attempt.planning.plans
    assert plan.prompt_tokens == attempt.usage.prompt_tokens > 0
    assert attempt.planning.sketch is None and attempt.graph.root.proved
    shown = [statuses(p.plans[0]) for p in rig.seen if p.plans]
    assert ["pending"] * 3 in shown and ["proven", "proving", "pending"] in shown
    assert set(rig.stored().values()) == {"proven"}


async def test_no_model_sees_the_case_names_that_steps_leave(rig):
    await rig.attempt(in_order(FIRST, SECOND))
    assert "```lean\nf : Nat → Nat\nhf : Rises f\nh1 :" in last_message(rig.requests[1])
    assert untagged("case succ.refine_2.refine_1.inl\n⊢ P") == "case succ.inl\n⊢ P"


async def test_the_planner_is_not_asked_about_an_easy_or_broken_statement(rig):
    easy = Problem("e", "", "theorem e (n : Nat) : n < n + 1 := by")
    broken = Problem("b", "", "theorem b : unknown 1 := by")
    for problem, outcome in ((easy, Outcome.PROVED), (broken, Outcome.BROKEN_STATEMENT)):
        attempt = await rig.attempt(in_order(GOOD), problem=problem)
        assert (attempt.verdict.outcome, attempt.planning, rig.requests) == (outcome, None, [])


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        ("have bad : g 0 < 1", "Unknown identifier `g`"),
        ("have bad : [] = []", "implicit argument"),
        ("have bad : Nat", "not a proposition"),
        ("have bad : f 0 = sorry", "it uses `sorry`"),
        ("have bad : f 0 = ?x", "placeholder"),
        ("have bad : f 0 = (by run_tac pure ())", "bad"),
        ("have bad : True\n  theorem sneak : False", "expected"),
        ("intro n", "introN"),
    ],
)
async def test_an_invalid_plan_is_sent_back_before_any_search(rig, step, complaint):
    attempt = await rig.attempt(in_order(f"have h0 : f 5 < f 6\n{step}", GOOD))
    assert attempt.verdict.valid
    assert complaint in last_message(rig.requests[1])
    assert complaint in attempt.planning.plans[0].rejection and attempt.planning.replans == 0
    assert "f 5 < f 6" not in rig.policy.asked


async def test_a_false_subgoal_is_refuted_and_never_searched(rig):
    problem = Problem("p", "", "theorem p (a b : Nat) (hf : ∀ n, n ≤ a → n < b) : a < b := by")
    wrong = "have easy : a ≤ a\nhave wrong : a + 1 < b"
    replies = in_order(wrong, wrong, "have right : a ≤ a → a < b")
    attempt = await rig.attempt(replies, problem=problem)
    assert attempt.verdict.valid
    assert "a + 1 < b" not in rig.policy.asked
    assert "is false: it fails for a = 0, b = 1" in last_message(rig.requests[1])
    first, repeated, _ = attempt.planning.plans
    assert statuses(first) == ["proven", "false", "pending"]
    assert "is false" in repeated.rejection


async def test_a_step_that_contradicts_absurd_hypotheses_is_not_called_false(rig):
    problem = Problem("p", "", "theorem p (a : Nat) (h : 0 < a) (hf : ∀ n, a < n) : False := by")
    attempt = await rig.attempt(in_order("have absurd : a < 1"), problem=problem)
    assert attempt.verdict.valid and attempt.planning.replans == 0


async def test_a_stuck_subgoal_is_replanned_and_the_proven_prefix_is_kept(rig):
    first = f"{FIRST}\n{HARD}"
    finer = f"{GOOD}\nhave h2 : f 2 < f 3\n{HARD}"
    attempt = await rig.attempt(in_order(first, first, finer), problem=GAP)
    assert attempt.verdict.valid
    asked = last_message(rig.requests[1])
    assert f"got stuck on the step `{HARD}`" in asked and "does reach the goal" in asked
    assert f"will stay:\n```lean\n{FIRST}\n```" in asked
    stuck, repeated, _ = attempt.planning.plans
    assert stuck.closes is True and "got stuck" in repeated.rejection
    assert rig.policy.asked.count("f 0 < f 1") == 1


async def test_a_plan_that_would_not_close_the_goal_is_only_advised_against(rig):
    replies = in_order(f"{FIRST}\nhave far : f 7 + 2 ≤ f 9\nhave far2 : f 7 < f 9", SECOND)
    attempt = await rig.attempt(replies)
    assert attempt.verdict.valid and attempt.planning.plans[0].closes is False
    assert "did not reach the goal" in last_message(rig.requests[1])
    assert "have far2" in last_message(rig.requests[1])


async def test_the_planner_is_reminded_of_every_step_that_was_not_kept(rig):
    rest = "obtain ⟨k, hk⟩ := some\nhave more : f 0 < f (k + 1)"
    opened = replace(CLIMB, header=CLIMB.header + "open Nat\n")
    await rig.attempt(in_order(f"have some : ∃ k, f 0 < f k\n{rest}", GOOD), problem=opened)
    assert f"still serves:\n{rest}" in last_message(rig.requests[1])
    assert "open Nat" in last_message(rig.requests[1])


async def test_a_stuck_main_goal_is_replanned(rig):
    attempt = await rig.attempt(in_order(FIRST, SECOND))
    assert proof_text(attempt.proof) == PROOF
    assert "could not get the goal from them" in last_message(rig.requests[1])
    assert [statuses(plan) for plan in attempt.planning.plans] == [
        ["proven", "stuck"],
        ["proven"] * 3,
    ]


async def test_needless_steps_are_dropped_whether_or_not_they_were_proved(rig):
    plan = f"have far : f 7 < f 8\n{HARD}\n{FIRST}\nhave near : f 0 ≤ f 1\n{SECOND}"
    attempt = await rig.attempt(plan=plan)
    assert proof_text(attempt.proof) == PROOF
    assert statuses(attempt.planning.plans[0]).count("unused") == 3


async def test_a_false_step_never_lends_itself_to_a_proof(rig):
    false = Problem("no", "", "theorem no (g : Nat → Nat) : g 0 < g 1 := by")
    plan = "have lie : g 0 + 1 < g 1 := by native_decide\nhave also : g 0 ≠ g 1"
    attempt = await rig.attempt(plan=plan, problem=false)
    assert (attempt.verdict.outcome, attempt.proof) == (Outcome.EXHAUSTED, None)
    assert attempt.planning.sketch == (
        "have lie : g 0 + 1 < g 1 := by\n  sorry\nhave also : g 0 ≠ g 1 := by\n  omega\nomega"
    )
    assert "1 of 2 subgoals proven" in attempt.verdict.detail


async def test_a_plan_may_name_things_and_bring_proofs(rig):
    problem = Problem("p", CLIMB.header, "theorem p : ∀ f, Rises f → ∃ n, 0 < f n := by")
    plan = (
        "intro f hf\nhave hf : f 0 < f 1 := by exact nonsense\n"
        "have h : ∃ n, f 0 < f n := ⟨1, hf⟩\nobtain ⟨n, hn⟩ := h\n"
        "have goal : ∃ n, 0 < f n := by\n  refine ⟨n, ?_⟩\n  omega"
    )
    rig.team = Team([searcher(Assuming(rig.policy))])
    attempt = await rig.attempt(plan=plan, problem=problem)
    assert attempt.verdict.valid
    assert "exact ⟨1, hf₁⟩" in proof_text(attempt.proof)


class Assuming:
    def __init__(self, policy):
        self.policy = policy

    async def propose(self, *arguments):
        async for candidate in self.policy.propose(*arguments):
            yield candidate
        yield type(candidate)("assumption", -1.0)


async def test_only_the_audit_says_proved(rig, monkeypatch):
    async def refuse(*_):
        return Verdict(Outcome.REJECTED, "the kernel says no")

    monkeypatch.setattr(ProblemTarget, "audit", refuse)
    attempt = await rig.attempt(plan=GOOD)
    assert (attempt.verdict.outcome, attempt.proof) == (Outcome.REJECTED, None)
    assert "the kernel says no" in attempt.verdict.detail and rig.stored() == {}


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ("", "the reply was empty"),
        ("Bananas, obviously.", "no step of the form"),
        (Choice("<think>" + "so " * 9_000, truncated=True), "limit of tokens"),
        ("".join(f"have h{n} : f {n} = f {n}\n" for n in range(500)), "500 steps"),
        ("have same : f 0 + 2 ≤ f 2", "the goal itself"),
    ],
    ids=["empty", "nonsense", "endless thought", "endless plan", "the goal"],
)
async def test_a_useless_planner_is_given_up_on(rig, reply, why):
    attempt = await rig.attempt(in_order(reply))
    assert attempt.verdict.outcome is Outcome.EXHAUSTED and len(rig.requests) == 4
    assert "the planner gave no plan" in attempt.verdict.detail and why in attempt.verdict.detail


@pytest.mark.parametrize(
    ("limits", "requests"), [({"replans": 2}, 3), ({"requests": 2}, 2), ({"tokens": 1_750}, 1)]
)
async def test_each_limit_on_the_planner_holds(rig, limits, requests):
    numbers = itertools.count(5)
    attempt = await rig.attempt(
        lambda _: f"have h : f {(n := next(numbers))} < f {n + 1}", **limits
    )
    assert attempt.verdict.outcome is Outcome.EXHAUSTED and len(rig.requests) == requests
    assert attempt.planning.sketch.count("exact hf _") == requests
    assert rig.requests[0].body["max_tokens"] < limits.get("tokens", 200_000)
    await rig.attempt(in_order(GOOD), turn={"planned": attempt.planning}, **limits)
    assert rig.requests == []


async def test_a_small_context_gets_a_shorter_prompt(rig):
    too_long = error(400, "This model's maximum context length is 2048 tokens")
    attempt = await rig.attempt(lambda r: too_long if "Example 1" in r.prompt else GOOD)
    assert attempt.verdict.valid


async def test_a_reply_that_never_ends_uses_only_a_share_of_the_time(rig):
    attempt = await rig.attempt(lambda _: rig.server.stopped.wait() and "", turn={"seconds": 5})
    assert attempt.verdict.outcome in (Outcome.EXHAUSTED, Outcome.TIMEOUT)
    assert "the planner gave no plan" in attempt.verdict.detail


async def test_a_planner_that_fails_is_no_evidence_against_the_theorem(rig):
    attempt = await rig.attempt(in_order(FIRST, error(400, "content filter")))
    assert attempt.verdict.outcome is Outcome.MODEL_ERROR
    assert attempt.planning.sketch == f"{FIRST} := by\n  exact hf _\nsorry"


async def test_a_planner_that_goes_down_stops_the_run_and_loses_nothing(rig):
    with pytest.raises(ModelUnavailable):
        await rig.attempt(in_order(FIRST, Raw(401)))
    assert rig.seen[-1].sketch == f"{FIRST} := by\n  exact hf _\nsorry"
    attempt = await rig.attempt(in_order(SECOND))
    assert attempt.verdict.valid and rig.policy.asked.count("f 0 < f 1") == 1


async def test_an_invalid_plan_from_a_file_is_named_or_mended(rig):
    alone = await rig.attempt(plan="have bad : g 0 < 1")
    assert "--plan was rejected" in alone.verdict.detail and "`g`" in alone.verdict.detail
    helped = await rig.attempt(in_order(GOOD), plan="have bad : g 0 < 1")
    assert helped.verdict.valid and "Unknown identifier `g`" in last_message(rig.requests[0])


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.statement.split()[1])
async def test_the_prompts_examples_are_valid_and_can_be_carried_out(rig, example):
    class OnlySubgoals:
        async def attempt(self, target, turn, usage):
            prover = searcher(BuiltinPolicy() if target.negation() is None else rig.policy)
            return await prover.attempt(target, turn, usage)

    rig.team = Team([OnlySubgoals()])
    problem = Problem("example", example.definitions, example.statement)
    attempt = await rig.attempt(plan=example.plan, problem=problem, turn={"seconds": 200})
    assert attempt.verdict.valid, attempt.planning
    assert all(s.status == "proven" or s.proof for s in attempt.planning.plans[0].subgoals)
