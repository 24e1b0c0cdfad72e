"""What the commands cost beyond Lean's own work, and what a second worker gains.

Each figure comes from the real command, in a process of its own, on problems.lean. A `net` figure
leaves out start-up, which is what the same command takes on one easy theorem. Wall times and
`two_workers` need two idle cores.
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import psutil
from workloads import PROBLEMS, read_problems, sampled_proofs

import tacwright

EASY = "theorem easy (a b : Nat) (h : a < b) : a + 1 ≤ b := by"
COMMANDS = ("prove", "eval", "verify")
PARTS = ("help", *COMMANDS, "two_workers")


class Cost(NamedTuple):
    """In seconds. `lean` is the CPU time of every process that the command started."""

    wall: float
    python: float
    lean: float

    def less(self, other: "Cost") -> "Cost":
        return Cost(*(ours - theirs for ours, theirs in zip(self, other, strict=True)))

    @property
    def python_share(self) -> float:
        return round(self.python / (self.python + self.lean), 3)

    def shown(self) -> dict[str, float]:
        return {name: round(seconds, 2) for name, seconds in self._asdict().items()}


def run(*arguments: str | Path) -> Cost:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as said:
        started = time.monotonic()
        command = [sys.executable, "-m", "tacwright", *arguments]
        # Otherwise `prove` would recall what an earlier run found.
        afresh = os.environ | {"TACWRIGHT_SUBGOAL_CACHE": folder}
        child = subprocess.Popen(
            command, cwd=folder, env=afresh, stdout=subprocess.DEVNULL, stderr=said
        )
        # Until it is collected, its own time can be told from its children's.
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        wall, times = time.monotonic() - started, psutil.Process(child.pid).cpu_times()
        said.seek(0)
        if child.wait() not in (0, 1) or b"Traceback" in said.read():
            said.seek(0)
            raise SystemExit(f"tacwright {arguments[0]} failed: {said.read().decode()}")
    return Cost(wall, times.user + times.system, times.children_user + times.children_system)


def median_run(count: int, *arguments: str | Path) -> Cost:
    return sorted(run(*arguments) for _ in range(count))[count // 2]


def write_inputs(folder: Path, copies: int, limit: int | None) -> dict[str, tuple[Path, Path]]:
    """For each command, an input of one easy theorem and a full one."""
    header, problems = read_problems(PROBLEMS)
    problems = problems[:limit]

    def write(name: str, parts: list[str]) -> Path:
        (folder / name).write_text("\n".join(parts) + "\n", "utf-8")
        return folder / name

    def record(statement: str, proof: str = "omega", header: str = header) -> str:
        return json.dumps({"header": header, "formal_statement": statement, "proof": proof})

    proofs = [
        record(problem.statement.replace("theorem ", f"theorem c{copy}_", 1), proof)
        for copy in range(copies)
        for problem in problems
        for proof in sampled_proofs(problem, problems, Random(f"{copy}{problem.statement}"))
    ]
    easy = write("easy.jsonl", [record(EASY, header="")])
    holes = [header, *(f"{problem.statement}\n  sorry\n" for problem in problems)]
    return {
        "prove": (write("Easy.lean", [EASY, "  sorry"]), write("Holes.lean", holes)),
        "eval": (easy, write("set.jsonl", [record(problem.statement) for problem in problems])),
        "verify": (easy, write("proofs.jsonl", proofs)),
    }


def measure(folder: Path, parts: list[str], copies: int, limit: int | None) -> dict[str, Any]:
    inputs = write_inputs(folder, copies, limit)
    flags = {"prove": ["--timeout", "2"], "eval": ["--timeout", "2", "--run", "run"], "verify": []}
    # As an installer would, and the first command: bytecode, and the worker.
    compileall.compile_dir(tacwright.__path__[0], quiet=2)
    run("verify", inputs["verify"][0])
    report: dict[str, Any] = {}
    if "help" in parts:
        report["help"] = median_run(5, "--help").shown()
    for command in COMMANDS:
        if command not in parts and (command != "verify" or "two_workers" not in parts):
            continue
        easy, full = inputs[command]
        start = median_run(3 if command == "prove" else 1, command, easy, *flags[command])
        whole = run(command, full, *flags[command], "--jobs", "1")
        report[command] = {
            "one_easy": start.shown(),
            "full": whole.shown(),
            "python_share": whole.python_share,
            "python_share_net": whole.less(start).python_share,
        }
        if command == "verify" and "two_workers" in parts:
            two = run(command, full, "--jobs", "2")
            report["two_workers"] = {
                "full": two.shown(),
                "gain": round(whole.wall / two.wall, 2),
                "gain_net": round(whole.less(start).wall / two.less(start).wall, 2),
            }
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--copies", type=int, default=6, help="of the 160 proofs for `verify`")
    parser.add_argument("--limit", type=int, metavar="N", help="only the first N problems")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(measure(Path(folder), arguments.only, arguments.copies, arguments.limit)))


if __name__ == "__main__":
    main()
