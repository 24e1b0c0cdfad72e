"""The declarations that may have a `sorry` for now, for `verify --baseline`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tacwright.core.errors import InputError
from tacwright.core.outcomes import CommandVerdict
from tacwright.datasets.files import read_text
from tacwright.evaluation.verify import Verified
from tacwright.lean.header import normalize

_TITLE = "-- These may have a `sorry`. `tacwright verify --update-baseline` writes this file.\n"


@dataclass(frozen=True)
class Baseline:
    path: Path
    names: frozenset[str]

    @classmethod
    def read(cls, path: Path) -> "Baseline":
        lines = (
            line.partition("--")[0].strip() for line in normalize(read_text(path)).splitlines()
        )
        return cls(path, frozenset(filter(None, lines)))

    @classmethod
    def write(cls, path: Path, results: Sequence[Verified]) -> "Baseline":
        """With all that is needed for every `sorry` of `results` to be allowed."""
        names = cls(path, frozenset()).unlisted(results)
        try:
            path.write_text(_TITLE + "".join(f"{name}\n" for name in sorted(names)), "utf-8")
        except OSError as error:
            raise InputError(f"{path}: not written: {error.strerror}") from None
        return cls(path, frozenset(names))

    def unlisted(self, results: Sequence[Verified]) -> set[str]:
        """The declarations that have a `sorry` and are not allowed one."""
        return self._origins(results) - self.names

    def needless(self, results: Sequence[Verified]) -> frozenset[str]:
        return self.names - self._origins(results)

    def refused(self, results: Sequence[Verified]) -> list[list[CommandVerdict]]:
        """For each file, the failures that this does not excuse."""
        unlisted = self.unlisted(results)
        names = {entry.partition(" in ")[0] for entry in unlisted}

        def is_excused(result: Verified, failure: CommandVerdict) -> bool:
            others = set(failure.verdict.assumes) - {failure.declaration}
            is_listed = not failure.sorried or self._entry(result, failure) not in unlisted
            return failure.verdict.passed and is_listed and names.isdisjoint(others)

        return [[one for one in r.failures if not is_excused(r, one)] for r in results]

    def _origins(self, results: Sequence[Verified]) -> set[str]:
        """Where each `sorry` stands, or the import through which it enters the files."""
        failures = [(result, failure) for result in results for failure in result.failures]
        own = {
            self._entry(*pair) for pair in failures if pair[1].sorried and pair[1].verdict.passed
        }
        assumed = {name for _, failure in failures for name in failure.verdict.assumes}
        checked = {failure.declaration for _, failure in failures}
        # The helpers of a declaration have names that start with its own.
        return own | {n for n in assumed - checked if n.rpartition(".")[0] not in checked}

    def _entry(self, result: Verified, failure: CommandVerdict) -> str:
        """A name alone will not do, since private ones and `example` occur in many files."""
        file = Path(os.path.relpath(str(result.id), self.path.parent))
        return f"{failure.declaration} in {file.as_posix()}"
