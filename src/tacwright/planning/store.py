"""Subgoals and unfinished plans in SQLite: a run's own file, or for `prove` the user's cache."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tacwright.core.errors import Notify
from tacwright.core.plans import Status, SubgoalKey
from tacwright.planning.cache_file import CacheFile

_TABLES = """
CREATE TABLE IF NOT EXISTS subgoals (
  key TEXT PRIMARY KEY,
  likeness TEXT NOT NULL,
  statement TEXT NOT NULL,
  status TEXT NOT NULL,
  proof TEXT
);
CREATE INDEX IF NOT EXISTS subgoals_alike ON subgoals (likeness);
CREATE TABLE IF NOT EXISTS plans (
  key TEXT PRIMARY KEY,
  steps TEXT NOT NULL
);
"""
CACHE_FILE = "subgoals-1.sqlite"
_CACHED_ROWS = 100_000


class SubgoalTables:
    """Implements `SubgoalStore`. Each change is committed by itself."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.executescript(_TABLES)
        # Left by a process that was killed.
        self._execute("UPDATE subgoals SET status = 'pending' WHERE status = 'proving'")

    def _execute(self, query: str, *values: object) -> list[tuple[object, ...]]:
        return self._database.execute(query, values).fetchall()

    def _texts(self, query: str, *values: object) -> list[str]:
        return [text for (text,) in self._execute(query, *values) if text and isinstance(text, str)]

    def note(self, key: SubgoalKey, statement: str, status: Status, proof: str | None) -> None:
        self._execute(
            "INSERT INTO subgoals VALUES (?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE "
            "SET status = excluded.status, proof = excluded.proof "
            "WHERE excluded.proof IS NOT NULL OR proof IS NULL",
            *(key.exact, key.likeness, statement, status.value, proof),
        )

    def proofs(self, key: SubgoalKey, limit: int) -> list[str]:
        return self._texts(
            "SELECT proof FROM subgoals WHERE (key = ? OR likeness = ?) AND proof IS NOT NULL "
            "GROUP BY proof ORDER BY max(key = ?) DESC, max(rowid) DESC LIMIT ?",
            *(key.exact, key.likeness, key.exact, limit),
        )

    def forget(self, key: SubgoalKey, proof: str) -> None:
        self._execute(
            "DELETE FROM subgoals WHERE (key = ? OR likeness = ?) AND proof = ?",
            *(key.exact, key.likeness, proof),
        )

    def plan(self, key: str) -> str | None:
        return next(iter(self._texts("SELECT steps FROM plans WHERE key = ?", key)), None)

    def proven(self) -> list[tuple[SubgoalKey, str, str]]:
        query = "SELECT key, likeness, statement, proof FROM subgoals WHERE proof IS NOT NULL"
        rows = (map(str, row) for row in self._execute(f"{query} ORDER BY rowid"))
        return [(SubgoalKey(key, like), statement, proof) for key, like, statement, proof in rows]

    def plans(self) -> list[tuple[str, str]]:
        return [(str(key), str(text)) for key, text in self._execute("SELECT * FROM plans")]

    def keep_plan(self, key: str, text: str) -> None:
        if text:
            self._execute("INSERT OR REPLACE INTO plans VALUES (?, ?)", key, text)
        else:
            self._execute("DELETE FROM plans WHERE key = ?", key)


class _CachedTables(SubgoalTables):
    def __init__(self, file: CacheFile) -> None:
        self._file = file
        file.trim(("subgoals", "plans"), _CACHED_ROWS)

    def _execute(self, query: str, *values: object) -> list[tuple[object, ...]]:
        return self._file.execute(query, *values)


@contextmanager
def cached_subgoals(folder: Path, notify: Notify) -> Iterator[SubgoalTables]:
    """The store in the user's cache."""
    with closing(CacheFile(folder / CACHE_FILE, _TABLES, "subgoals", notify)) as file:
        yield _CachedTables(file)


@contextmanager
def passing_subgoals() -> Iterator[SubgoalTables]:
    """A store that starts empty, and is not kept."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        yield SubgoalTables(database)
