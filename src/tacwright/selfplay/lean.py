"""Self-play in Lean."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from tacwright.core.errors import LeanFailure, SetupError
from tacwright.core.printed import parse_goal
from tacwright.core.problem import Problem
from tacwright.core.target import Unworkable
from tacwright.core.text import CLOSING, NAME, OPENING, mask
from tacwright.datasets.declarations import THEOREMS
from tacwright.datasets.fingerprint import statement_key
from tacwright.evaluation.check import Checked, with_contradiction
from tacwright.executors.executor import Executor
from tacwright.extraction.records import ExtractedTheorem
from tacwright.lean.conjectures import ConjectureCheck, SeedContext, examine, surroundings
from tacwright.lean.header import import_header
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool
from tacwright.lean.repl.program import ReplProgram
from tacwright.lean.targets import AUDIT_SECONDS, ProblemTarget
from tacwright.models.conjectures import STP_HEADER, TRIVIAL_LEMMA, ConjectureFormat
from tacwright.models.formats import namespace_after, one_line
from tacwright.models.replies import signature

T = TypeVar("T")

_TOKEN = re.compile(rf"{NAME}|\S")
_THEOREM = re.compile(rf"\b(?:{'|'.join(THEOREMS)})\b")
_DAGGER = re.compile("✝[⁰¹²³⁴⁵⁶⁷⁸⁹]*")


@dataclass(frozen=True, slots=True)
class LeanLanguage:
    executor: Executor
    format: ConjectureFormat
    seconds: float
    """For each check."""
    trivial_lemma: str = TRIVIAL_LEMMA
    time_penalty: float = 0.01
    proof_seconds: float = AUDIT_SECONDS

    def __post_init__(self) -> None:
        if isinstance(self.executor.runtime.default.program, ReplProgram):
            raise SetupError(
                "conjectures are checked by Tacwright's own worker, and not through the REPL; "
                "use a Lean with which that builds (see `tacwright doctor`)"
            )

    def problem_of(self, theorem: ExtractedTheorem) -> Problem:
        header = STP_HEADER + (theorem.context and f"{theorem.context}\n\n")
        return Problem(theorem.name, header, theorem.statement, theorem.name)

    def as_lemma(self, theorem: ExtractedTheorem) -> str:
        return f"theorem {theorem.name} {signature(theorem.statement)}"

    def as_conjecture(self, theorem: ExtractedTheorem) -> str:
        return f"theorem {theorem.name.rpartition('.')[2]} {closed(theorem)} := by"

    def for_training(self, problem: Problem) -> Problem:
        if not _THEOREM.search(problem.header):
            return problem
        namespace = namespace_after(problem.header)
        parts = (import_header(problem.header), namespace and f"namespace {namespace}")
        return replace(problem, header="".join(f"{part}\n\n" for part in parts if part))

    def posed(self, seed: Problem, written: str) -> Problem:
        stated = signature(written)
        name = f"conjecture_{statement_key(f'example {stated}', '')[:16]}"
        statement = f"theorem {name} {stated} := by"
        return Problem(name, seed.header, statement, name, source=seed.source)

    def bare(self, statement: str) -> str:
        return one_line(statement)

    async def keys(self, problem: Problem) -> Sequence[str]:
        return (await self._surroundings(problem, ())).keys

    async def lemmas(self, seed: Problem, proof: str, names: Sequence[str]) -> dict[str, str]:
        return (await self._surroundings(seed, names)).lemmas

    async def examine(self, seed: Problem, posed: Sequence[Problem]) -> list[ConjectureCheck]:
        work = partial(examine, seed, [problem.statement for problem in posed], self.seconds)
        try:
            return await self.executor.with_lean(partial(_workable, work), seed.header, seed.source)
        except LeanFailure as error:
            return [ConjectureCheck(f"its seed cannot be opened: {error}")] * len(posed)

    async def is_vacuous(self, problem: Problem) -> bool:
        work = partial(_workable, partial(_is_contradictory, problem, self.seconds))
        try:
            return await self.executor.with_lean(work, problem.header, problem.source)
        except LeanFailure:
            return True

    async def _surroundings(self, problem: Problem, names: Sequence[str]) -> SeedContext:
        work = partial(_workable, partial(surroundings, problem, names))
        try:
            return await self.executor.with_lean(work, problem.header, problem.source)
        except LeanFailure:
            return SeedContext((), {})


async def _workable(
    work: Callable[[Pool, Context], Awaitable[T]], pool: Pool, context: Context
) -> T:
    """Turns a broken statement into an error that can be sent from another machine."""
    try:
        return await work(pool, context)
    except Unworkable as error:
        raise LeanFailure(str(error)) from None


async def _is_contradictory(problem: Problem, seconds: float, pool: Pool, context: Context) -> bool:
    target = ProblemTarget(pool, context, problem)
    try:
        return bool((await with_contradiction(Checked(problem), target, seconds)).contradiction)
    finally:
        target.close()


def closed(theorem: ExtractedTheorem) -> str:
    """Its signature, with binders for the names that Lean bound of its own accord.

    A conjecture may have no such name, so the conjecturer must not learn to leave them.
    """
    written = signature(theorem.statement)
    variables = theorem.context.partition("variable ")[2]
    own, given, binders = _bound(written), set(_TOKEN.findall(variables)), list[str]()
    for group, kind in parse_goal(theorem.goal).hypotheses:
        for name in group.split():
            if name in given or name.startswith("inst✝"):
                continue
            # Such names come first, and of those that cannot be written only types are among them.
            if name in own or ("✝" in name and not kind.startswith(("Type", "Sort"))):
                return " ".join([*binders, written])
            binders.append(_DAGGER.sub(_writable, f"{{{name} : {kind}}}"))
    return " ".join([*binders, written])


def _writable(dagger: re.Match[str]) -> str:
    return dagger[0].translate(str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "₀₁₂₃₄₅₆₇₈₉", "✝"))


def _bound(binders: str) -> set[str]:
    """The names that are bound before the first colon outside brackets."""
    names, depth, is_name = set[str](), 0, True
    for token in _TOKEN.findall(mask(binders).code):
        if token in OPENING or token in CLOSING:
            depth += 1 if token in OPENING else -1
            is_name = depth == 0 or (depth == 1 and token in "({⦃")
        elif token == ":":
            if not depth:
                break
            is_name = False
        elif is_name:
            names.add(token)
    return names
