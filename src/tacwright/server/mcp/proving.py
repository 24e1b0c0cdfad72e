"""The tools `prove` and `repair`, and the run that `prove_with_plan` shares with them."""

from collections.abc import Sequence
from pathlib import Path

from tacwright.core.errors import InputError
from tacwright.core.holes import Hole
from tacwright.core.plans import Planning, Status
from tacwright.fill.memory import Memory
from tacwright.fill.query import HoleQuery
from tacwright.fill.results import FileResult, HoleResult, Progress
from tacwright.fill.schedule import HoleScheduler, Located
from tacwright.fill.selection import Place, Selection
from tacwright.provers import ProverBundle
from tacwright.server.calls import ToolCall
from tacwright.server.mcp.results import HoleOutcome, ProveResult
from tacwright.server.workspace import OpenFile, ToolSettings, Workspace


async def prove(
    workspace: Workspace,
    call: ToolCall,
    name: str,
    place: HoleQuery,
    timeout: float | None,
    write: bool,
) -> ProveResult:
    async with workspace.open(name, call) as file:
        document, settings = file.document, file.chosen(write=write, timeout=timeout)
        # A declaration whose `sorry` is no hole is still named, with the reason.
        is_hidden = bool(place.matching(document.hidden_sorries((), ())))
        path = file.source.path
        if holes := place.matching(document.holes) if is_hidden else place.holes(document, path):
            async with workspace.bundle(file, settings) as bundle:
                with workspace.memory(settings) as memory:
                    result = await fill(file, holes, bundle, settings, call, memory)
        elif is_hidden:
            result = await file.job(settings).conclude()
        else:
            return ProveResult.of(file, None, call.notes, holes=[])
        outcomes = [HoleOutcome.of(hole) for hole in place.matching(result.holes)]
        return ProveResult.of(file, result, call.notes, holes=outcomes)


async def repair(
    workspace: Workspace,
    call: ToolCall,
    name: str,
    place: HoleQuery,
    timeout: float | None,
    write: bool,
) -> ProveResult:
    async with workspace.open(name, call) as file:
        settings = file.chosen(write=write, timeout=timeout).model_copy(update={"repair": True})
        places = (Place(place.line),) if place.line else ()
        selection = Selection(places, (place.declaration,) if place.declaration else ())
        located = Located(file.source, file.document.context, selection, base=file.document.key)
        async with workspace.bundle(file, settings) as bundle:
            with workspace.memory(settings) as memory:
                scheduler = HoleScheduler(file.pool, bundle, settings, _CallProgress(call), memory)
                (result,) = await scheduler.run([located])
        if place.declaration and not result.holes:
            raise InputError(f"{result.path}: nothing named {place.declaration} has a broken proof")
        outcomes = [HoleOutcome.of(hole) for hole in result.holes]
        return ProveResult.of(file, result, call.notes, holes=outcomes)


async def fill(
    file: OpenFile,
    holes: Sequence[Hole],
    bundle: ProverBundle,
    settings: ToolSettings,
    call: ToolCall,
    memory: Memory | None = None,
) -> FileResult:
    """Searches `holes` side by side, audits the edited text, and writes it if `settings` say so."""
    job = file.job(settings)
    job.waiting += holes
    # A search that fails waits for the holes before it, in case they give it a lemma.
    for hole in set(file.document.holes).difference(holes):
        job.pass_over(hole)
    call.total = len(holes) + 1
    scheduler = HoleScheduler(file.pool, bundle, settings, _CallProgress(call), memory)
    (result,) = await scheduler.run([job])
    return result


def result_for(result: FileResult, hole: Hole) -> HoleResult:
    return next(h for h in result.holes if (h.line, h.column) == (hole.line, hole.column))


class _CallProgress(Progress):
    def __init__(self, call: ToolCall) -> None:
        self._call, self._labels = call, dict[int, str]()

    def proving(self, runner: int, path: Path, line: int, declaration: str) -> None:
        self._call.activity = self._labels[runner] = f"proving {declaration} at line {line}"

    def auditing(self, runner: int, path: Path) -> None:
        self._call.activity = "auditing the edited file"

    def planned(self, runner: int, planning: Planning) -> None:
        if planning.accepted:
            steps = planning.accepted[-1].subgoals
            done = sum(step.status in (Status.PROVEN, Status.UNUSED) for step in steps)
            self._call.activity = f"{self._labels[runner]}: {done} of {len(steps)} steps done"

    def hole_settled(self, *, filled: bool, again: bool = False) -> None:
        self._call.done += not again
