"""Planned search against flat search, on theorems of Lean's own library, at equal CPU time.

The plans are the authors', not a model's: the statements of the `have`s in their proofs, without
those statements' proofs. Each theorem is proved in the environment before its own declaration.

The theorems are chosen by a rule that looks at no result. A candidate is a theorem of Init or Std
within the first 1,000 lines of its file. Its plan is its proof's leading `intro`s and its outermost
`have`s that state a type, up to the first tactic that could add an assumption. Candidates with more
`have`s come first, ties go by the SHA-256 of module and name, and a file gives at most four. The
first `--count` whose plans Lean accepts are taken.

Every arm has one Lean worker and `--seconds` in all, so several provers share that time. A worker's
caches favour the arms that come later, so the order varies by theorem. The seconds are on the clock
and stand for CPU time only on an idle machine; the workers' real CPU time is reported too. Results
are added to `--log` as they come, and the same command resumes.
"""

import argparse
import asyncio
import hashlib
import json
import re
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tacwright.cli.output import tell
from tacwright.core.errors import LeanFailure
from tacwright.core.problem import Problem
from tacwright.core.script import outermost_tactics
from tacwright.core.settings import EvalSettings, Settings
from tacwright.core.target import Unworkable
from tacwright.core.usage import Usage
from tacwright.datasets.declarations import as_header
from tacwright.evaluation.library import library_files
from tacwright.lean.locate import Locator
from tacwright.lean.pool import Pool
from tacwright.lean.targets import ProblemTarget, proof_text
from tacwright.planning.chain import Chain, Invalid
from tacwright.planning.parse import read_steps
from tacwright.planning.steps import Claim, Move, PlanStep, as_text, continuation
from tacwright.planning.store import SubgoalTables
from tacwright.provers import open_prover
from tacwright.search.attempt import Pass, Timer

LAST_LINE = 1000
PER_FILE = 4
ASSUMES_NOTHING = re.compile(r"(?:rw|simp|dsimp|unfold|show|change|apply|refine|replace)\b[^;]*")
"""After any other tactic, a `have` may rest on an assumption that the theorem does not make."""
THEOREM = re.compile(
    r"^(?P<statement>(?:@\[.*\] )?(?:(?:private|protected|public) )*theorem (?P<name>\S+)"
    r"(?:(?!:= by).|\n(?=    ))*:= by)\n(?P<proof>(?:  .*\n)+)",
    re.MULTILINE,
)
PREAMBLE = re.compile(r"(?:^(?:/--(?:(?!-/)[\s\S])*-/|@\[.*\]|.* in)\n)*\Z", re.MULTILINE)
"""The doc comment, attributes and `… in` lines that belong to the command after them."""
Row = dict[str, Any]


@dataclass(frozen=True)
class Candidate:
    problem: Problem
    plan: str
    claims: int


def authors_plan(proof: str) -> list[PlanStep]:
    steps: list[PlanStep] = []
    leading = True
    for tactic in outermost_tactics("\n".join(line[2:] for line in proof.split("\n"))):
        leading &= bool(re.fullmatch(r"intros? [^;\n]*", tactic))
        if leading:
            steps.append(Move(tactic))
        elif re.match(r"have\b", tactic):
            steps += [s for s in read_steps(tactic, code=True)[:1] if isinstance(s, Claim)]
        elif not ASSUMES_NOTHING.fullmatch(tactic):
            break
    return steps


def candidates_in(file: Path, module: str) -> Iterator[Candidate]:
    text = file.read_text("utf-8")
    for found in THEOREM.finditer(text) if "  have " in text else ():
        before = text[: found.start()]
        steps = authors_plan(found["proof"]) if before.count("\n") < LAST_LINE else []
        if claims := sum(isinstance(step, Claim) for step in steps):
            preamble = PREAMBLE.search(before)
            start = preamble.start() if preamble else len(before)
            statement, name = before[start:] + found["statement"], found["name"]
            header = as_header(before[:start])
            problem = Problem(f"{module}:{name}", header, statement, name, source=file)
            yield Candidate(problem, as_text(steps), claims)


def candidates(locator: Locator) -> list[Candidate]:
    root = (locator.context().program.toolchain.prefix / "src" / "lean").resolve()
    found = {
        candidate.problem.id: candidate
        for file in library_files(["Init", "Std"], locator)
        for candidate in candidates_in(file, ".".join(file.relative_to(root).with_suffix("").parts))
    }
    chosen, taken = [], Counter[Path | None]()
    hashed = sorted(found, key=lambda name: hashlib.sha256(name.encode()).digest())
    for name in sorted(hashed, key=lambda name: -found[name].claims):
        taken[found[name].problem.source] += 1
        if taken[found[name].problem.source] <= PER_FILE:
            chosen.append(found[name])
    return chosen


async def objection(target: ProblemTarget, plan: str) -> str:
    """Why Lean does not accept the plan. This also warms the worker, so that no arm pays."""
    try:
        async with target.open(explain=True) as session:
            goal = (await session.goals(session.root))[0]
            steps = continuation([], read_steps(plan, code=True), goal)
            empty = Chain.empty(session.root, goal, session.name)
            chain = await empty.extended(session, steps, Timer(session, Usage(), 600))
            await session.retrieve(session.root, 1)
    except (Invalid, Unworkable, LeanFailure) as error:
        return str(error).partition("\n")[0] or "it failed"
    has_claim = any(isinstance(step, Claim) for step in chain.steps)
    return "" if has_claim else f"it only restates the goal: {as_text(steps)}"


async def measure(pool: Pool, target: ProblemTarget, settings: EvalSettings) -> Row:
    """Each arm starts with an empty cache."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        async with open_prover(settings, tell, SubgoalTables(database)) as bundle:
            pool.share(bundle.places(pool.jobs))
            before = sum(worker.cpu_seconds for worker in pool.workers)
            attempt = await bundle.prover.attempt(target, Pass(seconds=settings.timeout), Usage())
    plans = attempt.planning.accepted if attempt.planning else []
    return {
        "outcome": attempt.verdict.outcome,
        "strategy": attempt.strategy,
        "spent": round(attempt.seconds, 2),
        "cpu_seconds": round(sum(worker.cpu_seconds for worker in pool.workers) - before, 2),
        "subgoals": [subgoal.status for plan in plans[-1:] for subgoal in plan.subgoals],
        "proof": attempt.proof and proof_text(attempt.proof),
    }


class Benchmark:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.locator = options, Locator(Settings(), tell)
        self.arms = {"flat": 0, "planned": 1, f"planned_{options.provers}": options.provers}
        self.rows: dict[tuple[str, str], Row] = {}
        lines = options.log.read_text("utf-8").split("\n") if options.log.exists() else [""]
        # The last line is empty, or was cut off.
        options.log.write_text("".join(f"{line}\n" for line in lines[:-1]), "utf-8")
        for row in map(json.loads, lines[:-1]):
            if row["arm"] == "validation" or row["seconds"] == options.seconds:
                self.rows[row["id"], row["arm"]] = row

    def keep(self, name: str, arm: str, fields: Row) -> None:
        row = {"id": name, "arm": arm, "seconds": self.options.seconds, **fields}
        self.rows[name, arm] = row
        with self.options.log.open("a", encoding="utf-8") as log:
            log.write(json.dumps(row) + "\n")
        tell(f"{name}: {arm}: {fields.get('outcome') or fields['objection'] or 'accepted'}")

    async def run(self, candidate: Candidate) -> bool:
        """Whether its plan is valid."""
        name = candidate.problem.id
        if self.rows.get((name, "validation"), {}).get("objection"):
            return False
        arms = {arm: provers for arm, provers in self.arms.items() if (name, arm) not in self.rows}
        if not arms:
            return True
        async with Pool(1) as pool:
            context = self.locator.context(candidate.problem.source)
            target = ProblemTarget(pool, context, candidate.problem)
            why = await objection(target, candidate.plan)
            self.keep(name, "validation", {"objection": why, "plan": candidate.plan})
            if why:
                return False
            with tempfile.TemporaryDirectory() as folder:
                (file := Path(folder) / "plan.txt").write_text(candidate.plan, "utf-8")
                order, first = list(arms.items()), len(name) % len(arms)
                for arm, provers in order[first:] + order[:first]:
                    planned = {"plan": file, "provers": provers} if provers else {}
                    settings = EvalSettings(timeout=self.options.seconds, jobs=1, **planned)
                    self.keep(name, arm, await measure(pool, target, settings))
        return True

    async def all(self) -> Row:
        found = candidates(self.locator)
        waiting, taken = iter(found), list[str]()

        async def lane() -> None:
            while len(taken) < self.options.count and (candidate := next(waiting, None)):
                taken.append(candidate.problem.id)
                if not await self.run(candidate):
                    taken.remove(candidate.problem.id)

        await asyncio.gather(*(lane() for _ in range(self.options.jobs)))
        return self.summary(taken, found)

    def summary(self, names: list[str], found: list[Candidate]) -> Row:
        long = {c.problem.id for c in found if c.claims > 1}.intersection(names)
        proved = {
            arm: {name for name in names if self.rows[name, arm]["outcome"] == "proved"}
            for arm in self.arms
        }
        flat = proved["flat"]
        return {
            "plans": "the authors' own `have` statements",
            "lean": self.locator.context().program.toolchain.version,
            "candidates": len(found),
            "theorems": len(names),
            "with_several_steps": len(long),
            "seconds": self.options.seconds,
            "arms": {
                arm: {
                    "proved": len(proved[arm]),
                    "proved_with_several_steps": len(proved[arm] & long),
                    "times_flat": round(len(proved[arm]) / len(flat), 2) if flat else None,
                    "gained": sorted(proved[arm] - flat),
                    "lost": sorted(flat - proved[arm]),
                    "outcomes": Counter(self.rows[name, arm]["outcome"] for name in names),
                    "cpu_seconds": round(sum(self.rows[n, arm]["cpu_seconds"] for n in names), 1),
                }
                for arm in self.arms
            },
        }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--log", type=Path, default=Path("planning.jsonl"))
    parser.add_argument("--seconds", type=float, default=20.0, help="for each theorem and arm")
    parser.add_argument("--count", type=int, default=48, help="theorems")
    parser.add_argument("--provers", type=int, default=4, help="in the third arm")
    parser.add_argument("--jobs", type=int, default=1, help="theorems at once; a core for each")
    parser.add_argument("--list", action="store_true", help="print the candidates and stop")
    options = parser.parse_args()
    if options.list:
        for candidate in candidates(Locator(Settings(), tell)):
            print(json.dumps({"id": candidate.problem.id, "plan": candidate.plan}))
    else:
        print(json.dumps(asyncio.run(Benchmark(options).all()), indent=2))


if __name__ == "__main__":
    main()
