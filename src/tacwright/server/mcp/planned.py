"""The `prove_with_plan` tool, in which the caller is the planner."""

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from tacwright.core.errors import InputError, LeanFailure
from tacwright.core.holes import Hole
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.plans import Status, Subgoal
from tacwright.core.script import outermost_tactics
from tacwright.core.target import Target, Unworkable
from tacwright.core.usage import Usage
from tacwright.fill.hole import HoleTarget
from tacwright.fill.query import HoleQuery
from tacwright.lean.audit import Allowances
from tacwright.planning.attempt_state import AttemptState
from tacwright.planning.chain import STATING, Chain, Invalid
from tacwright.planning.chain import place as state_step
from tacwright.planning.given import GivenPlans
from tacwright.planning.parse import read_steps
from tacwright.planning.planner import validate
from tacwright.planning.steps import Claim, PlanStep
from tacwright.planning.subgoal import untagged
from tacwright.planning.team import Team
from tacwright.search.attempt import Attempt, Pass, Prover
from tacwright.server.calls import ToolCall
from tacwright.server.mcp import results
from tacwright.server.mcp.proving import fill, result_for
from tacwright.server.workspace import OpenFile, Workspace

_UNPROVED = (Status.PENDING, Status.STUCK, Status.FALSE)


async def prove_with_plan(
    workspace: Workspace,
    call: ToolCall,
    name: str,
    place: HoleQuery,
    plan: str,
    timeout: float | None,
    write: bool,
) -> results.PlanResult:
    steps = _read_plan(plan, call)
    async with workspace.open(name, call) as file:
        hole, settings = (
            place.hole(file.document, file.source.path),
            file.chosen(write=write, timeout=timeout),
        )
        call.activity = "checking the plan"
        target = None
        if rejection := await _objection(file, hole, steps):
            job = file.job(settings)
            job.settle(hole, Verdict(Outcome.REJECTED, "the plan cannot be stated"))
            result = await job.conclude()
        else:
            async with workspace.bundle(file, settings) as bundle:
                # No model replans: that is for the caller.
                planned = bundle.replanned(planner=None, given=GivenPlans.single(steps))
                follower = _TargetRecorder(planned.prover)
                result = await fill(file, [hole], replace(bundle, prover=follower), settings, call)
            target = follower.target
        found = result_for(result, hole)
        last = found.plans[-1] if found.plans else None
        subgoals = last.subgoals if last and not last.rejection else ()
        goals = await _unproved_goals(target, subgoals) if target and not found.proof else {}
        if found.proof and not subgoals:
            call.note("a direct search found a proof, so the plan was not needed")
        return results.PlanResult.of(
            file,
            result,
            call.notes,
            hole=results.HoleOutcome.of(found),
            rejection=rejection or (last.rejection if last else None) or None,
            steps=[
                results.PlanStep(**asdict(subgoal), goal=goals.get(index))
                for index, subgoal in enumerate(subgoals)
            ],
            stuck_goal=next(iter(goals.values()), None),
        )


def _read_plan(plan: str, call: ToolCall) -> list[PlanStep]:
    steps = read_steps(plan, code=True)
    if not any(isinstance(step, Claim) for step in steps):
        raise InputError("plan: it has no step of the form `have h : a ≤ b`")
    for tactic in outermost_tactics(textwrap.dedent(plan).strip()):
        if tactic != "sorry" and not tactic.startswith("```") and not read_steps(tactic, code=True):
            call.note(f"not a step of a plan, and so passed over: {tactic}")
    return steps


@dataclass(slots=True)
class _TargetRecorder:
    prover: Prover
    target: Target | None = None
    """That of the last attempt. A hole may have several goals."""

    async def attempt(self, target: Target, turn: Pass, usage: Usage) -> Attempt:
        self.target = target
        return await self.prover.attempt(target, turn, usage)


async def _objection(file: OpenFile, hole: Hole, steps: list[PlanStep]) -> str | None:
    """The prover would go on to search without a bad plan, while its author waits to mend it."""
    if len(hole.goals) > 1:
        return None  # The plan may be meant for any one of them.
    settings = file.settings
    allow = Allowances(settings.allow_native, settings.assume_sorried)
    progress = AttemptState(
        HoleTarget(file.job(settings), hole, allow, ()), Team(()), Pass(), Usage()
    )
    try:
        async with progress.session() as session:
            empty = Chain.empty(session.root, hole.goals[0], session.name)
            await validate(progress, session, empty, steps)
    except Invalid as error:
        return str(error)
    except Unworkable:
        pass  # The prover will say why.
    return None


async def _unproved_goals(target: Target, subgoals: Sequence[Subgoal]) -> dict[int, str]:
    """By index, in order. The steps are stated again, as the prover keeps only their text."""
    goals = {}
    with suppress(Invalid, Unworkable, LeanFailure):
        async with target.open() as session:
            state = session.root
            for index, subgoal in enumerate(subgoals):
                if subgoal.status is Status.UNUSED:
                    continue
                is_main = index == len(subgoals) - 1
                step = None if is_main else read_steps(subgoal.statement, code=True)[0]
                link = await state_step(session, state, step, STATING.seconds)
                if subgoal.status in _UNPROVED:
                    goals[index] = untagged((await session.goals(link.goal))[0])
                if subgoal.status is not Status.FALSE:
                    state = link.after
    return goals
