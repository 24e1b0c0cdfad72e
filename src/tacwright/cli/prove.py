"""`tacwright prove`."""

from __future__ import annotations

import os
import signal
import sys
import textwrap
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tacwright.cli.flags import ELSEWHERE, Json, command, flags_of
from tacwright.cli.output import ExitStatus, print_json, summary, tell
from tacwright.core.outcomes import Outcome
from tacwright.core.settings import ProveSettings
from tacwright.core.wording import counted

if TYPE_CHECKING:
    from tacwright.fill.results import FileResult, HoleResult
    from tacwright.fill.schedule import Input

_COLOURS = {"+": "32", "-": "31", "@": "36"}


@command(
    "prove MyProject --write --timeout 60",
    "all proved",
    "some not",
    flags=flags_of(ProveSettings, omit=ELSEWHERE),
)
def prove(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Lean files, FILE:LINE, or folders.")
    ],
    as_json: Json = False,
    **flags: Any,
) -> ExitStatus:
    """The proofs are shown as a diff."""
    import asyncio

    from tacwright.config import settings_for
    from tacwright.fill.run import read_inputs
    from tacwright.fill.selection import split_place

    settings = settings_for(ProveSettings, "prove", paths[0], flags)
    inputs = read_inputs(paths, settings, tell)
    results, interrupted = asyncio.run(_prove(inputs, settings))
    for result in results:
        _report_errors(result)
        if as_json:
            for hole in result.holes:
                _print_json(hole)
        else:
            _print_diff(result.diff())
    holes = [hole for result in results for hole in result.holes]
    if not as_json:
        for hole in holes:
            _explain(hole)
    failed = any(result.error for result in results)
    if holes or not (failed or interrupted):
        (tell if as_json else print)(_conclusion(results, settings))
    if interrupted:
        tell(f"Interrupted; {len(inputs) - len(results)} of {len(inputs)} files were not reached.")
        return ExitStatus.INTERRUPTED
    if failed:
        return ExitStatus.BAD_INPUT
    is_whole = not (settings.repair and any(result.lean_errors for result in results))
    is_picked = settings.declaration or any(split_place(path)[1] for path in paths)
    is_proved = all(hole.outcome is Outcome.PROVED for hole in holes)
    return ExitStatus.OK if is_proved and (is_whole or is_picked) else ExitStatus.SOME_NOT


async def _prove(inputs: list[Input], settings: ProveSettings) -> tuple[list[FileResult], bool]:
    import asyncio

    from tacwright.cli.live import LineProgress, LiveProgress
    from tacwright.fill.run import prove_inputs

    stop = asyncio.Event()
    this = asyncio.current_task()

    def interrupt() -> None:
        if stop.is_set() and this is not None:
            this.cancel()
        else:
            tell("Stopping: auditing what is proved so far. Press Ctrl-C again to give that up.")
            stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, interrupt)
    try:
        with LiveProgress() if sys.stderr.isatty() else nullcontext(LineProgress()) as progress:
            return await prove_inputs(inputs, settings, progress, stop, tell), stop.is_set()
    except asyncio.CancelledError:
        raise SystemExit(ExitStatus.INTERRUPTED) from None


def _report_errors(result: FileResult) -> None:
    for error in result.lean_errors:
        first_line = error.text.strip().partition("\n")[0]
        tell(f"{result.path}:{error.line}:{error.column}: Lean error, left alone: {first_line}")
    if result.error:
        tell(f"error: {result.error}")


def _print_json(hole: HoleResult) -> None:
    print_json(
        {
            "file": str(hole.file),
            "line": hole.line,
            "column": hole.column,
            "declaration": hole.declaration,
            "outcome": hole.outcome,
            "proof": hole.proof,
            "seconds": round(hole.seconds, 3),
            "detail": hole.detail,
            "goal": hole.goal,
            "axioms": hole.axioms,
            "assumes": hole.assumes,
            "complete": hole.complete,
            "sketch": hole.sketch,
            "plans": [asdict(plan) for plan in hole.plans],
            "lean_version": hole.lean_version,
            "counterexample": hole.counterexample,
            "lemmas": hole.lemmas,
            "open_goals": hole.open_goals,
            "would_close": hole.would_close,
            "remembered": hole.remembered,
            "broken": hole.broken,
            "replaces": hole.replaces,
            "requests": hole.requests,
            "prompt_tokens": hole.prompt_tokens,
            "completion_tokens": hole.completion_tokens,
        }
    )


def _print_diff(diff: str) -> None:
    if not diff:
        return
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for line in diff.removesuffix("\n").split("\n"):
        colour = _COLOURS.get(line[:1]) if coloured else None
        print(f"\x1b[{colour}m{line}\x1b[0m" if colour else line)
    print()


def _explain(hole: HoleResult) -> None:
    place = f"{hole.file}:{hole.line}:{hole.column}: {hole.declaration}"
    if hole.outcome is Outcome.CONDITIONAL:
        print(f"{place}: conditional on {', '.join(hole.assumes)}")
    elif hole.outcome is not Outcome.PROVED:
        print(f"{place}: {hole.outcome}: {hole.detail}")
        again = ["This search failed in an earlier run; --retry repeats it."] * hole.remembered
        for part in [textwrap.indent(hole.goal or hole.broken or "", "  "), *hole.advice(), *again]:
            print(textwrap.indent(part, "  "), end="\n" * bool(part))
    elif hole.detail:
        print(f"{place}: proved; {hole.detail}")
    elif not hole.complete:
        print(f"{place}: proved, but the declaration still has a sorry or an error")


def _conclusion(results: list[FileResult], settings: ProveSettings) -> str:
    outcomes = [hole.outcome for result in results for hole in result.holes]
    if not outcomes:
        return "No holes or broken proofs found." if settings.repair else "No holes found."
    line = summary(outcomes, "hole") + "."
    if broken := [hole for result in results for hole in result.holes if hole.broken]:
        mended = sum(hole.proof is not None for hole in broken)
        line += f" That counts {counted(len(broken), 'broken proof')}, with {mended} repaired."
    if asked := [hole for result in results for hole in result.holes if hole.requests]:
        sent = sum(hole.prompt_tokens for hole in asked)
        received = sum(hole.completion_tokens for hole in asked)
        requests = counted(sum(hole.requests for hole in asked), "request")
        line += f" Models got {requests}: {sent:,} tokens in, {received:,} out."
    if written := sum(result.written for result in results):
        return f"{line} Wrote {counted(written, 'file')}."
    if not settings.writes and any(result.edited != result.original for result in results):
        return f"{line} Run again with --write to keep the proofs."
    return line
