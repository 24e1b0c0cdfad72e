"""The `try_tactics` tool."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tacwright.core.defaults import HEARTBEATS
from tacwright.core.errors import InputError
from tacwright.core.holes import Hole
from tacwright.core.layout import bare_tactics
from tacwright.core.states import State, TacticBudget
from tacwright.fill.query import HoleQuery
from tacwright.fill.results import FileResult
from tacwright.lean.audit import Allowances
from tacwright.lean.session import LeanSession, open_session
from tacwright.server.calls import ToolCall
from tacwright.server.mcp.proving import result_for
from tacwright.server.mcp.results import HoleOutcome, OpenHole, Trial, TryResult
from tacwright.server.workspace import OpenFile, Workspace

_ENDINGS = {"closed": "closes the goal", "open": "closes some of the hole's goals but not all"}


@dataclass(frozen=True, slots=True)
class Trials:
    """`tactics` in turn, and then each of `alternatives` on what they leave."""

    tactics: Sequence[str]
    alternatives: Sequence[str]
    timeout: float | None = None


async def try_tactics(
    workspace: Workspace, call: ToolCall, name: str, place: HoleQuery, asked: Trials, write: bool
) -> TryResult:
    asked = replace(
        asked,
        tactics=[_code(text, f"tactics[{n}]") for n, text in enumerate(asked.tactics)],
        alternatives=[_code(t, f"alternatives[{n}]") for n, t in enumerate(asked.alternatives)],
    )
    if write and not (asked.tactics or asked.alternatives):
        raise InputError("write: there is nothing to write without `tactics` or `alternatives`")
    async with workspace.open(name, call) as file:
        if not (asked.tactics or asked.alternatives):
            holes = [OpenHole.of(hole) for hole in place.holes(file.document, file.source.path)]
            return TryResult.of(file, None, call.notes, holes=holes, tactics=[], alternatives=[])
        hole = place.hole(file.document, file.source.path)
        tactics, alternatives = await _run(file, hole, asked, call)
        if len(tactics) < len(asked.tactics) or len(alternatives) < len(asked.alternatives):
            ending = _ENDINGS.get(tactics[-1].status, "fails")
            call.note(f"nothing was run after tactics[{len(tactics) - 1}], which {ending}")
        trials, result = [*tactics, *alternatives], None
        for index, trial in enumerate(trials):
            if trial.status != "closed":
                continue
            call.activity = "auditing the edited file"
            script = [step.tactic for step in [*tactics[:index], trial]]
            result = await _audit(file, hole, "\n".join(script), write)
            audit = HoleOutcome.of(result_for(result, hole))
            trials[index] = trial.model_copy(update={"audit": audit})
            if audit.proof:
                break
        return TryResult.of(
            file,
            result,
            call.notes,
            holes=[OpenHole.of(hole)],
            tactics=trials[: len(tactics)],
            alternatives=trials[len(tactics) :],
        )


def _code(text: str, place: str) -> str:
    """At column 0, less a `by` before it and the comments around it."""
    if "\0" in text:
        raise InputError(f"{place}: it has a NUL")
    text = re.sub(r"\A(\s*)by(?=\s)", r"\1  ", text.replace("\r\n", "\n"))
    if not (code := bare_tactics(text)):
        raise InputError(f"{place}: it has no tactic")
    return code


def _allowances(file: OpenFile) -> Allowances:
    return Allowances(file.settings.allow_native, file.settings.assume_sorried)


async def _run(
    file: OpenFile, hole: Hole, asked: Trials, call: ToolCall
) -> tuple[list[Trial], list[Trial]]:
    """The text that replaces a `sorry` is run on each goal that it closes, so these are too."""
    seconds = asked.timeout or file.settings.tactic_timeout or TacticBudget().seconds
    budget = TacticBudget(file.settings.tactic_heartbeats or HEARTBEATS, seconds)
    call.total = len(hole.goals) * (len(asked.tactics) + len(asked.alternatives)) + 1
    sequences, choices, allow = [], [], _allowances(file)
    for runtime in range(len(hole.goals)):
        async with open_session(file.document, hole, runtime, allow, explain=True) as session:
            if session.objection:
                reason = session.objection.replace("it ", "its statement ", 1)
                call.note(f"no proof of this hole could pass: {reason}")
            state: State | None = session.root
            sequence: list[Trial] = []
            for tactic in asked.tactics:
                if state:
                    trial, state = await _try(session, state, tactic, budget, call)
                    sequence.append(trial)
            sequences.append(sequence)
            texts = asked.alternatives
            choices.append(
                [(await _try(session, state, t, budget, call))[0] for t in texts if state]
            )
    return _merged(asked.tactics, sequences), _merged(asked.alternatives, choices)


async def _try(
    session: LeanSession, state: State, tactic: str, budget: TacticBudget, call: ToolCall
) -> tuple[Trial, State | None]:
    """With the state that it leaves, if it is open."""
    call.activity = f"trying {tactic.splitlines()[0][:80]}"
    step = await session.run(state, tactic, budget)
    after = next(iter(step.states), None)
    trial = Trial.model_validate(
        {
            "tactic": step.tactic,
            "status": step.failure.value if step.failure else "open" if after else "closed",
            "message": step.message,
            "goals": await session.goals(after) if after else [],
            "seconds": round(step.seconds, 3),
        }
    )
    call.done += 1
    return trial, after


def _merged(texts: Sequence[str], sites: Sequence[Sequence[Trial]]) -> list[Trial]:
    """One trial for each text that was run on all goals. It fails if it does on any."""
    merged = []
    for text, trials in zip(texts, zip(*sites, strict=False), strict=False):
        worst = min(trials, key=lambda trial: (trial.status == "closed", trial.status == "open"))
        agree = all(trial.tactic == worst.tactic for trial in trials)
        whole = {
            "tactic": worst.tactic if agree else text,
            "goals": [goal for trial in trials for goal in trial.goals if worst.status == "open"],
            "seconds": round(sum(trial.seconds for trial in trials), 3),
        }
        merged.append(worst.model_copy(update=whole))
    return merged


async def _audit(file: OpenFile, hole: Hole, script: str, write: bool) -> FileResult:
    job = file.job(file.chosen(write=write))
    async with file.document.lease() as worker:
        job.settle(hole, await job.offer(worker, hole, [script.split("\n")], _allowances(file)))
    return await job.conclude()
