"""The subgoal cache that all provers and passes of a run share."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from tacwright.core.plans import Status, SubgoalKey, SubgoalStore

_CANDIDATES = 4


class SubgoalCache:
    """Keeps what it is told in `store`, and tells searches when theirs has become needless."""

    def __init__(self, store: SubgoalStore) -> None:
        self.store = store
        self._searches: defaultdict[str, set[asyncio.Future[str]]] = defaultdict(set)

    def proofs(self, key: SubgoalKey) -> list[str]:
        """Scripts that have proved it or its like. They must be run again."""
        return self.store.proofs(key, _CANDIDATES)

    def pending(self, key: SubgoalKey, statement: str) -> None:
        if key.exact not in self._searches:
            self.store.note(key, statement, Status.PENDING, None)

    @contextmanager
    def proving(self, key: SubgoalKey, statement: str) -> Iterator[asyncio.Future[str]]:
        """Gives a future of the proof, should another pass find it first."""
        found: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self.store.note(key, statement, Status.PROVING, None)
        self._searches[key.exact].add(found)
        try:
            yield found
        finally:
            self._searches[key.exact].remove(found)
            if not self._searches[key.exact]:
                del self._searches[key.exact]
                self.pending(key, statement)

    def proven(self, key: SubgoalKey, statement: str, proof: str) -> None:
        self.store.note(key, statement, Status.PROVEN, proof)
        for found in self._searches.get(key.exact, ()):
            if not found.done():
                found.set_result(proof)
