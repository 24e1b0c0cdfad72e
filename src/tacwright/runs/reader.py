"""Reads a run, also while it is being written, or from a folder that cannot be written to."""

import itertools
import json
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from tacwright.core.errors import InputError
from tacwright.core.outcomes import Outcome
from tacwright.core.problem import InPlace, Problem
from tacwright.runs.headers import HeaderReader
from tacwright.runs.records import Entry, Figures, Invocation, Result, RunDefinition, Standing
from tacwright.runs.schema import DATABASE, is_blank
from tacwright.runs.trace import Trace, unpack

RESULT_COLUMNS = tuple(field.name for field in fields(Result))
_DEFINITION = TypeAdapter(RunDefinition)


class Run:
    """Nothing here holds more than one problem's attempts in memory."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder = folder
        self.database = database
        self._headers = HeaderReader(database)

    @property
    def begun(self) -> bool:
        """Whether it has its definition and its problems, which are committed together."""
        return self._fact("definition") is not None

    @property
    def definition(self) -> RunDefinition:
        return _DEFINITION.validate_python(self._fact("definition"))

    @property
    def size(self) -> int:
        return int(self.database.execute("SELECT count(*) FROM problems").fetchone()[0])

    @property
    def has_attempts(self) -> bool:
        return self.database.execute("SELECT 1 FROM attempts").fetchone() is not None

    @property
    def recipe(self) -> dict[str, Any] | None:
        """Set if it is a run of `iterate` or `selfplay`. Its problems are then the pool."""
        recipe: dict[str, Any] | None = self._fact("recipe")
        return recipe

    @property
    def imports(self) -> dict[str, str]:
        """A digest of each module of the project that the problems import. Older runs have none."""
        return dict(self._fact("imports") or {})

    def openings(self) -> Iterator[Problem]:
        """Problems that between them have the imports of all: one for each file or other header."""
        rows = self.database.execute(
            "SELECT min(number) AS first FROM problems WHERE fault IS NULL "
            "GROUP BY coalesce(source, header) ORDER BY first"
        )
        return (self.entry(number).problem for (number,) in rows.fetchall())

    def stages(self) -> dict[int, dict[str, Figures]]:
        """The figures of each stage that has ended, by round and name, in the order of events."""
        stages: dict[int, dict[str, Figures]] = {}
        if self.recipe:
            rows = self.database.execute("SELECT round, name, figures FROM stages ORDER BY rowid")
            for number, name, figures in rows:
                stages.setdefault(number, {})[name] = json.loads(figures)
        return stages

    def invocations(self) -> list[Invocation]:
        rows = self.database.execute(
            "SELECT started, seconds, lean_cpu_seconds, details FROM sittings ORDER BY number"
        )
        return [Invocation(row[0], row[1], row[2], json.loads(row[3])) for row in rows]

    def rule_totals(self) -> list[tuple[str, int, float, int]]:
        """Each rule's name, tries and seconds, and the number of proofs that have a step of its."""
        # A run that is older than this table gets it only when it is written to.
        if not self.database.execute("SELECT 1 FROM sqlite_master WHERE name = 'rules'").fetchone():
            return []
        query = "SELECT name, tries, seconds, proofs FROM rules ORDER BY proofs DESC, seconds DESC"
        return self.database.execute(query).fetchall()

    def sources(self) -> dict[int, Path | None]:
        """The file of each problem, by its number."""
        rows = self.database.execute("SELECT number, source FROM problems")
        return {number: Path(source) if source else None for number, source in rows}

    def entry(self, number: int) -> Entry:
        identifier, header, statement, name, split, informal, source, fault = self.database.execute(
            "SELECT id, header, statement, name, split, informal, source, fault "
            "FROM problems WHERE number = ?",
            (number,),
        ).fetchone()
        text, path = self._headers.text(header), Path(source) if source else None
        problem = Problem(
            identifier, text, statement, name, split, informal, path, self._hole(number)
        )
        return Entry(number, problem, fault)

    def _hole(self, number: int) -> InPlace | None:
        # An older run has no such table until it is next written to.
        if not self.database.execute("SELECT 1 FROM sqlite_master WHERE name = 'holes'").fetchone():
            return None
        row = self.database.execute(
            "SELECT place FROM holes WHERE problem = ?", (number,)
        ).fetchone()
        return InPlace(**json.loads(row[0])) if row else None

    def faults(self) -> Iterator[str]:
        """What is wrong with each malformed record."""
        rows = self.database.execute("SELECT fault FROM problems WHERE fault IS NOT NULL")
        return (fault for (fault,) in rows)

    def standings(self) -> Iterator[Standing]:
        rows = self.database.execute(
            f"SELECT number, id, statement, {', '.join(RESULT_COLUMNS)} FROM problems "
            "LEFT JOIN attempts ON problem = number ORDER BY number, pass_number"
        )
        for (number, identifier, statement), group in itertools.groupby(rows, lambda r: r[:3]):
            results = tuple(_result(row[3:]) for row in group if row[3] is not None)
            yield Standing(number, identifier, statement, results)

    def packed_trace(self, number: int, pass_number: int) -> bytes | None:
        row = self.database.execute(
            "SELECT packed FROM traces WHERE problem = ? AND pass_number = ?", (number, pass_number)
        ).fetchone()
        return row[0] if row else None

    def trace(self, number: int, pass_number: int) -> Trace:
        packed = self.packed_trace(number, pass_number)
        return unpack(packed) if packed else Trace()

    def _fact(self, name: str) -> Any:
        row = self.database.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else None


def _result(row: Sequence[Any]) -> Result:
    values = dict(zip(RESULT_COLUMNS, row, strict=True))
    values.update(outcome=Outcome(values["outcome"]), axioms=tuple(json.loads(values["axioms"])))
    return Result(**values)


@contextmanager
def read_run(folder: Path) -> Iterator[Run]:
    """The run as it is now. What a writer commits later is not seen."""
    try:
        if not (folder / DATABASE).is_file():
            cause = f"it has no {DATABASE}" if folder.is_dir() else "there is no such folder"
            raise InputError(f"{folder}: not a run: {cause}")
    except OSError as error:
        raise InputError(f"{folder}: the run cannot be read: {error.strerror}") from None
    with ExitStack() as stack:
        try:
            run = Run(folder, _connect(folder / DATABASE, stack))
            if is_blank(run.database, folder) or not run.begun:
                raise InputError(f"{folder}: the run has not listed its problems yet")
            yield run
        except sqlite3.DatabaseError as error:
            raise InputError(f"{folder}: the run cannot be read: {error}") from None


def _connect(path: Path, stack: ExitStack) -> sqlite3.Connection:
    def snapshot(file: Path, mode: str) -> sqlite3.Connection:
        uri = f"{file.absolute().as_uri()}?{mode}"
        database = stack.enter_context(
            closing(sqlite3.connect(uri, uri=True, isolation_level=None, timeout=30))
        )
        database.execute("PRAGMA query_only = ON")
        database.execute("BEGIN")
        database.execute("SELECT 1 FROM sqlite_master").fetchall()
        return database

    try:
        # Under `mode=ro`, SQLite would leave its two side files behind.
        return snapshot(path, "mode=rw")
    except sqlite3.OperationalError:
        # It cannot make its index of the log here. A live writer would have made one.
        log = path.with_name(f"{path.name}-wal")
        if not log.exists():
            return snapshot(path, "immutable=1")
    try:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for file in (path, log):
            shutil.copyfile(file, scratch / file.name)
    except OSError as error:
        raise InputError(f"{path.parent}: the run cannot be read: {error.strerror}") from None
    return snapshot(scratch / path.name, "mode=rw")
