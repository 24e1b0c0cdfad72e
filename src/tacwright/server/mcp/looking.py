"""The tools that only look: `goal`, `diagnostics`, `search_lemmas` and `counterexample`."""

from dataclasses import dataclass

from tacwright.builtin.discovery.tester import refute
from tacwright.core.errors import InputError
from tacwright.core.library import FoundLemma
from tacwright.fill.commands import command_at
from tacwright.fill.hole import HoleTarget
from tacwright.fill.job import FileJob
from tacwright.fill.probe import byte_of, hole_for
from tacwright.fill.query import HoleQuery
from tacwright.fill.source import Source
from tacwright.lean.audit import Allowances
from tacwright.lean.inspection import (
    goals_at,
    lemmas_called,
    lemmas_matching,
    lemmas_named,
    remarks,
)
from tacwright.lean.session import open_session
from tacwright.searchers import likely_lemmas
from tacwright.server.calls import ToolCall
from tacwright.server.mcp.results import (
    CounterexampleResult,
    DiagnosticsResult,
    GoalResult,
    LemmasResult,
)
from tacwright.server.workspace import OpenFile, Workspace

_TESTING_SECONDS = 3.0


@dataclass(frozen=True, slots=True)
class LemmaQuery:
    name: str
    pattern: str
    limit: int


async def goal(
    workspace: Workspace, call: ToolCall, name: str, line: int, column: int | None
) -> GoalResult:
    async with workspace.open(name, call) as file:
        document = file.document
        byte = byte_of(document, file.source.path, line, column)
        number = command_at(document, byte).number
        goals = await goals_at(document, number, byte)
        errors = [one for one in await remarks(document, number) if one.severity == "error"]
        if any(
            error.line < line and not error.text.startswith("unsolved goals") for error in errors
        ):
            call.note("a step before this place fails, so the goals may be those at that step")
        return GoalResult.of(goals=goals, errors=errors, notes=call.notes)


async def diagnostics(workspace: Workspace, call: ToolCall, name: str) -> DiagnosticsResult:
    async with workspace.open(name, call) as file:
        call.activity, commands = "collecting messages", file.document.commands
        said = [one for command in commands for one in await remarks(file.document, command.number)]
        return DiagnosticsResult.of(messages=said, notes=call.notes)


async def search_lemmas(
    workspace: Workspace, call: ToolCall, name: str, place: HoleQuery, query: LemmaQuery
) -> LemmasResult:
    if "\0" in query.name + query.pattern:
        raise InputError("the name or the pattern has a NUL")
    async with workspace.open(name, call) as file:
        call.activity, document = "searching for lemmas", file.document
        if not (query.name or query.pattern):
            return LemmasResult.of(
                lemmas=await _for_goal(file, place, query.limit), notes=call.notes
            )
        number = document.commands[-1].number
        if place.line:
            number = command_at(document, byte_of(document, file.source.path, place.line, 0)).number
        elif place.declaration:
            async with hole_for(document, file.source.path, place) as (_, hole):
                number = hole.command
        if query.pattern:
            try:
                found = await lemmas_matching(
                    document, number, query.pattern, query.name, query.limit
                )
            except InputError as error:
                raise InputError(f"pattern: {error}") from None
        elif not (
            found := await lemmas_named(document, number, query.name, query.limit, near=False)
        ):
            call.note("no name has all of those words, so these are the nearest")
            found = await lemmas_named(document, number, query.name, query.limit, near=True)
        return LemmasResult.of(lemmas=found, notes=call.notes)


async def _for_goal(file: OpenFile, place: HoleQuery, limit: int) -> list[FoundLemma]:
    allow = Allowances(file.settings.allow_native, file.settings.assume_sorried)
    async with hole_for(file.document, file.source.path, place) as (document, hole):
        async with open_session(document, hole, 0, allow) as session:
            names = await likely_lemmas(session, file.settings)
        return await lemmas_called(document, hole.command, names[:limit])


async def counterexample(
    workspace: Workspace, call: ToolCall, name: str, place: HoleQuery, timeout: float | None
) -> CounterexampleResult:
    async with (
        workspace.open(name, call) as file,
        hole_for(file.document, file.source.path, place) as (document, hole),
    ):
        call.activity = "testing"
        job = FileJob(Source(file.source.path, document.text), document, file.settings)
        found = await refute(
            HoleTarget(job, hole, job.allowances(hole), ()), timeout or _TESTING_SECONDS
        )
    values = found.hint.values if found.hint else None
    values = found.disproof.verdict.counterexample if found.disproof else values
    ending = "suspected" if found.hint else "none_found" if found.testable else "untestable"
    return CounterexampleResult.of(
        outcome="disproved" if found.disproof else ending,
        counterexample=None if values is None else dict(values),
        goal=hole.goals[0],
        notes=call.notes,
    )
