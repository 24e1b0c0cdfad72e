"""Remembers what a stream has held, on disk, so that memory does not grow with the stream."""

import sqlite3
from typing import Self

from tacwright.core.errors import SetupError


class Seen:
    def __init__(self) -> None:
        # With no name, SQLite keeps a small cache and spills into a file that it deletes itself.
        self._table = sqlite3.connect("", check_same_thread=False)
        self._table.execute("PRAGMA journal_mode = OFF")
        self._table.execute("CREATE TABLE seen (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._table.close()

    def earlier(self, key: str, value: str = "") -> str | None:
        """The value with which `key` first came, or None if this is the first time."""
        if self._run("INSERT OR IGNORE INTO seen VALUES (?, ?)", key, value).rowcount:
            return None
        return str(self._run("SELECT value FROM seen WHERE key = ?", key).fetchone()[0])

    def distinct(self, name: str) -> str:
        """`name` the first time, then `name#2`, `name#3` and so on."""
        latest = self.earlier(name, "1")
        if latest is None:
            return name
        count = int(latest) + 1
        while self.earlier(f"{name}#{count}", "1") is not None:
            count += 1
        self._run("UPDATE seen SET value = ? WHERE key = ?", str(count), name)
        return f"{name}#{count}"

    def _run(self, query: str, *values: str) -> sqlite3.Cursor:
        try:
            return self._table.execute(query, values)
        except sqlite3.OperationalError as error:
            raise SetupError(f"a temporary file cannot be written: {error}; set TMPDIR") from None
