"""Stores each header as the start of an earlier one and a tail.

A library theorem's header is all of its file before it, so whole copies would take space quadratic
in the file's length.
"""

import hashlib
import sqlite3
from bisect import bisect_left

_WORTH_SHARING = 256


class HeaderWriter:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._last = ""
        self._chain: list[tuple[int, int]] = []
        """The number and `kept` of the last new header and of its bases, itself last."""

    def add(self, text: str) -> int:
        digest = hashlib.sha256(text.encode()).hexdigest()[:32]
        known = self._database.execute("SELECT number FROM headers WHERE digest = ?", (digest,))
        if row := known.fetchone():
            return int(row[0])
        last = self._last
        kept = bisect_left(range(len(last)), True, key=lambda n: not text.startswith(last[: n + 1]))
        if kept < _WORTH_SHARING:
            kept = 0
        # A base whose tail would go unused is passed over, which keeps chains short.
        while self._chain and self._chain[-1][1] >= kept:
            self._chain.pop()
        number = self._database.execute(
            "INSERT INTO headers (digest, base, kept, tail) VALUES (?, ?, ?, ?)",
            (digest, self._chain[-1][0] if kept else None, kept, text[kept:]),
        ).lastrowid
        assert number is not None
        self._last = text
        self._chain.append((number, kept))
        return number


class HeaderReader:
    """Remembers the last header, on which the next is usually based."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._last: tuple[int | None, str] = None, ""

    def text(self, number: int) -> str:
        steps = []
        base: int | None = number
        while base is not None and base != self._last[0]:
            base, kept, tail = self._database.execute(
                "SELECT base, kept, tail FROM headers WHERE number = ?", (base,)
            ).fetchone()
            steps.append((kept, tail))
        text = self._last[1]
        for kept, tail in reversed(steps):
            text = text[:kept] + tail
        self._last = number, text
        return text
