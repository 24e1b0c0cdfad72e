"""The subgoal store lives in the driver's run. Each host reads from a copy that is kept current.

A copy may lag, which can cost a search but nothing else: no stored proof is taken on trust.
"""

import sqlite3
from collections.abc import Callable
from typing import Any

from tacwright.core.plans import Status, SubgoalKey, SubgoalStore
from tacwright.planning.cache import SubgoalCache
from tacwright.planning.store import SubgoalTables

Change = tuple[str, tuple[Any, ...]]
"""A method of `SubgoalStore` that writes, and its arguments."""


def history(store: SubgoalStore) -> list[Change]:
    """The changes that make an empty store answer as this one does."""
    proofs = [(key, statement, Status.PROVEN, proof) for key, statement, proof in store.proven()]
    return [("note", row) for row in proofs] + [("keep_plan", row) for row in store.plans()]


def make(change: Change, store: SubgoalStore) -> None:
    name, arguments = change
    getattr(store, name)(*arguments)


def concerns_others(change: Change) -> bool:
    """That a subgoal is pending, or is being searched, is only for the run's record."""
    name, arguments = change
    return name != "note" or arguments[-1] is not None


class SubgoalReplica(SubgoalTables):
    def __init__(self, past: list[Change], report: Callable[[Change], None]) -> None:
        super().__init__(sqlite3.connect(":memory:", isolation_level=None))
        self.cache: SubgoalCache | None = None
        self._report, self._is_echo = report, False
        for change in past:
            self.apply(change)

    def apply(self, change: Change) -> None:
        """One that was made elsewhere. A proof calls off the searches for it here."""
        name, arguments = change
        self._is_echo = True
        try:
            if name == "note" and self.cache:
                key, statement, _, proof = arguments
                self.cache.proven(key, statement, proof)
            else:
                make(change, self)
        finally:
            self._is_echo = False

    def _made(self, name: str, *arguments: object) -> None:
        if not self._is_echo:
            self._report((name, arguments))

    def note(self, key: SubgoalKey, statement: str, status: Status, proof: str | None) -> None:
        super().note(key, statement, status, proof)
        self._made("note", key, statement, status, proof)

    def forget(self, key: SubgoalKey, proof: str) -> None:
        super().forget(key, proof)
        self._made("forget", key, proof)

    def keep_plan(self, key: str, text: str) -> None:
        super().keep_plan(key, text)
        self._made("keep_plan", key, text)
