"""CPU time and peak memory of `prove` and `verify`, at a usual size and at a large one.

The goals are very easy and all distinct, so that what is measured is the work around them.
`declaration` has all its holes in one theorem. Each size runs
the command in a process of its own, with one worker.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from contextlib import redirect_stdout, suppress
from pathlib import Path

from tacwright.cli import main as tacwright

SIZES = {"prove": [50, 500], "declaration": [15, 60], "verify": [10_000, 100_000]}
_KIB = 1 if sys.platform != "darwin" else 1 / 1024


def hole(n: int) -> str:
    return f"theorem t{n} (p : Prop) (h : p) : p ∨ {n} = 0 := by\n  sorry\n"


def declaration(size: int) -> str:
    claims = " ∧ ".join(f"a + {n} < b + {2 * n}" for n in range(size))
    holes = "  · sorry\n" * size
    return f"theorem t (a b : Nat) (h : a < b) :\n    {claims} := by\n  and_intros\n{holes}"


def record(n: int) -> str:
    statement = f"theorem t{n} (p : Prop) (h{n} : p) : p := by"
    return json.dumps({"formal_statement": statement, "proof": f"exact h{n}"})


def write_input(command: str, size: int, folder: Path) -> Path:
    """Line by line, since a child's peak memory starts from its parent's."""
    path = folder / ("proofs.jsonl" if command == "verify" else "Holes.lean")
    entry = hole if command == "prove" else record
    with path.open("w", encoding="utf-8") as file:
        for text in [declaration(size)] if command == "declaration" else map(entry, range(size)):
            print(text, file=file)
    return path


def run_inside(command: str, path: str) -> None:
    sys.argv = [
        "tacwright",
        "verify" if command == "verify" else "prove",
        path,
        "--json",
        "--jobs",
        "1",
    ]
    results = Path(path).with_name("results")
    with results.open("w") as file, redirect_stdout(file), suppress(SystemExit):
        tacwright()
    figures = {}
    for name, who in [("python", resource.RUSAGE_SELF), ("lean", resource.RUSAGE_CHILDREN)]:
        usage = resource.getrusage(who)
        figures[f"{name}_cpu_seconds"] = round(usage.ru_utime + usage.ru_stime, 1)
        figures[f"{name}_peak_mib"] = round(usage.ru_maxrss * _KIB / 1024)
    print(json.dumps(figures))


def measure(command: str, size: int) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        path = write_input(command, size, Path(folder))
        figures = subprocess.check_output(
            [sys.executable, __file__, command, "--inside", path],
            env=os.environ | {"TACWRIGHT_SUBGOAL_CACHE": folder},
        )
        with Path(folder, "results").open("rb") as results:
            proved = sum(json.loads(line)["outcome"] == "proved" for line in results)
    return {"command": command, "size": size, "proved": proved, **json.loads(figures)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=SIZES)
    parser.add_argument("sizes", type=int, nargs="*", help="holes in the file, or proofs")
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        run_inside(arguments.command, arguments.inside)
    else:
        for size in arguments.sizes or SIZES[arguments.command]:
            print(json.dumps(measure(arguments.command, size)), flush=True)


if __name__ == "__main__":
    main()
