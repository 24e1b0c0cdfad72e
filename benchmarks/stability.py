"""Whether a worker stays small over many tactics, and whether killing it changes any result.

The exit status is 1 if its resident memory grew by 50 MB or more, or if a result changed.
"""

import argparse
import asyncio
import itertools
import json
import os
import signal
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import psutil
from sides import Ours
from workloads import BUDGET, PASS, PROBLEMS, Problem, RecordedPolicy, read_problems

from tacwright.cli.output import tell
from tacwright.core import problem as core
from tacwright.core.errors import TacwrightError
from tacwright.core.outcomes import Verdict
from tacwright.core.settings import ProverSettings, Settings
from tacwright.core.states import Proof
from tacwright.core.usage import Usage
from tacwright.lean.locate import Context, Locator
from tacwright.lean.pool import Pool
from tacwright.lean.targets import ProblemTarget, proof_text
from tacwright.provers import open_prover
from tacwright.search.attempt import Pass
from tacwright.search.best_first import best_first

GROWTH_LIMIT_MB = 50
KILL_CHANCE = 0.01
"""At each point where a search could be stopped, of which there are about two for each tactic."""
KILL_DELAYS = (0.001, 0.01, 0.1, 1.0)
"""Seconds. The longer ones let a kill land in an audit, or in the recovery from another."""


async def memory_growth(context: Context, problems: list[Problem], tactics: int) -> dict[str, Any]:
    """Sampled, audited passes with no memo. A first round loads what is loaded only once."""
    policy = RecordedPolicy()
    async with Pool(1) as pool:
        pool.share(2)  # An audit takes a lease while its session holds one.
        ours = Ours(pool, context)
        await ours.start(problems, goals=True)

        async def audit(problem: Problem, proof: Proof) -> Verdict:
            return await ours.check(problem, proof_text(proof))

        async def one_pass(problem: Problem, seed: int) -> int:
            async with ours.open(problem) as session:
                attempt = await best_first(
                    session, policy, partial(audit, problem), PASS, random=Random(seed)
                )
            return len(list(attempt.graph.edges))

        async with ours.open(problems[0]) as session:
            # Lean builds its index of lemmas at the first use, which few passes would make.
            await session.run(session.root, "exact?", BUDGET)
        warm_up = sum([await one_pass(problem, 0) for problem in problems])
        (worker,) = pool.workers
        lean, generation = psutil.Process(worker.process.pid), worker.generation
        before = peak = lean.memory_info().rss
        done = 0
        for seed, problem in enumerate(itertools.cycle(problems), 1):
            done += await one_pass(problem, seed)
            if worker.generation != generation or not worker.process.alive:
                raise SystemExit(f"the worker was ended after {done} tactics, so nothing is known")
            after = lean.memory_info().rss
            peak = max(peak, after)
            if done >= tactics:
                break
    return {
        "warm_up_tactics": warm_up,
        "tactics": done,
        "start_mb": round(before / 1e6, 1),
        "growth_mb": round((after - before) / 1e6, 1),
        "peak_growth_mb": round((peak - before) / 1e6, 1),
    }


class Killer:
    """Is asked by a search whether to stop. It says no, and now and then kills the worker."""

    def __init__(self, pool: Pool, random: Random) -> None:
        self._pool, self._random = pool, random
        self._owed = False
        self.kills = 0

    def next_search(self) -> None:
        """Even the shortest search is to see a kill."""
        self._owed = True

    def __call__(self) -> bool:
        if self._owed or self._random.random() < KILL_CHANCE:
            longest = KILL_DELAYS[0] if self._owed else self._random.choice(KILL_DELAYS)
            asyncio.get_running_loop().call_later(self._random.uniform(0, longest), self._kill)
            self._owed = False
        return False

    def _kill(self) -> None:
        for worker in self._pool.workers:
            if worker.process is not None and worker.process.alive:
                os.kill(worker.process.pid, signal.SIGKILL)
                self.kills += 1


async def effect_of_kills(
    context: Context, header: str, problems: list[Problem], expansions: int, seed: int
) -> dict[str, Any]:
    """Each problem is searched twice by the built-in prover: in peace, and under kills."""
    # No limit on time may bind, or the two searches could differ with no kill to blame.
    settings = ProverSettings(
        expansions=expansions, timeout=600, tactic_timeout=600, tactic_heartbeats=5000
    )
    proved, changed = 0, []
    async with open_prover(settings, tell) as bundle, Pool(1) as calm, Pool(1) as troubled:
        killer = Killer(troubled, Random(seed))

        async def search(pool: Pool, problem: Problem, turn: Pass) -> tuple[Any, ...]:
            target = ProblemTarget(pool, context, core.Problem("", header, problem.statement))
            attempt = await bundle.prover.attempt(target, turn, Usage())
            target.close()
            edges = attempt.graph.edges if attempt.graph else ()
            steps = [(edge.step.tactic, edge.step.failure) for edge in edges]
            return attempt.verdict.outcome, attempt.proof, steps

        for problem in problems:
            expected = await search(calm, problem, Pass())
            killer.next_search()
            if await search(troubled, problem, Pass(stop=killer)) != expected:
                changed.append(problem.statement.split()[1])
            proved += expected[1] is not None
    return {"problems": len(problems), "proved": proved, "kills": killer.kills, "changed": changed}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tactics", type=int, default=20_000, help="to run on one worker")
    parser.add_argument("--expansions", type=int, default=8, help="for each search under kills")
    parser.add_argument("--limit", type=int, metavar="N", help="only the first N problems")
    parser.add_argument("--seed", type=int, default=0, help="for the moments of the kills")
    parser.add_argument("--lean", type=Path, metavar="PATH")
    parser.add_argument("--json", action="store_true")
    flags = parser.parse_args()
    header, problems = read_problems(PROBLEMS)
    problems = problems[: flags.limit]
    try:
        context = Locator(Settings(lean=flags.lean), tell).context()
    except TacwrightError as error:
        tell(f"error: {error}")
        return 2
    memory = asyncio.run(memory_growth(context, problems, flags.tactics))
    kills = asyncio.run(effect_of_kills(context, header, problems, flags.expansions, flags.seed))
    if flags.json:
        print(json.dumps({"memory": memory, "kills": kills}))
    else:
        print(
            f"Resident memory: {memory['start_mb']} MB after {memory['warm_up_tactics']} tactics, "
            f"and {memory['growth_mb']:+} MB after {memory['tactics']} more "
            f"(at most {memory['peak_growth_mb']:+} MB on the way).\n"
            f"Kills: {kills['kills']} in {kills['problems']} searches, of which {kills['proved']} "
            f"end in a proof. Searches changed: {', '.join(kills['changed']) or 'none'}."
        )
    return int(memory["growth_mb"] >= GROWTH_LIMIT_MB or bool(kills["changed"]))


if __name__ == "__main__":
    raise SystemExit(main())
