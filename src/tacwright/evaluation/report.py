"""Reports on runs: their figures, and the files that are asked for."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tacwright.core.errors import InputError
from tacwright.evaluation.summary import Summary, summarize
from tacwright.evaluation.union import union
from tacwright.evaluation.versus import verdicts, versus
from tacwright.runs.reader import Run, read_run


@dataclass(frozen=True, slots=True)
class Report:
    runs: list[Run]
    summaries: list[Summary]
    union: Summary | None

    @property
    def objects(self) -> list[Summary]:
        return [*self.summaries, self.union] if self.union else self.summaries


@contextmanager
def open_report(folders: Sequence[Path], *, with_union: bool = False) -> Iterator[Report]:
    """All that is made from it shows each run at one moment, though it is being written."""
    if not folders:
        raise InputError("name at least one run")
    seen: set[Path] = set()
    with ExitStack() as stack:
        runs, summaries = [], []
        for folder in folders:
            if folder.resolve() in seen:
                raise InputError(f"{folder}: this run is named twice")
            seen.add(folder.resolve())
            runs.append(stack.enter_context(read_run(folder)))
            summaries.append(summarize(runs[-1]))
        if len(runs) > 1:
            first = verdicts(runs[0], summaries[0])
            for run, summary in zip(runs[1:], summaries[1:], strict=True):
                summary["versus"] = versus(verdicts(run, summary), first, summaries[0]["run"])
        yield Report(runs, summaries, union(runs, summaries) if with_union else None)
