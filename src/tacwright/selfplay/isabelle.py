"""Self-play in Isabelle. Free variables are ordinary there, and nothing looks for vacuity."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tacwright.core.models import Completion
from tacwright.core.problem import Problem
from tacwright.datasets.fingerprint import statement_key
from tacwright.extraction.records import ExtractedTheorem
from tacwright.isabelle.checker import PROOF_SECONDS, Checker
from tacwright.isabelle.syntax import head_of, name_of, renamed, theorems, with_head
from tacwright.lean.conjectures import ConjectureCheck
from tacwright.models import isabelle as texts
from tacwright.models.conjectures import ConjectureFormat


class _Conjectures:
    sampling = replace(texts.CONJECTURE_SAMPLING, logprobs=False)

    def prompt(self, seed: Problem, proof: str, lemma: str) -> str:
        return texts.conjecture_prompt("", lemma, seed.statement, proof)

    def example(self, seed: Problem, proof: str, lemma: str, conjecture: str) -> tuple[str, str]:
        return self.prompt(seed, proof, lemma), texts.conjecture_target(conjecture)

    def read(self, completion: Completion) -> str:
        return texts.read_conjecture(completion)


@dataclass(frozen=True, slots=True)
class IsabelleLanguage:
    checker: Checker
    trivial_lemma: str = texts.TRIVIAL_LEMMA
    time_penalty: float = 0.0
    proof_seconds: float = PROOF_SECONDS

    @property
    def format(self) -> ConjectureFormat:
        return _Conjectures()

    def problem_of(self, theorem: ExtractedTheorem) -> Problem:
        return Problem(theorem.name, theorem.context, theorem.statement, name_of(theorem.statement))

    def as_lemma(self, theorem: ExtractedTheorem) -> str:
        return theorem.statement

    def as_conjecture(self, theorem: ExtractedTheorem) -> str:
        return theorem.statement

    def for_training(self, problem: Problem) -> Problem:
        header = with_head(problem.header)
        head = any(theorems(header)) and head_of(header)
        return replace(problem, header=header[: head.end()] + "\n") if head else problem

    def posed(self, seed: Problem, written: str) -> Problem:
        name = f"conjecture_{statement_key(self.bare(written), 'it')[:16]}"
        return Problem(name, seed.header, renamed(written, name), name, source=seed.source)

    def bare(self, statement: str) -> str:
        return renamed(statement, "it")

    async def keys(self, problem: Problem) -> Sequence[str]:
        return ()

    async def lemmas(self, seed: Problem, proof: str, names: Sequence[str]) -> dict[str, str]:
        known = self.checker.statements
        if not known.keys() >= set(names):
            await self.checker.check(seed, proof)
        return {name: known[name] for name in names if name in known}

    async def examine(self, seed: Problem, posed: Sequence[Problem]) -> list[ConjectureCheck]:
        return [await self._examined(seed, problem) for problem in posed]

    async def _examined(self, seed: Problem, problem: Problem) -> ConjectureCheck:
        if objection := await self.checker.objection(problem):
            return ConjectureCheck(objection.detail or objection.outcome)
        return ConjectureCheck(restates=await self.checker.restates(problem, seed) is not False)

    async def is_vacuous(self, problem: Problem) -> bool:
        return False
