"""A problem as a prover sees it, be it a dataset's record, a hole in a file or a subgoal."""

from contextlib import AbstractAsyncContextManager
from typing import Protocol

from tacwright.core.outcomes import Verdict
from tacwright.core.problem import Problem
from tacwright.core.states import Proof, Session


class Unworkable(Exception):
    """There is nothing to search for: the statement is broken, say, or is not a proposition."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.detail)
        self.verdict = verdict


class Target(Protocol):
    def open(self, *, explain: bool = False) -> AbstractAsyncContextManager[Session]:
        """A session on it, or `Unworkable`. With `explain`, failed steps carry Lean's messages.

        An open session takes up one of a limited number of places, so do not wait for a second
        while holding one.
        """

    async def problem(self, session: Session) -> Problem:
        """Its text, for a model that writes whole proofs."""

    async def audit(self, session: Session, proof: Proof) -> Verdict:
        """The verdict on a proof of the session's root, which need not have been run before."""

    def negation(self) -> "Target | None":
        """The negation of the statement, closed over all of its binders."""
