"""How busy `eval` keeps its Lean workers when a model takes 200 ms to answer.

The model is a scripted server in another process, which draws each state's tactics from a fixed
list. Lean is real, on copies of problems.lean. `busy` is the share of the time in which a worker
has a request, and `cpu` its CPU time over the same. `steady` runs from the first attempt's end to
the last one's start, so it leaves out start-up and the tail in which too few searches remain.
"""

import argparse
import asyncio
import json
import multiprocessing
import sys
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random
from typing import Any
from unittest.mock import patch

from workloads import PROBLEMS, read_problems

import tacwright
from tacwright.cli.output import tell
from tacwright.core.settings import EvalSettings
from tacwright.evaluation.run import evaluate
from tacwright.evaluation.schedule import Watcher
from tacwright.lean.pool import Pool

TACTICS = (
    *("intro h", "intros", "constructor", "exfalso", "symm", "left", "right", "ext", "congr 1"),
    *("rfl", "simp", "simp_all", "omega", "decide", "assumption", "contradiction", "split"),
    *("induction n", "cases n", "induction xs", "cases h", "rw [Nat.add_comm]", "exact h"),
    "apply Classical.byContradiction",
)


def serve(pipe: Connection, delay: float) -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    from support.servers import ScriptedServer

    def script(request: Any) -> list[str]:
        return Random(request.prompt).sample(TACTICS, len(TACTICS))

    with ScriptedServer(script, delay=delay) as server:
        pipe.send(server.spec())
        pipe.recv()


class Meter(Watcher):
    def __init__(self) -> None:
        self.marks: dict[str, tuple[float, float, float]] = {}

    def new_pool(self, *arguments: Any, **options: Any) -> Pool:
        self.pool = Pool(*arguments, **options)
        return self.pool

    def _now(self) -> tuple[float, float, float]:
        workers = self.pool.workers
        busy = sum(worker.busy.seconds for worker in workers)
        return time.monotonic(), busy, sum(worker.cpu_seconds for worker in workers)

    def started(self, *_: object) -> None:
        self.marks["last start"] = self._now()
        self.marks.setdefault("first start", self.marks["last start"])

    def ended(self, *_: object) -> None:
        self.marks["last end"] = self._now()
        self.marks.setdefault("first end", self.marks["last end"])

    def between(self, start: str, end: str) -> dict[str, float] | None:
        wall, busy, cpu = (b - a for a, b in zip(self.marks[start], self.marks[end], strict=True))
        if wall <= 0:
            return None
        whole = wall * self.pool.jobs
        return {
            "seconds": round(wall, 1),
            "busy": round(busy / whole, 3),
            "cpu": round(cpu / whole, 3),
        }


def write_dataset(path: Path, count: int) -> None:
    """Each copy has a name of its own, so no worker has seen it before."""
    header, problems = read_problems(PROBLEMS)
    with path.open("w") as file:
        for n in range(count):
            statement = problems[n % len(problems)].statement.replace(
                "theorem ", f"theorem c{n}_", 1
            )
            print(json.dumps({"header": header, "formal_statement": statement}), file=file)


def measure(count: int, settings: EvalSettings) -> dict[str, Any]:
    meter = Meter()
    with tempfile.TemporaryDirectory() as name:
        dataset, folder = Path(name, "set.jsonl"), Path(name, "run")
        write_dataset(dataset, count)
        with patch("tacwright.executors.runtime.Pool", meter.new_pool):
            asyncio.run(evaluate(dataset, folder, settings, meter, tell))
        (summary,) = tacwright.report(folder)
    return {
        "steady": meter.between("first end", "last start"),
        "whole": meter.between("first start", "last end"),
        "jobs": meter.pool.jobs,
        "concurrency": summary["sittings"][0]["concurrency"],
        "requests": summary["requests"],
        "outcomes": summary["outcomes"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=600)
    parser.add_argument("--delay", type=float, default=0.2, help="the server's, in seconds")
    parser.add_argument("--width", type=int, default=8)
    parser.add_argument("--expansions", type=int, default=16)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--concurrency", type=int)
    chosen = vars(parser.parse_args())
    count, delay = chosen.pop("problems"), chosen.pop("delay")
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.Process(target=serve, args=(theirs, delay), daemon=True)
    server.start()
    theirs.close()
    settings = EvalSettings.checked(policy=ours.recv(), format="bfs-prover", **chosen)
    print(json.dumps({"delay": delay, "width": settings.width, **measure(count, settings)}))
    ours.send("stop")
    server.join()


if __name__ == "__main__":
    main()
