"""All that self-play needs to know of a proof assistant: its texts, and its checks."""

from collections.abc import Sequence
from typing import Protocol

from tacwright.core.problem import Problem
from tacwright.extraction.records import ExtractedTheorem
from tacwright.lean.conjectures import ConjectureCheck
from tacwright.models.conjectures import ConjectureFormat


class Language(Protocol):
    """Its checks take a failure of the machinery for an answer against the conjecture."""

    @property
    def format(self) -> ConjectureFormat: ...

    @property
    def trivial_lemma(self) -> str: ...

    @property
    def time_penalty(self) -> float: ...

    @property
    def proof_seconds(self) -> float: ...

    def problem_of(self, theorem: ExtractedTheorem) -> Problem:
        """Its header holds no other theorem."""

    def as_lemma(self, theorem: ExtractedTheorem) -> str: ...

    def as_conjecture(self, theorem: ExtractedTheorem) -> str: ...

    def for_training(self, problem: Problem) -> Problem:
        """Without the theorems that stand before it in its file, which may be held out."""

    def posed(self, seed: Problem, written: str) -> Problem:
        """A conjecture in its seed's header, under a fresh name that is also its id.

        Texts that differ only in names and spacing get the same one.
        """

    def bare(self, statement: str) -> str:
        """What it says, without its name or its attributes."""

    async def keys(self, problem: Problem) -> Sequence[str]:
        """Digests of its elaborated statement, if the assistant has such."""

    async def lemmas(self, seed: Problem, proof: str, names: Sequence[str]) -> dict[str, str]:
        """The statements of those lemmas of the proof that can be found."""

    async def examine(self, seed: Problem, posed: Sequence[Problem]) -> list[ConjectureCheck]:
        """Nothing else may be done with a conjecture until it has passed this."""

    async def is_vacuous(self, problem: Problem) -> bool: ...
