"""What a Ray cluster costs: the driver's ceiling, and the overhead on real work.

`ceiling` records attempts that do no work in a real run, and counts the driver's CPU time, Ray's
threads included. Each has a search of 20 tactics to store. Such attempts travel in batches; it also
sends them one at a time, as slow ones go.

`overhead` does the same work with and without `--ray local`, and counts the CPU time of every
process. Start-up, which is all before the first result, is given apart. Lean's own time varies from
run to run by more than Ray adds, so `added_cpu_percent` leaves it out: it is what all the other
processes take more, as a share of the whole without Ray.
"""

import argparse
import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any
from unittest.mock import patch

import psutil

from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.settings import EvalSettings, VerifySettings
from tacwright.core.states import Failure, State, Step
from tacwright.datasets.records import parse_record
from tacwright.evaluation.run import evaluate
from tacwright.evaluation.schedule import Watcher
from tacwright.evaluation.verify import verify_records
from tacwright.runs.reader import read_run
from tacwright.search.attempt import Attempt
from tacwright.search.graph import Graph

Figures = dict[str, Any]


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def family_cpu() -> tuple[float, float]:
    """Lean's, and that of all else. Children that have ended were Lean's workers."""
    lean, other, this = 0.0, 0.0, psutil.Process()
    for process in (this, *this.children(recursive=True)):
        with suppress(psutil.Error):
            times = process.cpu_times()
            is_lean = any(word.startswith("/dev/fd/") for word in process.cmdline())
            lean += sum(times[:4] if is_lean else times[2:4])
            other += 0.0 if is_lean else sum(times[:2])
    return lean, other


class Meter(Watcher):
    """Reads the clocks at the first result and at the last."""

    def __init__(self, results: int, cpu: Any = family_cpu) -> None:
        self._results, self._cpu, self._seen = results, cpu, 0
        self._marks = [(time.monotonic(), *cpu())]

    def ended(self, *_: object) -> None:
        self._seen += 1
        if self._seen in (1, self._results):
            self._marks.append((time.monotonic(), *self._cpu()))

    def figures(self) -> Figures:
        (began, *cpu_0), (first, *cpu_1), (last, *cpu_2) = self._marks
        return {
            "startup_seconds": first - began,
            "startup_cpu_seconds": sum(cpu_1) - sum(cpu_0),
            "seconds": last - first,
            "cpu_seconds": sum(cpu_2) - sum(cpu_1),
            "cpu_seconds_outside_lean": cpu_2[1] - cpu_1[1],
        }


def write_dataset(folder: str, records: list[Figures]) -> Path:
    path = Path(folder, "set.jsonl")
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


class NoOp:
    def __init__(self) -> None:
        graph = Graph(State("root"))
        graph.root.goals = ("x : Nat\n⊢ x < x + 1",)
        for number in range(20):
            graph.add(graph.root, Step(f"exact lemma_{number} x", (), Failure.ERROR), -number)
        self._attempt = Attempt(Verdict(Outcome.EXHAUSTED), graph=graph, expansions=1)

    async def attempt(self, *_: object) -> Attempt:
        return self._attempt


def ceiling(attempts: int, jobs: int) -> None:
    from tacwright.executors.cluster.host import Host

    class IdleHost(Host):
        def __init__(self) -> None:
            from tacwright.provers import open_prover

            @asynccontextmanager
            async def idle_bundle(*arguments: Any) -> AsyncIterator[Any]:
                async with open_prover(*arguments) as bundle:
                    yield replace(bundle, prover=NoOp())

            super().__init__()
            patch("tacwright.executors.cluster.node_job.open_prover", idle_bundle).start()

    for travel, count, concurrency in (("batched", attempts, None), ("singly", attempts // 10, 1)):
        settings = EvalSettings(ray="local", jobs=jobs, concurrency=concurrency)
        meter = Meter(count, lambda: (0.0, time.process_time()))
        with (
            tempfile.TemporaryDirectory() as folder,
            patch("tacwright.executors.cluster.fleet.Host", IdleHost),
        ):
            statements = (f"theorem t{n} (x : Nat) : x < x + {n + 1} := by" for n in range(count))
            dataset = write_dataset(folder, [{"formal_statement": text} for text in statements])
            asyncio.run(evaluate(dataset, Path(folder, "run"), settings, meter, tell))
            with read_run(Path(folder, "run")) as run:
                assert run.database.execute("SELECT count(*) FROM traces").fetchone() == (count,)
        taken = meter.figures()
        figures = {
            "travel": travel,
            "attempts": count,
            "per_driver_cpu_second": round((count - 1) / taken["cpu_seconds"]),
            "per_second": round((count - 1) / taken["seconds"]),
        }
        print(json.dumps(figures), flush=True)


async def side(work: str, size: int, jobs: int, ray: str | None) -> Figures:
    from workloads import PROBLEMS, read_problems, sampled_proofs

    header, problems = read_problems(PROBLEMS)
    meter, proved = Meter(size), 0
    if work == "verify":
        random, records = Random(0), list[Figures]()
        while len(records) < size:
            problem = random.choice(problems)
            fields = {"header": header, "formal_statement": problem.statement}
            records += [{**fields, "proof": p} for p in sampled_proofs(problem, problems, random)]
        parsed = (parse_record(fields, n, "") for n, fields in enumerate(records[:size]))
        settings = VerifySettings(jobs=jobs, ray=ray)
        async for verified in verify_records(parsed, None, settings, tell):
            meter.ended()
            proved += verified.valid
        return {**meter.figures(), "proved": proved}
    posed = [problems[number % len(problems)].statement for number in range(size)]
    settings = EvalSettings(jobs=jobs, ray=ray, expansions=2, width=12, timeout=3600)
    with tempfile.TemporaryDirectory() as folder:
        dataset = write_dataset(folder, [{"header": header, "formal_statement": s} for s in posed])
        await evaluate(dataset, Path(folder, "run"), settings, meter, tell)
        with read_run(Path(folder, "run")) as run:
            proved = sum(standing.outcome is Outcome.PROVED for standing in run.standings())
    return {**meter.figures(), "proved": proved}


def overhead(work: str, size: int, jobs: int, repeats: int) -> None:
    """The sides take turns at going first, each in a process of its own. Figures are medians."""
    runs: dict[str, list[Figures]] = {"alone": [], "ray": []}
    for repeat in range(repeats):
        for name, results in sorted(runs.items(), reverse=repeat % 2 == 1):
            command = [sys.executable, __file__, "overhead", f"--{work}={size}", f"--jobs={jobs}"]
            results.append(json.loads(subprocess.check_output([*command, f"--side={name}"])))
    if len(proved := {run["proved"] for results in runs.values() for run in results}) > 1:
        tell(f"The runs did not do the same work: they proved {sorted(proved)}")
    alone, ray = (
        {name: round(statistics.median(run[name] for run in results), 2) for name in results[0]}
        for results in runs.values()
    )
    figures = {"work": work, "size": size, "jobs": jobs, "alone": alone, "ray": ray}
    for name, key in (("cpu", "cpu_seconds"), ("wall", "seconds")):
        figures[f"{name}_overhead_percent"] = round(100 * (ray[key] / alone[key] - 1), 1)
    added = ray["cpu_seconds_outside_lean"] - alone["cpu_seconds_outside_lean"]
    figures["added_cpu_percent"] = round(100 * added / alone["cpu_seconds"], 1)
    print(json.dumps(figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["ceiling", "overhead"])
    parser.add_argument("--attempts", type=int, default=20_000, help="for ceiling")
    parser.add_argument("--verify", type=int, metavar="RECORDS", help="for overhead")
    parser.add_argument("--eval", type=int, metavar="PROBLEMS", help="for overhead")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--side", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    sizes = {work: size for work in ("verify", "eval") if (size := getattr(arguments, work))}
    if arguments.what == "ceiling":
        ceiling(arguments.attempts, arguments.jobs)
    elif not sizes:
        parser.error("overhead needs --verify or --eval")
    for work, size in sizes.items() if arguments.what == "overhead" else ():
        if arguments.side:
            ray = "local" if arguments.side == "ray" else None
            print(json.dumps(asyncio.run(side(work, size, arguments.jobs, ray))))
        else:
            overhead(work, size, arguments.jobs, arguments.repeats)


if __name__ == "__main__":
    main()
