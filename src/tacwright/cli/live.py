"""Shows a run's progress: on a terminal as it goes, and elsewhere as a line for each hole."""

from pathlib import Path
from typing import Self

from tacwright.cli.output import tell
from tacwright.cli.plan_lines import plan_lines
from tacwright.core.outcomes import Verdict
from tacwright.core.plans import Planning
from tacwright.fill.results import Progress


class LineProgress(Progress):
    def searched(self, path: Path, line: int, declaration: str, verdict: Verdict) -> None:
        # Only the last audit, of the whole file, may call it proved.
        ending = "found a proof" if verdict.passed else verdict.outcome
        tell(f"{path}:{line}: {declaration}: {ending} ({verdict.seconds:.1f} s)")


class LiveProgress(Progress):
    """A line of totals, and one for each runner. It leaves nothing on the screen."""

    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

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

    def hole_settled(self, *, filled: bool, again: bool = False) -> None:
        self._settled += not again
        self._filled += filled
        self._update_totals()

    def _update_totals(self) -> None:
        left_open, waiting = self._settled - self._filled, self._found - self._settled
        totals = f"{self._filled} filled, {left_open} left open, {waiting} to go"
        self._display.update(self._totals, description=totals)
