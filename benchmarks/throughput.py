"""Work per CPU-second of Tacwright's worker, beside leanprover-community/repl.

Both get the same work, problem by problem in turn, and their answers are compared. Only the CPU
time of the Lean processes counts, and not their start-up. docs/benchmarks.md describes the work.
"""

import argparse
import asyncio
import json
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any

from sides import Ours, Repl
from workloads import (
    BUDGET,
    LIBRARY,
    PROBLEMS,
    Problem,
    RecordedPolicy,
    comparable,
    read_library,
    read_problems,
    record,
    run_passes,
    sampled_proofs,
    spoilt_proofs,
)

from tacwright.cli.output import tell
from tacwright.core.errors import InputError, TacwrightError
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.script import indent, script
from tacwright.core.settings import Settings
from tacwright.core.states import Proof
from tacwright.lean.locate import Context, Locator
from tacwright.lean.pool import Pool
from tacwright.search.memo import Memo

Side = Ours | Repl
Work = Callable[[Side, Problem], Awaitable[list[Any]]]
"""Does one problem's share of a workload. An answer is false where Lean said no."""
NAMES = ("tactics", "proofs", "variants", "search")


@dataclass
class Workloads:
    """The work on the problems of one file."""

    context: Context
    problems: list[Problem]
    policy: RecordedPolicy = field(default_factory=RecordedPolicy)
    steps: dict[Problem, list[tuple[tuple[str, ...], str]]] = field(default_factory=dict)
    """The path to a state, and a tactic to run there."""
    searched: Counter[str] = field(default_factory=Counter)
    """How many steps our searches took, and how many of those an earlier pass had taken."""

    async def record(self) -> None:
        async with Pool(1) as pool:
            recorder = Ours(pool, self.context)
            await recorder.start(self.problems, goals=True)
            for problem in self.problems:
                async with recorder.open(problem) as session:
                    steps = await record(session, self.policy)
                self.steps[problem] = [(state.path, tactic) for state, tactic in steps]
        self.policy.recording = False

    async def tactics(self, side: Side, problem: Problem) -> list[Any]:
        answers: list[Any] = []
        async with side.open(problem) as session:
            states = {(): session.root}
            for path, tactic in self.steps[problem]:
                if path not in states:
                    answers.append("the state was not reached")
                    continue
                step = await session.run(states[path], tactic, BUDGET)
                if step.states:
                    states[*path, tactic] = step.states[0]
                    answers.append(comparable(await session.goals(step.states[0])))
                else:
                    answers.append(step.closes)
        return answers

    async def proofs(self, side: Side, problem: Problem) -> list[Any]:
        spoilt = spoilt_proofs(problem, self.problems, 1, Random(problem.statement))
        proofs = dict.fromkeys([problem.proof, *spoilt])
        return [(await side.check(problem, proof)).valid for proof in proofs]

    async def variants(self, side: Side, problem: Problem) -> list[Any]:
        proofs = sampled_proofs(problem, self.problems, Random(problem.statement))
        return [(await side.check(problem, proof)).valid for proof in proofs]

    async def search(self, side: Side, problem: Problem) -> list[Any]:
        found = set()

        async def note(proof: Proof) -> Verdict:
            found.add("\n" + "\n".join(indent(script(proof), 2)))
            return Verdict(Outcome.CONDITIONAL)

        async with side.open(problem) as session:
            memo = Memo() if isinstance(side, Ours) else None
            attempts = await run_passes(session, self.policy, note, memo)
        if memo:
            for edge in (edge for attempt in attempts for edge in attempt.graph.edges):
                self.searched.update(steps=1, repeats=int(edge.remembered))
        return [any([(await side.check(problem, proof)).valid for proof in sorted(found)])]


async def compare(name: str, workloads: Workloads, binary: Path | None) -> Counter[str]:
    """On fresh processes, so that no workload gains from caches that another filled."""
    work: Work = getattr(workloads, name)
    async with Pool(1) as pool, AsyncExitStack() as stack:
        sides: dict[str, Side] = {"tacwright": Ours(pool, workloads.context)}
        if binary:
            sides["repl"] = stack.enter_context(closing(Repl(binary, workloads.context)))
        answers: dict[str, list[Any]] = {label: [] for label in sides}
        for side in sides.values():
            await side.start(workloads.problems, goals=name in ("tactics", "search"))
        started = {label: side.cpu_seconds() for label, side in sides.items()}
        for number, problem in enumerate(workloads.problems):
            for label in sides if number % 2 else reversed(sides):
                answers[label] += await work(sides[label], problem)
        spent = {label: side.cpu_seconds() - started[label] for label, side in sides.items()}
    ours = answers["tacwright"]
    pairs = zip(ours, answers.get("repl", ours), strict=True)
    differing = [pair for pair in pairs if pair[0] != pair[1]]
    for our_answer, their_answer in differing[:5]:
        tell(f"{name}: the answers differ: ours {our_answer!r}, the REPL's {their_answer!r}")
    return Counter(
        count=len(ours),
        failing=sum(not answer for answer in ours),
        **({"disagreements": len(differing)} if binary else {}),
        **spent,
        **(workloads.searched if name == "search" else {}),
    )


async def measure(
    locator: Locator, binary: Path | None, names: list[str], file: Path | None, limit: int | None
) -> dict[str, Any]:
    async def from_library(path: Path) -> Workloads:
        context = locator.context(path)
        if not (problems := await read_library(context, path)):
            raise InputError(f"{path}: no theorem in it has a `by` block and no error")
        return Workloads(context, problems[:limit])

    if file:
        own = await from_library(file)
        library = [own]
    else:
        own = Workloads(locator.context(), read_problems(PROBLEMS)[1][:limit])
        sources = own.context.program.toolchain.prefix / "src" / "lean"
        library = [await from_library(sources / path) for path in LIBRARY if "proofs" in names]
    if {"tactics", "search"} & set(names):
        await own.record()
    ratios, results = {}, {}
    for name in names:
        total = Counter[str]()
        for workloads in library if name == "proofs" else [own]:
            total.update(await compare(name, workloads, binary))
        seconds = {
            side: round(total.pop(side), 2) for side in ("tacwright", "repl") if side in total
        }
        results[name] = {**total, "cpu_seconds": seconds}
        if binary:
            ratios[name] = round(seconds["repl"] / max(seconds["tacwright"], 0.01), 2)
        tell(f"{name:8} {results[name]}")
    agree = not any(result.get("disagreements") for result in results.values())
    version = own.context.program.toolchain.version
    return {"ratios": ratios, "agree": agree, "lean": version, **results}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repl", type=Path, help="its executable; without, nothing is compared")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--lean", type=Path, help="the Lean that the REPL was built with")
    parser.add_argument("--project", type=Path, help="a Lake project, if the problems need one")
    parser.add_argument("--problems", type=Path, help="a Lean file to take all the work from")
    parser.add_argument("--interpret", action="store_true", help="without `doctor --native`'s code")
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--limit", type=int, help="use only the first so many of each file")
    arguments = parser.parse_args()
    for flag in ("repl", "problems"):
        if (path := getattr(arguments, flag)) and not path.is_file():
            parser.error(f"--{flag} {path}: no such file")
    if arguments.limit is not None and arguments.limit < 1:
        parser.error("--limit must be at least 1")
    try:
        given = {name: getattr(arguments, name) for name in ("lean", "project", "interpret")}
        locator = Locator(Settings(**given), tell)
        binary = arguments.repl and arguments.repl.absolute()
        report = asyncio.run(
            measure(locator, binary, arguments.only, arguments.problems, arguments.limit)
        )
    except TacwrightError as error:
        parser.error(str(error))
    if arguments.json:
        print(json.dumps(report))
    else:
        print(*(f"{name} {ratio:.2f}" for name, ratio in report["ratios"].items()), sep="\n")
    raise SystemExit(0 if report["agree"] else 1)


if __name__ == "__main__":
    main()
