"""How much sooner `prove` fills one hard hole with several workers than with one.

    sharing.py SET RUN [--least S] [--jobs N]

RUN is the folder of a `strength.py holes` run on SET, and a hard hole is one that it proved in
`--least` seconds or more. Each is searched for alone, with one worker and then with `--jobs`, from
an empty cache. The times are those that `prove` reports, so the first worker's start is left out,
and its helpers' is not. It needs that many idle cores.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from strength import RESULTS

from tacwright.cli.output import tell


def hard_holes(run: Path, least: float) -> list[tuple[str, str]]:
    results = json.loads((run / RESULTS).read_text("utf-8"))["results"]
    return [
        (name, hole["declaration"])
        for name, result in results.items()
        for hole in result["holes"]
        if hole["outcome"] == "proved" and hole["seconds"] >= least
    ]


def seconds_to_prove(file: Path, declaration: str, jobs: int, timeout: float) -> float | None:
    flags = ["--declaration", declaration, "--jobs", str(jobs), "--timeout", str(timeout)]
    with tempfile.TemporaryDirectory() as cache:
        done = subprocess.run(
            [sys.executable, "-m", "tacwright", "prove", file, "--json", *flags],
            env=os.environ | {"TACWRIGHT_SUBGOAL_CACHE": cache},
            capture_output=True,
            encoding="utf-8",
        )
    if done.returncode not in (0, 1):
        raise SystemExit(done.stderr)
    hole = json.loads(done.stdout.partition("\n")[0])
    return hole["seconds"] if hole["outcome"] == "proved" else None


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("set", type=Path)
    parser.add_argument("run", type=Path)
    parser.add_argument("--least", type=float, default=3.0, metavar="S")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--timeout", type=float, default=20.0)
    options, rows = parser.parse_args(), []
    for name, declaration in hard_holes(options.run, options.least):
        place = options.set / name, declaration
        rows.append([seconds_to_prove(*place, n, options.timeout) for n in (1, options.jobs)])
        tell(f"{name} {declaration}: {rows[-1]}")
    both = [(alone, shared) for alone, shared in rows if alone and shared]
    report = {
        "holes": len(rows),
        "proved": [sum(row[side] is not None for row in rows) for side in (0, 1)],
        "seconds": [round(sum(pair[side] for pair in both), 1) for side in (0, 1)],
        "speed_up": round(geometric_mean(a / b for a, b in both), 2) if both else None,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
