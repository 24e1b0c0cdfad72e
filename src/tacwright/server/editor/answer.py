"""Answers one use of the tactic: with an audited proof, or with what stands in its way."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import BaseModel, ValidationError

from tacwright.core.errors import InputError, Notify
from tacwright.core.holes import Hole
from tacwright.core.limits import FILE_BYTES
from tacwright.core.outcomes import Outcome
from tacwright.fill.job import FileJob
from tacwright.fill.leads import place_sketch
from tacwright.fill.results import HoleResult
from tacwright.fill.settle import Settler
from tacwright.fill.source import Source
from tacwright.lean.pool import ImportFailure
from tacwright.server.calls import ToolCall
from tacwright.server.editor.address import Wire
from tacwright.server.editor.uses import TacticUse, with_holes, without_import
from tacwright.server.workspace import OpenFile, Workspace


class _TacticRequest(BaseModel):
    protocol: int
    file: Path
    text: str
    start: int
    lean: Path
    """The editor's own, so that no other has to be found."""

    def precedes(self, other: "_TacticRequest") -> bool:
        return self.file == other.file and self.start < other.start


class Answerer:
    def __init__(self, notify: Notify) -> None:
        self._notify = notify
        self._workspaces: dict[Path, Workspace] = {}
        self._running: dict[asyncio.Event, _TacticRequest] = {}
        self._searches: dict[asyncio.Task[Wire], _TacticRequest] = {}

    async def answer(self, wire: Wire) -> Wire:
        request = _read(wire)
        text, uses = with_holes(request.text)
        if all(use.start != request.start for use in uses):
            raise InputError("`tacwright` must be written out in a proof, and not in a macro")
        if request.lean not in self._workspaces:
            flags = {"lean": request.lean, "install": False}
            self._workspaces[request.lean] = Workspace(flags, self._notify)
        return await self._in_turn(request, partial(self._search, request, text, uses))

    async def close(self) -> None:
        for workspace in self._workspaces.values():
            await workspace.close()

    async def _in_turn(
        self, request: _TacticRequest, search: Callable[[], Coroutine[None, None, Wire]]
    ) -> Wire:
        """A later use may need an earlier one, and Lean's requests arrive in any order."""
        for task, other in self._searches.items():
            if request.precedes(other):
                task.cancel()
        self._running[done := asyncio.Event()] = request
        try:
            while True:
                while earlier := [e for e, o in self._running.items() if o.precedes(request)]:
                    await earlier[0].wait()
                self._searches[task := asyncio.create_task(search())] = request
                try:
                    return await task
                except asyncio.CancelledError:
                    if (own := asyncio.current_task()) and own.cancelling():
                        raise
                finally:
                    del self._searches[task]
        finally:
            del self._running[done]
            done.set()

    async def _search(self, request: _TacticRequest, text: str, uses: Sequence[TacticUse]) -> Wire:
        workspace, start = self._workspaces[request.lean], request.start
        # A file may rely on what the import brings along.
        for version in dict.fromkeys([without_import(text), text]):
            source = Source(request.file.absolute(), version)
            try:
                async with workspace.open_text(source, ToolCall(), start) as file:
                    hole = next((h for h in file.document.holes if h.start == start), None)
                    is_sound = hole and not (hole.obstacle and file.document.errors)
                    if hole and (is_sound or version == text):
                        return await self._prove(workspace, file, hole, uses)
            except ImportFailure as error:
                raise InputError(f"{request.file}: {error}") from None
        raise InputError("Tacwright's Lean does not reach this place; mend the errors before it")

    async def _prove(
        self, workspace: Workspace, file: OpenFile, hole: Hole, uses: Sequence[TacticUse]
    ) -> Wire:
        by_start = {use.start: use for use in uses}
        settings = file.chosen(write=False, timeout=by_start[hole.start].timeout)
        job = file.job(settings)
        job.checks_rest = False
        async with workspace.bundle(file, settings) as bundle:
            with workspace.memory(settings) as memory:
                file.pool.share(bundle.places(file.pool.jobs))
                settler = Settler(bundle.prover, settings, memory, file.pool.places)
                for other in list(file.document.holes):
                    use = by_start.get(other.start)
                    job.hints[other] = use.hints if use else ()
                    # In the editor, the uses before this one have closed their goals.
                    if use and other.start < hole.start and not other.obstacle:
                        await settler.recall_proof(job, other)
                    if other != hole:
                        job.pass_over(other)
                await settler.settle(job, hole)
        place = hole.line, hole.column
        result = next(h for h in (await job.audited()).holes if (h.line, h.column) == place)
        return await _reply(job, hole, result)


def _read(wire: Wire) -> _TacticRequest:
    try:
        request = _TacticRequest.model_validate(wire)
    except ValidationError:
        request = None
    if request is None or request.protocol != 1:
        raise InputError("the tactic and the program differ in version; run `tacwright init`")
    if len(request.text.encode()) > FILE_BYTES:
        raise InputError(f"{request.file}: it has more than {FILE_BYTES:,} bytes")
    return request


async def _reply(job: FileJob, hole: Hole, result: HoleResult) -> Wire:
    if result.proof is not None:
        return {"proof": result.proof, "script": job.scripts[hole]}
    if result.outcome is Outcome.DISPROVED:
        return {"message": f"The goal is false: {result.detail}"}
    reply, detail = Wire(), result.detail.replace(" (--timeout)", "")
    if result.sketch and (placed := await place_sketch(job.document, hole, result.sketch)):
        placed[1].close()
        reply["sketch"], result = placed[0].text, replace(result, sketch=None)
    parts = [f"No proof was found ({result.outcome}): {detail}", *result.advice()]
    if result.outcome is Outcome.TIMEOUT:
        parts.append(
            "Give it hints, as in `tacwright [foo]`, or time: `tacwright (timeout := 120)`."
        )
    return {**reply, "message": "\n".join(parts)}
