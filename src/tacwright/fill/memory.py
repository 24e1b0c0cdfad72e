"""What earlier runs found for a hole: a proof, to be audited again, or that the search failed."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from pydantic import TypeAdapter, ValidationError

from tacwright.builtin.weights import weights_hash
from tacwright.core.errors import Notify
from tacwright.core.holes import Hole
from tacwright.core.outcomes import Outcome
from tacwright.core.plugin import PLUGGABLE, Plugin
from tacwright.core.settings import ProverSettings, ProveSettings
from tacwright.core.text import without_comments
from tacwright.fill.job import FileJob
from tacwright.fill.results import Leads
from tacwright.lean.cache import subgoal_folder
from tacwright.planning.cache_file import CacheFile

FILE = "holes-1.sqlite"
ENTRIES = 20_000
_LONGEST_ENTRY = 20_000
_SCHEMA = "CREATE TABLE IF NOT EXISTS holes (key TEXT PRIMARY KEY, entry TEXT NOT NULL);"


@dataclass(frozen=True, slots=True)
class FailedSearch:
    seconds: float
    """The time that it was allowed."""
    outcome: Outcome
    detail: str
    leads: Leads


_FAILED = TypeAdapter(FailedSearch)


class Memory:
    """It serves searches with the same settings, whatever their time."""

    def __init__(self, file: CacheFile, settings: ProveSettings) -> None:
        self._file, self._retry = file, settings.retry
        chosen = set(ProverSettings.model_fields) - ProverSettings.free() - {"timeout", "weights"}
        values = settings.model_dump_json(include={*chosen, "assume_sorried"})
        learnt = settings.learnt_weights and weights_hash(settings.learnt_weights)
        self._prover, self._passes = f"{values} {learnt}", settings.passes

    def proof_key(self, hole: Hole, hints: Sequence[str]) -> str:
        """It outlasts any edit that leaves the goal as it was."""
        return _digest("proof", self._prover, hints, hole.declaration, hole.goals)

    def failure_key(self, job: FileJob, hole: Hole, hints: Sequence[str]) -> str:
        """It changes with all that the search could draw on, earlier proofs' own steps apart."""
        context = job.document.context
        imports = context.build, [module.digest for module in context.rebuilt]
        lean = context.program.toolchain.build, context.setup.options, _release()
        prover = self._prover, self._passes, hints
        return _digest("failure", prover, lean, imports, _facts_before(job, hole), hole.goals)

    def proof(self, key: str) -> list[str] | None:
        entry = self._read(key)
        return entry.split("\n") if entry else None

    def keep_proof(self, key: str, script: str) -> None:
        self._write(key, script)

    def failure(self, key: str, seconds: float) -> FailedSearch | None:
        """That of a search which had at least so much time."""
        with suppress(ValidationError):
            if not self._retry and (entry := self._read(key)):
                failed = _FAILED.validate_json(entry)
                return failed if failed.seconds >= seconds else None
        return None

    def keep_failure(self, key: str, failed: FailedSearch) -> None:
        self._write(key, _FAILED.dump_json(failed).decode())

    def _read(self, key: str) -> str | None:
        for (entry,) in self._file.execute("SELECT entry FROM holes WHERE key = ?", key):
            self._write(key, str(entry))  # What is in use stays longest.
            return str(entry)
        return None

    def _write(self, key: str, entry: str) -> None:
        if len(entry) <= _LONGEST_ENTRY:
            self._file.execute("INSERT OR REPLACE INTO holes VALUES (?, ?)", key, entry)


@contextmanager
def open_memory(settings: ProveSettings, notify: Notify) -> Iterator[Memory | None]:
    """None if the settings do not say what a search would do: with the user's own code, which may
    have changed, or with a planner, which goes on from the subgoals that it has proven."""
    named = (getattr(settings, role) for role in PLUGGABLE)
    roles = [one for name in named for one in (name if isinstance(name, tuple) else [name])]
    is_own = any(isinstance(role, Plugin) for role in roles)
    if (
        settings.starts_afresh
        or not settings.remember
        or settings.planner
        or settings.plan
        or is_own
    ):
        yield None
        return
    with closing(CacheFile(subgoal_folder() / FILE, _SCHEMA, "proofs", notify)) as file:
        file.trim(["holes"], ENTRIES)
        yield Memory(file, settings)


def _facts_before(job: FileJob, hole: Hole) -> list[str]:
    """The words of the text before a hole. Of a theorem, only whether it has a proof counts."""
    text, document = job.source.text.encode(), job.document
    proved = job.proved_before(hole.start)
    unproved = {h.command for h in document.holes if (h.line, h.column) not in proved}
    unproved |= {s.command for s in document.sorried} - {h.command for h in document.holes}
    start, pieces = 0, list[bytes]()
    for command in (one for one in document.commands if one.number < hole.command):
        pieces.append(text[start : command.theorem.value if command.theorem else command.stop])
        pieces.append(b" unproved " * (command.number in unproved))
        start = command.stop
    return without_comments(b"".join([*pieces, text[start : hole.start]]).decode()).split()


@cache
def _release() -> str:
    return version("tacwright")


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
