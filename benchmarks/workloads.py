"""The problems of the speed benchmarks, and the work that is derived from them."""

import math
import re
from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any

from tacwright.builtin import BuiltinPolicy
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.states import Candidate, Failure, Proof, Session, State, Step, TacticBudget
from tacwright.core.usage import Usage
from tacwright.lean.document import Document
from tacwright.lean.header import normalize
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool
from tacwright.search.attempt import Attempt
from tacwright.search.best_first import Audit, SearchSettings, best_first
from tacwright.search.frontier import Likelihood
from tacwright.search.memo import Memo

PROBLEMS = Path(__file__).with_name("problems.lean")
LIBRARY = ("Init/Data/List/Count.lean", "Init/Data/List/Erase.lean", "Init/Data/Nat/Gcd.lean")
PASSES = 16
BUDGET = TacticBudget(seconds=600)
"""Only heartbeats stop a tactic, so that the work is the same on a busy machine."""
PASS = SearchSettings(expansions=8, width=4, order=Likelihood(alpha=0.5), tactic=BUDGET)
VARIANTS = 4
_TACTIC_LINE = re.compile(r"( +(?:· )?)([a-z].*(?<!with))")


@dataclass(frozen=True)
class Problem:
    header: str
    statement: str
    """Up to and including `:= by`."""
    proof: str


def read_problems(path: Path) -> tuple[str, list[Problem]]:
    """The header, which is all that precedes the first theorem, and the theorems."""
    header, *theorems = re.split(r"^(?=theorem )", path.read_text("utf-8"), flags=re.MULTILINE)
    parts = [theorem.partition(":= by\n") for theorem in theorems]
    return header, [
        Problem(header, start + ":= by", "\n" + proof.rstrip()) for start, _, proof in parts
    ]


async def read_library(context: Context, path: Path) -> list[Problem]:
    """The theorems of any Lean file that have a `by` block, each under all the text before it."""
    async with Pool(1) as pool:
        document = Document(pool, context, normalize(path.read_text("utf-8")))
        await document.scan_all()
    text, problems = document.text.encode(), []
    for command in document.commands:
        if not command.theorem:
            continue
        start, value = command.start, command.theorem.value
        if block := re.fullmatch(
            r":= by(?: (.+)|(\n(?s:.+)))", text[value : command.stop].decode()
        ):
            statement = text[start:value].decode() + ":= by"
            problems.append(
                Problem(text[:start].decode(), statement, block[2] or f"\n  {block[1]}")
            )
    return problems


def spoilt_proofs(
    problem: Problem, problems: list[Problem], count: int, random: Random
) -> list[str]:
    """Its proof with a line of tactics swapped for one of any problem's, which is mostly wrong."""
    matches = (_TACTIC_LINE.fullmatch(line) for p in problems for line in p.proof.split("\n"))
    borrowed = [match[2] for match in matches if match]
    lines = problem.proof.split("\n")
    places = [(i, m[1]) for i, m in enumerate(map(_TACTIC_LINE.fullmatch, lines)) if m]
    proofs = []
    for _ in range(count if places else 0):
        index, margin = random.choice(places)
        swapped = margin + random.choice(borrowed)
        proofs.append("\n".join([*lines[:index], swapped, *lines[index + 1 :]]))
    return proofs


def sampled_proofs(problem: Problem, problems: list[Problem], random: Random) -> list[str]:
    """The right proof under different comments, and as many with one tactic swapped."""
    spoilt = spoilt_proofs(problem, problems, VARIANTS, random)
    return [p for n, bad in enumerate(spoilt) for p in (f"\n  -- sample {n}{problem.proof}", bad)]


def comparable(goals: tuple[str, ...]) -> tuple[str, ...]:
    """Without the names of cases and of metavariables, which depend on the path taken.

    The worker takes two lone goals for one if only their case names differ, and `apply` names its
    metavariables after the case. So it may print `?b` where the REPL prints `?b✝` or `?pos.b✝`.
    """
    return tuple(re.sub(r"\Acase .*\n|(?<!\w)\?[\w.✝¹²³]+", "", goal) for goal in goals)


class RecordedPolicy:
    """Stands in for a language model: it sees only printed goals, and costs Lean nothing.

    It samples with replacement from the built-in policy's ranking. Rankings are recorded in an
    untimed run, with the tactics that ran out of heartbeats taken out, since the REPL has no
    budget for a single tactic.
    """

    def __init__(self) -> None:
        self.recording = True
        self._rankings: dict[tuple[str, ...], list[Candidate]] = {}
        self._builtin = BuiltinPolicy()

    async def propose(
        self, session: Session, state: State, random: Random, usage: Usage
    ) -> AsyncGenerator[Candidate, None]:
        goals = comparable(await session.goals(state))
        if self.recording and goals not in self._rankings:
            self._rankings[goals] = [
                c async for c in self._builtin.propose(session, state, random, usage)
            ]
        if ranking := self._rankings.get(goals):
            weights = [math.exp(candidate.logp) for candidate in ranking]
            for drawn in random.choices(ranking, weights, k=PASS.width or 1):
                yield Candidate(drawn.tactic, drawn.logp - math.log(sum(weights)), drawn.heartbeats)

    def forget_overruns(self, attempts: list[Attempt]) -> bool:
        overruns = [
            (comparable(edge.parent.goals), edge.step.tactic)
            for attempt in attempts
            for edge in attempt.graph.edges
            if edge.step.failure in (Failure.HEARTBEATS, Failure.TIMEOUT, Failure.CRASH)
        ]
        for goals, tactic in overruns:
            self._rankings[goals] = [c for c in self._rankings[goals] if c.tactic != tactic]
        return bool(overruns)


def bracketed(tactic: str) -> str:
    return "(" + tactic.replace("\n", "\n ") + ")"


class Unaided:
    """A session whose tactics cost what they do in plain Lean: brackets keep the stand-ins out.

    Without it, a tactic could keep within its heartbeats here and overrun them in the REPL.
    """

    def __init__(self, session: Session) -> None:
        self._session = session

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)

    async def run(self, state: State, tactic: str, budget: TacticBudget, **options: bool) -> Step:
        step = await self._session.run(state, bracketed(tactic), budget, **options)
        states = tuple(replace(new, tactic=tactic) for new in step.states)
        return replace(step, tactic=tactic, states=states)


async def run_passes(
    session: Session, policy: RecordedPolicy, audit: Audit, memo: Memo | None
) -> list[Attempt]:
    return [
        await best_first(session, policy, audit, PASS, random=Random(seed), memo=memo)
        for seed in range(PASSES)
    ]


async def record(session: Session, policy: RecordedPolicy) -> list[tuple[State, str]]:
    """Runs the passes untimed, and returns the distinct steps that they took, in order."""

    async def unaudited(_: Proof) -> Verdict:
        return Verdict(Outcome.CONDITIONAL)

    session, memo = Unaided(session), Memo()
    attempts = await run_passes(session, policy, unaudited, memo)
    while policy.forget_overruns(attempts):
        attempts = await run_passes(session, policy, unaudited, memo)
    steps = [(e.parent.state, e.step.tactic) for attempt in attempts for e in attempt.graph.edges]
    return list(dict.fromkeys(steps))
