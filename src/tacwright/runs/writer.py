"""The one writer of a run. Each change is a transaction, so a run is whole whenever it stops."""

import errno
import json
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import filelock

from tacwright.core.errors import InputError, SetupError
from tacwright.core.outcomes import FAILURES, Outcome
from tacwright.core.problem import Problem
from tacwright.runs.headers import HeaderWriter
from tacwright.runs.reader import RESULT_COLUMNS, Run
from tacwright.runs.records import SETTLING, Figures, Result, RunDefinition
from tacwright.runs.schema import APPLICATION_ID, DATABASE, FORMAT, LOCK, TABLES, is_blank, storable
from tacwright.runs.trace import Trace, pack, rules_of

AddProblem = Callable[[Problem, str | None], None]
"""Takes a problem, and its fault if it is a malformed record."""

_JUDGED = "outcome NOT IN ({})".format(", ".join(f"'{outcome}'" for outcome in FAILURES))
_SETTLING = "outcome IN ({})".format(", ".join(f"'{outcome}'" for outcome in SETTLING))
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_LOG_BYTES = 1 << 24
"""The log is cut back to this after a long listing, or a long reader, has made it grow."""


class Writer(Run):
    _invocation: int | None = None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Joins the one that is open, if any."""
        if self.database.in_transaction:
            yield self.database
            return
        self.database.execute("BEGIN IMMEDIATE")
        with self.database:
            yield self.database

    @contextmanager
    def listing(self) -> Iterator[AddProblem]:
        """Replaces the problems of a run that has no attempts. Call `define` before leaving."""
        assert not self.has_attempts
        headers = HeaderWriter(self.database)

        def add(problem: Problem, fault: str | None) -> None:
            added = self.database.execute(
                "INSERT INTO problems (id, header, statement, name, split, informal, source, fault)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    storable(problem.id),
                    headers.add(problem.header),
                    problem.statement,
                    problem.name,
                    problem.split and storable(problem.split),
                    storable(problem.informal),
                    problem.source and storable(str(problem.source.absolute())),
                    fault and storable(fault),
                ),
            )
            if problem.hole:
                place = json.dumps(asdict(problem.hole))
                self.database.execute("INSERT INTO holes VALUES (?, ?)", (added.lastrowid, place))

        with self.transaction() as database:
            for table in ("holes", "problems", "headers", "sittings"):
                database.execute(f"DELETE FROM {table}")
            database.execute("DELETE FROM facts WHERE name = 'imports'")
            yield add

    def define(self, definition: RunDefinition) -> None:
        self._set_fact("definition", asdict(definition))

    def note_imports(self, digests: dict[str, str]) -> None:
        self._set_fact("imports", digests)

    def follow(self, recipe: dict[str, Any]) -> None:
        self._set_fact("recipe", recipe)

    def end_stage(self, round: int, name: str, figures: Figures) -> None:
        with self.transaction() as database:
            text = json.dumps(figures, allow_nan=False)
            database.execute("INSERT INTO stages VALUES (?, ?, ?)", (round, name, text))

    def append(self, number: int, result: Result) -> None:
        """Records an attempt that another run made, as the problem's next pass."""
        query = "SELECT count(*) FROM attempts WHERE problem = ?"
        made = self.database.execute(query, (number,)).fetchone()[0]
        self.record(number, replace(result, pass_number=made), Trace())
        if made >= self.definition.passes:
            self.define(replace(self.definition, passes=made + 1))

    def _set_fact(self, name: str, value: object) -> None:
        with self.transaction() as database:
            text = json.dumps(value)
            database.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, text))

    def begin_invocation(self, details: dict[str, Any]) -> None:
        """Begins the invocation to which the attempts from now on belong."""
        started = datetime.now(UTC).isoformat(timespec="seconds")
        with self.transaction() as database:
            self._invocation = database.execute(
                "INSERT INTO sittings (started, seconds, lean_cpu_seconds, details) "
                "VALUES (?, 0, 0, ?)",
                (started, json.dumps(details, default=str)),
            ).lastrowid

    def clock(self, seconds: float, lean_cpu_seconds: float) -> None:
        """Notes what this invocation has taken so far."""
        with self.transaction() as database:
            database.execute(
                "UPDATE sittings SET seconds = ?, lean_cpu_seconds = ? WHERE number = ?",
                (seconds, lean_cpu_seconds, self._invocation),
            )

    def record(self, number: int, result: Result, trace: Trace | bytes) -> None:
        """Replaces an attempt that the machinery failed on. Any other is never overwritten."""
        values = {column: getattr(result, column) for column in RESULT_COLUMNS}
        values.update(detail=storable(result.detail), axioms=json.dumps(result.axioms))
        key, this = (number, result.pass_number), "problem = ? AND pass_number = ?"
        with self.transaction() as database:
            database.execute(f"DELETE FROM attempts WHERE {this} AND NOT {_JUDGED}", key)
            database.execute(f"DELETE FROM traces WHERE {this}", key)
            database.execute(
                f"INSERT INTO attempts (problem, sitting, {', '.join(values)}) "
                f"VALUES (?, ?{', ?' * len(values)})",
                (number, self._invocation, *values.values()),
            )
            if trace != Trace():
                packed = trace if isinstance(trace, bytes) else pack(trace)
                database.execute("INSERT INTO traces VALUES (?, ?, ?)", (*key, packed))
            proved = result.outcome is Outcome.PROVED
            database.executemany(
                "INSERT INTO rules VALUES (?, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET "
                "tries = tries + excluded.tries, seconds = seconds + excluded.seconds, "
                "proofs = proofs + excluded.proofs",
                [
                    (name, used.tries, used.seconds, proved and used.steps > 0)
                    for name, used in rules_of(trace).items()
                ],
            )

    def unfinished(self) -> Iterator[tuple[int, list[int]]]:
        """Problems in order, each with the passes that it still needs.

        No query stays open between items: that would keep the log from being reused.
        """
        definition, number = self.definition, 0
        query = (
            "SELECT number FROM problems WHERE number > ? "
            f"AND (SELECT count(*) FROM attempts WHERE problem = number AND {_JUDGED}) < ? "
            "AND NOT (? AND EXISTS "
            f"(SELECT 1 FROM attempts WHERE problem = number AND {_SETTLING})) "
            "ORDER BY number LIMIT 1"
        )
        while rows := self.database.execute(
            query, (number, definition.passes, definition.stop_early)
        ).fetchall():
            number = rows[0][0]
            done = self.database.execute(
                f"SELECT pass_number FROM attempts WHERE problem = ? AND {_JUDGED}", (number,)
            )
            yield number, sorted(set(range(definition.passes)) - {row[0] for row in done})


@contextmanager
def write_run(folder: Path) -> Iterator[Writer]:
    """Makes the run if need be. The lock is the kernel's, so it ends with its process."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(filelock.FileLock(folder / LOCK, timeout=0))
        except filelock.Timeout:
            raise InputError(f"{folder}: another process is writing this run") from None
        except FileExistsError:
            raise InputError(f"--run {folder}: it is a file, not a folder") from None
        except OSError as error:
            raise SetupError(f"--run {folder}: cannot be written: {error.strerror}") from None
        try:
            database = sqlite3.connect(folder / DATABASE, isolation_level=None, timeout=30)
            stack.enter_context(closing(database))
            _prepare(database, folder)
            yield Writer(folder, database)
        except (sqlite3.OperationalError, OSError) as error:
            # A learning run also keeps files of its own in the folder.
            if isinstance(error, OSError) and error.errno not in _NO_ROOM:
                raise
            cause = os.strerror(error.errno or 0) if isinstance(error, OSError) else error
            raise SetupError(
                f"{folder}: the run cannot be written: {cause}. If the disk is full, make room; "
                "the same command then resumes, with every attempt that was committed."
            ) from None
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:
                raise
            raise InputError(f"{folder / DATABASE}: it is damaged: {error}") from None


def _prepare(database: sqlite3.Connection, folder: Path) -> None:
    is_blank(database, folder)
    database.execute("PRAGMA journal_mode = WAL")
    # A power cut may then undo the last commits, which are made again, but breaks nothing.
    database.execute("PRAGMA synchronous = NORMAL")
    database.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")
    database.executescript(
        f"BEGIN IMMEDIATE; {TABLES} PRAGMA application_id = {APPLICATION_ID}; "
        f"PRAGMA user_version = {FORMAT}; COMMIT;"
    )
