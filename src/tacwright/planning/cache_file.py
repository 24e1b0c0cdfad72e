"""A SQLite file in the user's cache, which any number of processes may have open."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tacwright.core.errors import Notify


class CacheFile:
    """A cache that fails is no reason to stop, so it goes on in memory."""

    def __init__(self, path: Path, schema: str, contents: str, notify: Notify) -> None:
        """`contents` names what it holds, for the note that it could not be kept."""
        self._path, self._schema, self._contents, self._notify = path, schema, contents, notify
        self._database = sqlite3.connect(":memory:", isolation_level=None)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database.close()
            self._database = sqlite3.connect(path, isolation_level=None, timeout=10)
            self._database.executescript(f"PRAGMA synchronous = OFF; {schema}")
        except (OSError, sqlite3.Error) as error:
            self._fall_back(error)

    def execute(self, query: str, *values: object) -> list[tuple[object, ...]]:
        try:
            return self._database.execute(query, values).fetchall()
        except sqlite3.Error as error:
            self._fall_back(error)
            return self._database.execute(query, values).fetchall()

    def trim(self, tables: Iterable[str], rows: int) -> None:
        """Keeps at most so many of the rows that were written last."""
        for table in tables:
            self.execute(
                f"DELETE FROM {table} WHERE rowid <= (SELECT max(rowid) FROM {table}) - ?", rows
            )

    def close(self) -> None:
        self._database.close()

    def _fall_back(self, error: Exception) -> None:
        self._notify(f"{self._path}: {error}; this run's {self._contents} will not be kept.")
        self._database.close()
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            with suppress(OSError):
                self._path.unlink()
        self._database = sqlite3.connect(":memory:", isolation_level=None)
        self._database.executescript(self._schema)
