"""A learning run's searches. Each is an ordinary run in a folder of its own, and resumes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from pathlib import Path

from tacwright.core.errors import Notify, SetupError
from tacwright.core.outcomes import FAILURES, Outcome
from tacwright.core.problem import Problem
from tacwright.core.settings import EvalSettings
from tacwright.evaluation.estimates import paired_gain
from tacwright.evaluation.listing import given_problems, list_problems
from tacwright.evaluation.run import definition_of, make_attempts
from tacwright.evaluation.schedule import Watcher
from tacwright.evaluation.summary import failure_counts, summarize
from tacwright.executors.executor import Executor
from tacwright.runs.reader import Run, read_run
from tacwright.runs.records import Figures, Result
from tacwright.runs.writer import write_run

Watch = Callable[[], AbstractContextManager[Watcher]]

_TRIES = 2
_TOLD = ("problems", "proved", "disproved", "attempts", "infrastructure_failures", "expansions")


@dataclass(frozen=True, slots=True)
class Searcher:
    executor: Executor
    watch: Watch
    notify: Notify

    async def search(
        self, folder: Path, problems: Iterable[Problem], settings: EvalSettings
    ) -> Figures:
        """`problems` is not read if the search has begun before. It may not be empty."""
        with write_run(folder) as run:
            if not run.has_attempts:
                definition = definition_of(settings, self.executor)
                await list_problems(run, given_problems(problems), definition, settings, Watcher())
            for _ in range(_TRIES):
                with self.watch() as watcher:
                    await make_attempts(run, self.executor, settings, watcher, self.notify)
            summary = summarize(run)
        if 2 * summary["infrastructure_failures"] > summary["attempts"]:
            raise SetupError(f"{folder}: most attempts failed: {failure_counts(summary)}")
        return {
            **{name: summary[name] for name in _TOLD},
            "tokens": summary["completion_tokens"],
            "solved": summary["solved"],
            "pass_at_k": summary["pass_at_k"],
            "pass_at_k_by_strategy": summary["pass_at_k_by_strategy"],
        }


def attempts_at(pool: Run, folder: Path) -> Iterator[tuple[int, Result]]:
    """Those of the search in `folder` that tell something of a pool problem, with its number."""
    numbers = dict(pool.database.execute("SELECT id, number FROM problems"))
    with read_run(folder) as run:
        for standing in run.standings():
            for result in standing.results if standing.id in numbers else ():
                if result.outcome not in FAILURES:
                    yield numbers[standing.id], result


def gain(folder: Path, over: Path) -> Figures:
    """How much more one search proved than another, of the problems that both judged."""

    def proved(folder: Path) -> dict[str, bool]:
        with read_run(folder) as run:
            return {s.id: s.outcome is Outcome.PROVED for s in run.standings() if s.judged}

    new, old = proved(folder), proved(over)
    both = new.keys() & old.keys()
    won, lost = sum(new[n] > old[n] for n in both), sum(new[n] < old[n] for n in both)
    return {"won": won, "lost": lost, **asdict(paired_gain(won, lost, max(len(both), 1)))}
