"""Shows a run's progress on a terminal."""

from typing import Self

from rich import progress
from rich.console import Console

from tacwright.cli.plan_lines import plan_lines
from tacwright.core.plans import Planning
from tacwright.fill.results import Progress


class LiveProgress(Progress):
    """A line of totals, and one for each runner. It leaves nothing on the screen."""

    def __init__(self) -> None:
        self._display = progress.Progress(
            progress.SpinnerColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=5,
        )
        self._totals = self._display.add_task("Starting Lean", total=None)
        self._runners: dict[int, progress.TaskID] = {}
        self._activities: dict[int, str] = {}
        self._found = self._settled = self._filled = 0

    def __enter__(self) -> Self:
        self._display.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._display.stop()

    def activity(self, runner: int, description: str) -> None:
        self._activities[runner] = description
        if runner not in self._runners:
            self._runners[runner] = self._display.add_task("", total=None)
        self._display.reset(
            self._runners[runner], description=f"  {description}", visible=bool(description)
        )

    def planned(self, runner: int, planning: Planning) -> None:
        lines = "\n    ".join([self._activities[runner], *plan_lines(planning)])
        self._display.update(self._runners[runner], description=f"  {lines}")

    def hole_found(self) -> None:
        self._found += 1
        self._update_totals()

    def hole_settled(self, *, filled: bool) -> None:
        self._settled += 1
        self._filled += filled
        self._update_totals()

    def _update_totals(self) -> None:
        left_open, waiting = self._settled - self._filled, self._found - self._settled
        totals = f"{self._filled} filled, {left_open} left open, {waiting} to go"
        self._display.update(self._totals, description=totals)
