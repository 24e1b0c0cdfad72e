"""Shows how an evaluation goes: live on a terminal, else as a line now and then."""

import itertools
import sys
import time
from datetime import timedelta
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from tacwright.cli.output import tell
from tacwright.cli.plan_lines import plan_lines
from tacwright.core.outcomes import FAILURES, Outcome
from tacwright.core.plans import Planning
from tacwright.evaluation.schedule import Watcher
from tacwright.evaluation.summary import tally_of
from tacwright.runs.records import Entry
from tacwright.runs.writer import Writer

_LOG_SECONDS = 30.0
_RUNNING_SHOWN = 8


class LogWatcher(Watcher):
    def __init__(self) -> None:
        self._problems = self._total = self._done = self._done_before = self._failures = 0
        self._proved = bytearray()
        """One byte for each problem."""
        self._started = self._told = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None: ...

    def listed(self, problems: int) -> None:
        self._problems = problems

    def began(self, run: Writer) -> None:
        self._problems = run.size
        self._proved = bytearray(1) + bytes(s.outcome is Outcome.PROVED for s in run.standings())
        total, left = self._problems * run.definition.passes, tally_of(run).left
        self._done = self._done_before = total - left
        self._total, self._started = total, time.monotonic()
        if self._done:
            tell(f"Resuming {run.folder}: {left} of {total} attempts to go")

    def ended(self, entry: Entry, pass_number: int, outcome: Outcome | None, spared: int) -> None:
        self._done += 1 + spared
        self._failures += outcome in FAILURES
        self._proved[entry.number] |= outcome is Outcome.PROVED
        self._changed()

    def _changed(self) -> None:
        if time.monotonic() - self._told > _LOG_SECONDS:
            self._told = time.monotonic()
            tell(self._totals())

    def _totals(self) -> str:
        if not self._total:
            return f"Getting ready: {self._problems} problems listed"
        parts = [
            f"{self._done} of {self._total} attempts",
            f"{self._proved.count(1)} of {self._problems} problems proved",
        ]
        if self._failures:
            parts.append(f"{self._failures} failed in the machinery")
        if made := self._done - self._done_before:
            left = (time.monotonic() - self._started) * (self._total - self._done) / made
            left = max(min(left, self.deadline - time.monotonic()), 0)
            parts.append(f"about {timedelta(seconds=round(left))} to go")
        return ", ".join(parts)


class LiveWatcher(LogWatcher):
    """A bar, the totals, and the attempts that have run longest. It leaves nothing behind."""

    def __init__(self) -> None:
        super().__init__()
        self._running: dict[tuple[int, int], tuple[str, float]] = {}
        self._plans: dict[tuple[int, int], list[str]] = {}
        self._live = Live(
            console=Console(stderr=True),
            get_renderable=self._render,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def started(self, entry: Entry, pass_number: int) -> None:
        name = "".join(c for c in entry.problem.id if c.isprintable())
        self._running[entry.number, pass_number] = f"{name}, pass {pass_number}", time.monotonic()

    def ended(self, entry: Entry, pass_number: int, outcome: Outcome | None, spared: int) -> None:
        del self._running[entry.number, pass_number]
        self._plans.pop((entry.number, pass_number), None)
        super().ended(entry, pass_number, outcome, spared)

    def planned(self, entry: Entry, pass_number: int, planning: Planning) -> None:
        self._plans[entry.number, pass_number] = plan_lines(planning, most=4)

    def _changed(self) -> None: ...

    def _render(self) -> Group:
        running = self._running.copy()  # This runs in the display's thread.
        lines = [self._totals()]
        for key, (name, since) in itertools.islice(running.items(), _RUNNING_SHOWN):
            lines.append(f"{time.monotonic() - since:5.0f} s  {name}")
            lines += [f"           {line}" for line in self._plans.get(key, ())]
        if len(running) > _RUNNING_SHOWN:
            lines.append(f"         and {len(running) - _RUNNING_SHOWN} more")
        bar = ProgressBar(self._total or None, self._done, width=60)
        return Group(bar, Text(), Text("\n".join(lines), no_wrap=True, overflow="ellipsis"))


def watcher() -> LogWatcher:
    return LiveWatcher() if sys.stderr.isatty() else LogWatcher()
