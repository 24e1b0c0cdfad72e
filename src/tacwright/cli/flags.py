"""Flags that several commands share. Each is named after its field in `core.settings`."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from tacwright.core.errors import BadSetting, InputError

Command = Callable[..., None]
Flags = dict[str, object]

Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object on each line.")]
RunFolder = Annotated[
    Path, typer.Option("--run", metavar="DIR", help="The run to make, or to resume.")
]


def epilog(example: str, done: str, some_not: str = "", *, note: str = "") -> str:
    """The end of a command's help. `done` and `some_not` say what statuses 0 and 1 mean for it."""
    one = some_not and f"1 {some_not}; "
    status = f"Exit status: 0 {done}; {one}2 bad input or set-up; 130 interrupted."
    # The mark keeps the example on one line, to be copied.
    return "\n\n".join(filter(None, [f"\b\nExample: tacwright {example}", note, status]))


def value(kind: Any, metavar: str, text: str) -> object:
    return Annotated[kind | None, typer.Option(metavar=metavar, help=text, show_default=False)]


def switch(names: str, text: str) -> object:
    return Annotated[bool | None, typer.Option(names, help=text, show_default=False)]


TOOLCHAIN: Flags = {
    "lean": value(Path, "PATH", "A `lean` executable, or a toolchain's folder."),
    "project": value(Path, "DIR", "The Lake project. [default: the one that the input is in]"),
    "repl": value(Path, "PATH", "Use this leanprover-community/repl binary, not the worker."),
}
LEAN: Flags = {
    "jobs": value(int, "N", "Lean workers. [default: what cores and memory allow]"),
    "memory": value(float, "GIB", "End a worker that holds more. [default: its share, 2 to 8]"),
    "allow_native": switch("--allow-native", "Accept compiled evaluation, such as native_decide."),
    **TOOLCHAIN,
    "no_install": switch("--no-install", "If no Lean is found, stop instead of installing it."),
}
WORKER: Flags = {name: flag for name, flag in LEAN.items() if name != "repl"}
"""For commands that cannot work through the REPL."""
DATASET: Flags = {
    "split": value(str, "S", "Only the problems of this split."),
    "header": value(str, "H", "Lean text, or a file of it, for problems with no header."),
    "checkout": value(Path, "DIR", "The repository that LeanDojo's records point into."),
}
HOLES: Flags = {
    "assume_sorried": switch("--assume-sorried", "Let proofs use lemmas that have a sorry."),
    "passes": value(int, "K", "Searches for each hole, sharing its time. [default: 1]"),
}
ISABELLE: Flags = {
    "isabelle": switch(
        "--isabelle", "Check with Isabelle, not Lean. This has not been run against real Isabelle."
    ),
    "logic": value(str, "NAME", "The Isabelle session to check in. [default: HOL]"),
}
CLUSTER: Flags = {
    "ray": value(str, "ADDRESS", "Work on a Ray cluster: HOST:PORT, auto, or local to start one."),
}
PROVER: Flags = {
    "policy": value(
        list[str],
        "MODEL",
        "Proposes tactics: builtin, portfolio, a hub id, a folder or MODEL@URL. Repeat it to mix "
        "policies. [default: builtin]",
    ),
    "critic": value(str, "MODEL", "Scores states, under --strategy critic or hybrid."),
    "prover": value(str, "MODEL", "Writes whole proofs."),
    "format": value(str, "NAME", "The prompt format, if a model's name does not tell; or A,B."),
    "strategy": value(str, "NAME", "best-first, critic or hybrid. [default: best-first]"),
    "disprove": switch("--disprove", "If no proof is found, search the negation for as long."),
    "seed": value(int, "N", "Varies sampling and the order of tactics. [default: 0]"),
    "width": value(int, "W", "Tactics for each state. [default: the format's]"),
    "expansions": value(int, "N", "States that a pass may expand. [default: no limit]"),
    "alpha": value(float, "A", "Length normalisation. [default: 0.5; with builtin, 0]"),
    "logprob": value(str, "KIND", "A tactic's score: mean or sum of its tokens'. [default: mean]"),
    "split_goals": switch(
        "--split-goals/--no-split-goals", "Solve independent goals apart. [default: with builtin]"
    ),
    "borrow": switch(
        "--borrow/--no-borrow", "Let builtin try the tactics of earlier proofs. [default: on]"
    ),
    "without": value(list[str], "NAME", "Turn off a rule or a pack of builtin. Repeatable."),
    "tactic": value(list[str], "TEXT", "A tactic for builtin to try on every goal. Repeatable."),
    "tactic_timeout": value(
        float, "S", "Seconds for one tactic. [default: 12; with builtin, --timeout / 4]"
    ),
    "tactic_heartbeats": value(int, "N", "Heartbeats for one tactic. [default: 200000]"),
    "samples": value(int, "N", "Whole proofs for each pass. [default: 1]"),
    "repairs": value(int, "N", "Times that a chat prover may mend a proof. [default: 0]"),
    "planner": value(str, "MODEL", "A chat model that splits hard goals into subgoals."),
    "plan": value(Path, "FILE", "Plans as `have` lines, or in BFS-Prover-V2's JSON."),
    "provers": value(int, "N", "Provers that search each subgoal at once. [default: 1]"),
    "spread": switch("--spread", "Let the provers first take one subgoal each."),
    "replans": value(int, "N", "New plans that a pass may ask for. [default: 3]"),
    "plan_requests": value(int, "N", "Requests to the planner, for each pass. [default: 12]"),
    "plan_tokens": value(int, "N", "The planner's tokens, for each pass. [default: 200000]"),
    "temperature": value(float, "T", "Of sampling. [default: the format's]"),
    "top_p": value(float, "P", "The probability to sample from. [default: the format's]"),
    "beam": switch("--beam/--no-beam", "Beam search in place of sampling. [default: the format's]"),
    "max_tokens": value(int, "N", "For each completion. [default: the format's]"),
    "concurrency": value(int, "N", "Attempts in flight. [default: enough to keep Lean busy]"),
    "requests": value(int, "N", "Requests in flight, for each server. [default: 64]"),
}


def with_flags(*groups: Flags) -> Callable[[Command], Command]:
    """Adds flags to a command, which receives them in its `**flags`."""

    def add(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        shared = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for group in groups
            for name, kind in group.items()
        ]

        @functools.wraps(command)
        def flagged(**values: Any) -> None:
            try:
                command(**values)
            except BadSetting as error:
                raise InputError(error.as_flags) from None

        flagged.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
        flagged.__annotations__ = {p.name: p.annotation for p in own + shared}
        return flagged

    return add


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were typed, as keywords for a settings class."""
    typed = {name: chosen for name, chosen in flags.items() if chosen is not None and chosen != []}
    if typed.pop("no_install", False):
        typed["install"] = False
    return typed
