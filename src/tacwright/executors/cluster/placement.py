"""Which host a piece of work goes to, and when. What no host has room for waits here."""

import asyncio
import math
import time
from collections import OrderedDict, deque
from collections.abc import Container
from dataclasses import dataclass, field

from tacwright.executors.cluster.wire import Peer

_SPARE_WORKERS = 3
"""As in a pool, which keeps that many warm beyond its jobs."""
_QUICK_SECONDS = 2.0
_AHEAD_SECONDS = 0.5
_MOST_AHEAD_PER_JOB = 64
_PATIENCE_SECONDS = 5.0


@dataclass(eq=False)
class HostHandle:
    """A host, as the driver sees it."""

    name: str
    jobs: int
    peer: Peer
    room: int = 0
    """How many pieces of work keep it busy."""
    load: int = 0
    warm: OrderedDict[str, None] = field(default_factory=OrderedDict)
    """The imports that it was last sent, the oldest first."""
    ahead: int = 0
    """How much more it is sent, so that quick work never has it waiting for the driver."""
    _recent: float = 0.0
    _counted: float = 0.0

    def __post_init__(self) -> None:
        self.room = self.room or self.jobs

    def count(self, seconds: float) -> None:
        """Notes how long a piece of work was away. Nothing should queue behind slow work."""
        now = time.monotonic()
        fading = math.exp((self._counted - now) / _AHEAD_SECONDS)
        self._recent = self._recent * fading + (seconds < _QUICK_SECONDS)
        self._counted = now
        self.ahead = min(int(self._recent + 0.5) - 1, _MOST_AHEAD_PER_JOB * self.jobs)
        self.ahead = max(0, self.ahead)

    def takes(self, imports: str) -> bool:
        return self.load < self.room + (self.ahead if imports in self.warm else 0)


class Placement:
    def __init__(self) -> None:
        self.hosts: list[HostHandle] = []
        self._unfilled: dict[HostHandle, None] = {}
        self._waiting: dict[str, deque[tuple[float, asyncio.Future[HostHandle]]]] = {}
        """By imports; those that have been waited for longest come first."""

    def add(self, host: HostHandle) -> None:
        self.hosts.append(host)
        self.fill(host)

    def remove(self, host: HostHandle) -> None:
        if host in self.hosts:
            self.hosts.remove(host)
        self._unfilled.pop(host, None)

    async def take(self, imports: str, liked: Container[HostHandle] = ()) -> HostHandle:
        """A seat, which is to be given back."""

        def rank(host: HostHandle) -> tuple[bool, bool, bool, float]:
            is_full = host.load >= host.room
            return is_full, host not in liked, imports not in host.warm, host.load / host.room

        if free := [host for host in self._unfilled if host.takes(imports)]:
            return self._seat(min(free, key=rank), imports)
        seat: asyncio.Future[HostHandle] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(imports, deque()).append((time.monotonic(), seat))
        try:
            return await seat
        except asyncio.CancelledError:
            if not seat.cancelled():
                self.give_back(seat.result())
            raise

    def squeeze(self, imports: str, home: HostHandle) -> HostHandle:
        """A seat at once, for work on which others that have seats depend."""

        def rank(host: HostHandle) -> tuple[float, bool, bool]:
            crowding = max(1.0, (host.load + 1) / host.room)
            return crowding, host is not home, imports not in host.warm

        return self._seat(min(self.hosts, key=rank, default=home), imports)

    def give_back(self, host: HostHandle) -> None:
        host.load -= 1
        if not host.peer.closed:
            self.fill(host)

    def fill(self, host: HostHandle) -> None:
        """To be called whenever it may have room for more."""
        while (imports := self._next_for(host)) is not None:
            _, seat = self._waiting[imports].popleft()
            if not self._waiting[imports]:
                del self._waiting[imports]
            if not seat.cancelled():
                seat.set_result(self._seat(host, imports))
        self._note_load(host)

    def _next_for(self, host: HostHandle) -> str | None:
        """Imports that it has loaded; failing that, those that no host has; failing that, any."""
        if not self._waiting or host.load >= host.room + host.ahead:
            return None
        oldest = next(iter(self._waiting))
        since = self._waiting[oldest][0][0]
        if time.monotonic() - since > _PATIENCE_SECONDS and self._is_cold(oldest):
            return oldest
        warm = next((imports for imports in reversed(host.warm) if imports in self._waiting), None)
        if warm is not None or host.load >= host.room:
            return warm
        return next(filter(self._is_cold, self._waiting), oldest)

    def _is_cold(self, imports: str) -> bool:
        return not any(imports in host.warm for host in self.hosts)

    def _seat(self, host: HostHandle, imports: str) -> HostHandle:
        host.load += 1
        host.warm[imports] = None
        host.warm.move_to_end(imports)
        if len(host.warm) > host.jobs + _SPARE_WORKERS:
            host.warm.popitem(last=False)
        self._note_load(host)
        return host

    def _note_load(self, host: HostHandle) -> None:
        if host.load < host.room + host.ahead and not host.peer.closed:
            self._unfilled[host] = None
        else:
            self._unfilled.pop(host, None)
