"""A learning run's searches. Each is an ordinary run in a folder of its own, and resumes."""

import asyncio
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean

from tacwright.core.errors import Notify, SetupError
from tacwright.core.outcomes import FAILURES, Outcome
from tacwright.core.problem import Problem
from tacwright.core.settings import EvalSettings
from tacwright.evaluation.estimates import paired_gain, wilson
from tacwright.evaluation.listing import given_problems, list_problems
from tacwright.evaluation.run import definition_of, make_attempts
from tacwright.evaluation.schedule import Watcher
from tacwright.evaluation.summary import failure_counts, summarize
from tacwright.executors.executor import Executor
from tacwright.runs.reader import Run, read_run
from tacwright.runs.records import Figures, Result, Standing
from tacwright.runs.writer import Writer, write_run

Watch = Callable[[], AbstractContextManager[Watcher]]

_TRIES = 2
_TOLD = ("problems", "proved", "disproved", "attempts", "infrastructure_failures", "expansions")


@dataclass(frozen=True, slots=True)
class Searcher:
    executor: Executor
    watch: Watch
    notify: Notify

    async def search(
        self,
        folder: Path,
        problems: Iterable[Problem],
        settings: EvalSettings,
        seconds: float = math.inf,
    ) -> Figures:
        """`problems` is not read if the search has begun before. It may not be empty.

        If `seconds` run out, the figures are those of the problems that it has reached.
        """
        deadline = None if math.isinf(seconds) else asyncio.get_running_loop().time() + seconds
        with write_run(folder) as run:
            if not run.has_attempts:
                definition = definition_of(settings, self.executor)
                await list_problems(run, given_problems(problems), definition, settings, Watcher())
            with suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    await self._attempt(run, settings, deadline)
            summary, timed = summarize(run), {}
            lengths = [s.best.length for s in run.standings() if s.best and s.best.length]
            if deadline is not None:
                reached = sum(bool(standing.results) for standing in run.standings())
                solved = asdict(wilson(summary["proved"], max(reached, 1)))
                summary |= {"problems": reached, "solved": solved}
                timed = {"wall": summary["seconds"]["wall"]}
        if 2 * summary["infrastructure_failures"] > summary["attempts"]:
            raise SetupError(f"{folder}: most attempts failed: {failure_counts(summary)}")
        return {
            **{name: summary[name] for name in _TOLD},
            "tokens": summary["completion_tokens"],
            "proof_length": round(fmean(lengths), 3) if lengths else None,
            "solved": summary["solved"],
            "pass_at_k": summary["pass_at_k"],
            "pass_at_k_by_strategy": summary["pass_at_k_by_strategy"],
            **timed,
        }

    async def _attempt(self, run: Writer, settings: EvalSettings, deadline: float | None) -> None:
        for _ in range(_TRIES):
            with self.watch() as watcher:
                watcher.deadline = deadline or math.inf
                await make_attempts(
                    run, self.executor, settings, watcher, self.notify, by_file=bool(deadline)
                )


def attempts_at(pool: Run, folder: Path) -> Iterator[tuple[int, Result]]:
    """Those of the search in `folder` that tell something of a pool problem, with its number."""
    numbers = dict(pool.database.execute("SELECT id, number FROM problems"))
    with read_run(folder) as run:
        for standing in run.standings():
            for result in standing.results if standing.id in numbers else ():
                if result.outcome not in FAILURES:
                    yield numbers[standing.id], result


def judged(folder: Path) -> dict[str, Standing]:
    with read_run(folder) as run:
        return {standing.id: standing for standing in run.standings() if standing.judged}


def gain(folder: Path, over: Path) -> Figures:
    """How much more one search proved than another, of the problems that both judged."""
    both = [(_is_proved(new), _is_proved(old)) for new, old in _in_both(folder, over)]
    won, lost = sum(new > old for new, old in both), sum(new < old for new, old in both)
    return {"won": won, "lost": lost, **asdict(paired_gain(won, lost, max(len(both), 1)))}


def paired(folder: Path, over: Path) -> Figures:
    """What each proved of those problems, and what time it took. `over` is the one before."""
    both = _in_both(folder, over)
    figures: Figures = {"problems": len(both)}
    for when, side in (("before", 1), ("after", 0)):
        figures[when] = sum(_is_proved(pair[side]) for pair in both)
        seconds = (result.seconds for pair in both for result in pair[side].judged)
        figures[f"seconds_{when}"] = round(sum(seconds), 1)
    return figures


def _in_both(folder: Path, other: Path) -> list[tuple[Standing, Standing]]:
    new, old = judged(folder), judged(other)
    return [(new[name], old[name]) for name in new if name in old]


def _is_proved(standing: Standing) -> bool:
    return standing.outcome is Outcome.PROVED
