"""Work per CPU-second of Tacwright's worker, beside leanprover-community/repl.

Both get the same work, problem by problem in turn, and their answers are compared. Only the CPU
time of the Lean processes counts, and not their start-up. docs/benchmarks.md describes the work.
"""

import argparse
import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from sides import Ours, Repl
from workloads import (
    PROBLEMS,
    Problem,
    RecordedPolicy,
    comparable,
    read_problems,
    record,
    run_passes,
    sampled_proofs,
)

from tacwright.cli.output import tell
from tacwright.core.errors import TacwrightError
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.script import indent, script
from tacwright.core.settings import Settings
from tacwright.core.states import Proof, TacticBudget
from tacwright.lean.locate import Context, Locator
from tacwright.lean.pool import Pool
from tacwright.search.memo import Memo

Side = Ours | Repl
Work = Callable[[Side, Problem], Awaitable[list[Any]]]
"""Does one problem's share of a workload. An answer is false where Lean said no."""


@dataclass
class Workloads:
    problems: list[Problem]
    policy: RecordedPolicy
    steps: dict[Problem, list[tuple[tuple[str, ...], str]]]
    """The path to a state, and a tactic to run there."""

    async def tactics(self, side: Side, problem: Problem) -> list[Any]:
        answers: list[Any] = []
        async with side.open(problem) as session:
            states = {(): session.root}
            for path, tactic in self.steps[problem]:
                if path not in states:
                    answers.append("the state was not reached")
                    continue
                step = await session.run(states[path], tactic, TacticBudget())
                if step.states:
                    states[*path, tactic] = step.states[0]
                    answers.append(comparable(await session.goals(step.states[0])))
                else:
                    answers.append(step.closes)
        return answers

    async def proofs(self, side: Side, problem: Problem) -> list[Any]:
        proofs = sampled_proofs(problem, self.problems, Random(problem.statement))
        return [(await side.check(problem, proof)).valid for proof in proofs]

    async def search(self, side: Side, problem: Problem) -> list[Any]:
        found = set()

        async def note(proof: Proof) -> Verdict:
            found.add("\n" + "\n".join(indent(script(proof), 2)))
            return Verdict(Outcome.CONDITIONAL)

        async with side.open(problem) as session:
            await run_passes(session, self.policy, note, Memo() if isinstance(side, Ours) else None)
        return [any([(await side.check(problem, proof)).valid for proof in sorted(found)])]


async def compare(work: Work, ours: Ours, repl: Repl, problems: list[Problem]) -> dict[str, Any]:
    started = ours.cpu_seconds(), repl.cpu_seconds()
    answers: dict[Side, list[Any]] = {ours: [], repl: []}
    for number, problem in enumerate(problems):
        for side in (ours, repl) if number % 2 else (repl, ours):
            answers[side] += await work(side, problem)
    differing = [
        pair for pair in zip(answers[ours], answers[repl], strict=True) if pair[0] != pair[1]
    ]
    for our_answer, their_answer in differing[:5]:
        tell(f"the answers differ: ours {our_answer!r}, the REPL's {their_answer!r}")
    return {
        "count": len(answers[ours]),
        "failing": sum(not answer for answer in answers[ours]),
        "disagreements": len(differing),
        "cpu_seconds": {
            "tacwright": round(ours.cpu_seconds() - started[0], 2),
            "repl": round(repl.cpu_seconds() - started[1], 2),
        },
    }


async def measure(context: Context, binary: Path, path: Path, limit: int | None) -> dict[str, Any]:
    header, problems = read_problems(path)
    problems = problems[:limit]
    workloads = Workloads(problems, RecordedPolicy(), {})
    async with Pool(1) as pool:
        recorder = Ours(pool, context, header, problems)
        await recorder.start()
        for problem in problems:
            async with recorder.open(problem) as session:
                steps = await record(session, workloads.policy)
            workloads.steps[problem] = [(state.path, tactic) for state, tactic in steps]
    workloads.policy.recording = False
    results = {}
    for work in (workloads.tactics, workloads.proofs, workloads.search):
        # Fresh processes each time, so that no workload gains from caches that another filled.
        async with Pool(1) as pool:
            with closing(Repl(binary, context, header, problems)) as repl:
                ours = Ours(pool, context, header, problems)
                await ours.start()
                await repl.check(problems[0], problems[0].proof)
                results[work.__name__] = await compare(work, ours, repl, problems)
    ratios = {
        name: round(
            result["cpu_seconds"]["repl"] / max(result["cpu_seconds"]["tacwright"], 0.01), 2
        )
        for name, result in results.items()
    }
    agree = not any(result["disagreements"] for result in results.values())
    return {"ratios": ratios, "agree": agree, "lean": context.program.toolchain.version, **results}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repl", type=Path, required=True, help="the REPL's executable")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--lean", type=Path, help="the Lean that the REPL was built with")
    parser.add_argument("--project", type=Path, help="a Lake project, if the problems need one")
    parser.add_argument("--problems", type=Path, default=PROBLEMS)
    parser.add_argument("--limit", type=int, help="use only the first so many problems")
    arguments = parser.parse_args()
    if not arguments.repl.is_file():
        parser.error(f"--repl {arguments.repl}: no such file")
    try:
        context = Locator(Settings(lean=arguments.lean, project=arguments.project), tell).context()
    except TacwrightError as error:
        parser.error(str(error))
    report = asyncio.run(
        measure(context, arguments.repl.absolute(), arguments.problems, arguments.limit)
    )
    if arguments.json:
        print(json.dumps(report))
    else:
        for name, ratio in report["ratios"].items():
            print(f"{name:8} {ratio:5.2f} times the REPL  {report[name]}")
    raise SystemExit(0 if report["agree"] else 1)


if __name__ == "__main__":
    main()
