"""A learning run's folder, and the record of its stages, from which it resumes.

A run is resumed by going through its rounds again from the start. A stage that has ended then
gives its stored figures and does no work, so all that later stages depend on must be in those
figures, in the pool's attempts or in a file.
"""

import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from pathlib import Path
from random import Random

from tacwright.core.errors import Notify
from tacwright.runs.records import Figures, Result
from tacwright.runs.writer import Writer

_UNTOLD = ("seconds", "wall", "parameters", "checkpoint")
_TOLD_IF_ZERO = ("proved", "examples")


class Journal:
    def __init__(
        self, run: Writer, seed: int, cpu_seconds: Callable[[], float], notify: Notify
    ) -> None:
        self.run = run
        self._seed, self._cpu_seconds, self._notify = seed, cpu_seconds, notify
        self._ended = run.stages()
        self._credits: Iterable[tuple[int, Result]] = ()
        self._started = time.monotonic()

    def path(self, round: int, name: str) -> Path:
        return self.run.folder.absolute() / "rounds" / f"{round:03d}" / name

    def random(self, round: int, purpose: str) -> Random:
        return Random(f"{self._seed}:{round}:{purpose}")

    def figures(self, round: int, name: str) -> Figures:
        """Empty unless that stage has ended."""
        return self._ended.get(round, {}).get(name, {})

    def folders(self, *names: str) -> Iterator[Path]:
        """Those of the ended stages that have one of these names, oldest first."""
        for round, stages in self._ended.items():
            paths = (self.path(round, name) for name in stages if name in names)
            yield from (path for path in paths if path.is_dir())

    def credit(self, attempts: Iterable[tuple[int, Result]]) -> None:
        """Has attempts at pool problems recorded together with the end of the present stage."""
        self._credits = attempts

    async def stage(self, round: int, name: str, work: Callable[[], Awaitable[Figures]]) -> Figures:
        """`work` may be cut off anywhere, and is then run again."""
        if known := self.figures(round, name):
            return known
        started = time.monotonic()
        figures = {**await work(), "seconds": _since(started)}
        with self.run.transaction():
            for number, result in self._credits:
                self.run.append(number, result)
            self.run.end_stage(round, name, figures)
            self.run.clock(time.monotonic() - self._started, self._cpu_seconds())
        self._credits = ()
        self._ended.setdefault(round, {})[name] = figures
        if line := _line(figures):
            self._notify(f"{f'Round {round}' if round else 'Start'}, {name}: {line}")
        return figures


def _since(started: float) -> float:
    return round(time.monotonic() - started, 3)


def _line(figures: Figures) -> str:
    """Empty for a stage that had nothing to do."""
    told = {
        name: f"{value:.4g}" if isinstance(value, float) else value
        for name, value in figures.items()
        if isinstance(value, int | float | str) and name not in _UNTOLD
        if value or name in _TOLD_IF_ZERO
    }
    if not any(told.values()):
        return ""
    line = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in told.items())
    return f"{line} ({figures['seconds']:,.0f} s)" if figures["seconds"] >= 1 else line
