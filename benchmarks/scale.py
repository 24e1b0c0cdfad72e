"""Peak memory of `eval`, and of `report` with its page, at two sizes of dataset.

By default the prover is a stand-in that never calls Lean: it makes up a search of 20 tactics and
calls every other problem proved. That measures the reader, the scheduler, the store and the report,
in minutes. With --real-lean the portfolio proves every problem, and the workers are measured too.
"""

import argparse
import asyncio
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import tacwright
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.states import Failure, State, Step
from tacwright.core.target import Target
from tacwright.core.usage import Usage
from tacwright.provers import ProverBundle, open_prover
from tacwright.search.attempt import Attempt, Pass
from tacwright.search.graph import Graph

MIB = 1 << 20


class StandIn:
    def __init__(self) -> None:
        self._made = 0

    async def attempt(self, target: Target, turn: Pass, usage: Usage) -> Attempt:
        await asyncio.sleep(0)
        self._made += 1
        graph = Graph(State("root"))
        graph.root.goals = (f"x : Nat\n⊢ x < x + {self._made}",)
        for number in range(19):
            graph.add(graph.root, Step(f"exact lemma_{number} x", (), Failure.ERROR), -number)
        if self._made % 2:
            return Attempt(Verdict(Outcome.EXHAUSTED), graph=graph, expansions=1, seconds=1.0)
        graph.add(graph.root, Step("omega"), -20.0)
        return Attempt(Verdict(Outcome.PROVED), graph.proof(), graph=graph, seconds=0.5)


@asynccontextmanager
async def stand_in_bundle(*arguments: Any) -> AsyncIterator[ProverBundle]:
    async with open_prover(*arguments) as bundle:
        yield replace(bundle, prover=StandIn())


def peak_mib(who: int) -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return round(resource.getrusage(who).ru_maxrss * unit / MIB, 1)


def stage(name: str, folder: Path, real_lean: bool) -> dict[str, Any]:
    """Runs in a process of its own, so that the peak is its own."""
    started = time.monotonic()
    if name == "report":
        (summary,) = tacwright.report(folder / "run", html=folder / "report.html")
        written = folder / "report.html"
    else:
        scripted = patch("tacwright.executors.local.open_prover", stand_in_bundle)
        with nullcontext() if real_lean else scripted:
            summary = tacwright.evaluate(
                folder / "set.jsonl", run=folder / "run", policy="portfolio"
            )
        written = folder / "run" / "run.sqlite"
    figures = {
        "attempts": summary["attempts"],
        "peak_mib": peak_mib(resource.RUSAGE_SELF),
        "file_mib": round(written.stat().st_size / MIB, 1),
        "seconds": round(time.monotonic() - started, 1),
    }
    if real_lean and name == "eval":
        figures["worker_peak_mib"] = peak_mib(resource.RUSAGE_CHILDREN)
    return figures


def measure(size: int, real_lean: bool) -> dict[str, Any]:
    figures: dict[str, Any] = {"problems": size, "prover": "portfolio" if real_lean else "stand-in"}
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "set.jsonl").open("w") as file:
            for n in range(size):
                statement = f"theorem t{n} (x : Nat) : x < x + {n + 1} := by"
                print(json.dumps({"id": f"t{n}", "formal_statement": statement}), file=file)
        for name in ("eval", "report"):
            command = [sys.executable, __file__, "--stage", name, folder]
            output = subprocess.check_output(command + ["--real-lean"] * real_lean)
            figures[name] = json.loads(output)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000], metavar="N")
    parser.add_argument("--real-lean", action="store_true")
    parser.add_argument("--stage", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.stage:
        print(json.dumps(stage(arguments.stage[0], Path(arguments.stage[1]), arguments.real_lean)))
        return
    for size in arguments.sizes:
        print(json.dumps(measure(size, arguments.real_lean)), flush=True)


if __name__ == "__main__":
    main()
