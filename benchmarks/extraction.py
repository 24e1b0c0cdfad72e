"""The CPU time of `extract` against that of plain `lean`, on files of Lean's own sources.

Each side gets one file at a time, and is charged for all of its processes. `ratio` has the worker
and Python's work on the file, but not Python's start-up, which a run pays once. With `--replay`,
every step is then run in a search session and every whole proof is audited.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from tacwright.cli.output import tell
from tacwright.evaluation.library import library_files, library_problems
from tacwright.extraction.reader import open_extraction
from tacwright.extraction.run import ExtractSettings, extract
from tacwright.lean.locate import Locator
from tacwright.lean.pool import Pool

MODULES = (
    "Init.Data.Nat.Gcd",
    "Init.Data.List.Sublist",
    "Init.Data.Option.Lemmas",
    "Init.Data.Int.Order",
)
SETTINGS = ExtractSettings(jobs=1, validation=0, test=0)


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def plain_lean(file: Path, locator: Locator) -> float:
    toolchain = locator.context(file).program.toolchain
    started = cpu_seconds()
    subprocess.run([toolchain.lean, file], env=toolchain.environment(), check=True)
    return cpu_seconds() - started


async def replay_all(module: str, out: Path, locator: Locator) -> Counter[str]:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    from support.replay import replay

    extraction, steps = open_extraction(out), defaultdict(list)
    theorems = {theorem.name: theorem for theorem in extraction.theorems()}
    for step in extraction.steps():
        steps[step.theorem].append(step)
    total: Counter[str] = Counter()
    async with Pool(1) as pool:
        async for problem in library_problems([module], pool, locator):
            if theorem := theorems.get(problem.id):
                context = locator.context(problem.source)
                counts, misses = await replay(pool, context, problem, theorem, steps[problem.id])
                total.update(counts)
                for miss in misses:
                    tell(miss)
    return total


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", default=MODULES)
    parser.add_argument("--replay", action="store_true")
    arguments = parser.parse_args()
    locator = Locator(SETTINGS, tell)
    ours = theirs = 0.0
    for module in arguments.modules:
        lean = sum(plain_lean(file, locator) for file in library_files([module], locator))
        with tempfile.TemporaryDirectory() as folder:
            started = cpu_seconds()
            counts = await extract([module], Path(folder), SETTINGS, tell)
            seconds = cpu_seconds() - started
            replayed = await replay_all(module, Path(folder), locator) if arguments.replay else {}
        ours, theirs = ours + seconds, theirs + lean
        kept = ("theorems", "steps", "not_replayable", "without_steps")
        times = {"lean": lean, "extract": seconds, "ratio": seconds / lean}
        figures = {name: round(figure, 2) for name, figure in times.items()}
        print(json.dumps({"module": module, **{k: counts[k] for k in kept}, **figures, **replayed}))
    print(json.dumps({"ratio": round(ours / theirs, 2)}))


if __name__ == "__main__":
    asyncio.run(main())
