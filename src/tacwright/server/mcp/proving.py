"""The `prove` tool, and the run that `prove_with_plan` shares with it."""

from collections import deque
from collections.abc import Sequence
from functools import partial

from tacwright.core.errors import ModelUnavailable
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.plans import Planning, Status
from tacwright.core.tasks import together
from tacwright.fill.hole import HoleProver
from tacwright.fill.job import FileJob
from tacwright.fill.results import FileResult, HoleResult
from tacwright.lean.document import Hole
from tacwright.provers import ProverBundle
from tacwright.server.mcp.calls import Call
from tacwright.server.mcp.holes import Place
from tacwright.server.mcp.results import HoleOutcome, ProveResult
from tacwright.server.mcp.workspace import OpenFile, ToolSettings, Workspace


async def prove(
    workspace: Workspace, call: Call, name: str, place: Place, timeout: float | None, write: bool
) -> ProveResult:
    async with workspace.open(name, call) as file:
        holes, settings = place.holes(file), file.chosen(write=write, timeout=timeout)
        if not holes:
            return ProveResult.of(file, None, call.notes, holes=[])
        async with workspace.bundle(file, settings) as bundle:
            result = await fill(file, holes, bundle, settings, call)
        outcomes = [HoleOutcome.of(result_for(result, hole)) for hole in holes]
        return ProveResult.of(file, result, call.notes, holes=outcomes)


async def fill(
    file: OpenFile, holes: Sequence[Hole], bundle: ProverBundle, settings: ToolSettings, call: Call
) -> FileResult:
    """Searches `holes` side by side, audits the edited text, and writes it if `settings` say so."""
    job, pool, waiting = file.job(settings), file.pool, deque(holes)
    # A search that fails waits for the holes before it, in case they give it a lemma.
    for hole in set(file.document.holes).difference(holes):
        job.settle(hole, Verdict(Outcome.SKIPPED, "it was not asked for"))
    pool.share(bundle.places(pool.jobs))
    places = max(1, pool.places // settings.provers)
    call.total = len(holes) + 1

    async def runner() -> None:
        while waiting:
            hole = waiting.popleft()
            call.activity = _label(hole)
            watch = partial(_planned, job, hole, call)
            prover = HoleProver(job, hole, bundle.prover, settings, places, watch)
            job.settle(hole, hole.obstacle or await prover.prove())
            call.done += 1

    try:
        runners = max(1, bundle.in_flight(pool.jobs) // settings.passes)
        await together(runner() for _ in range(runners))
    except ModelUnavailable as error:
        job.error, job.unreached = str(error), Verdict(Outcome.MODEL_ERROR, str(error))
    call.activity = "auditing the edited file"
    return await job.conclude()


def result_for(result: FileResult, hole: Hole) -> HoleResult:
    return next(h for h in result.holes if (h.line, h.column) == (hole.line, hole.column))


def _label(hole: Hole) -> str:
    return f"proving {hole.declaration} at line {hole.line}"


def _planned(job: FileJob, hole: Hole, call: Call, planning: Planning) -> None:
    job.plannings[hole] = planning
    if planning.accepted:
        steps = planning.accepted[-1].subgoals
        done = sum(step.status in (Status.PROVEN, Status.UNUSED) for step in steps)
        call.activity = f"{_label(hole)}: {done} of {len(steps)} steps done"
