"""Tells whether files have changed on disk, cheaply enough to ask before every answer."""

import os
import threading
import time
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from stat import S_ISDIR

Signature = tuple[int, int, int] | None
"""A file's inode, size and time of change in nanoseconds. None if it is not there."""

_FULL_LOOK_SECONDS = 10.0
"""A file of a large tree that is overwritten in place is found within this time."""
_TICK_NANOSECONDS = 2 * 10**9
"""The coarsest clock of a file system. A folder that changed within it may do so again unseen."""


def signature(path: str | Path) -> Signature:
    try:
        status = os.stat(path)  # noqa: PTH116 (a `Path` for each of Mathlib's files is slow)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def stamp(paths: Iterable[str | Path]) -> int:
    """Changes when one of the files is written, replaced or removed. Good only in this process."""
    return hash(tuple(map(signature, paths)))


def _file_stamp(path: str, seen: Signature) -> int:
    """The hash of a string would differ from one process to the next."""
    return hash((zlib.crc32(os.fsencode(path)), seen))


class Watch:
    """The files that have one of `endings`, in some folders. Threads may share it."""

    def __init__(self, endings: tuple[str, ...], *, many: int) -> None:
        """Of a tree with more than `many` files, only the folders are looked at each time.

        That finds all that Lake and Lean do, since they replace a file and never write over it.
        """
        self._endings, self._many = endings, many
        self._lock = threading.Lock()
        self._places: Sequence[str] = ()
        self._seen: tuple[int, dict[str, Signature]] = 0, {}
        self._sentinels: dict[str, Signature] = {}
        self._looked = self._good_until = 0.0

    def look(self, places: Sequence[str]) -> int:
        """A stamp of those files and folders as they are now, the same in any process."""
        asked = time.monotonic()
        with self._lock:
            # A look that began while this one waited is as good as its own.
            if places == self._places and self._looked > asked:
                return self.last()
            self._looked = time.monotonic()
            is_quiet = places == self._places and time.monotonic() < self._good_until
            if not (is_quiet and all(signature(p) == s for p, s in self._sentinels.items())):
                self._read(places)
            return self.last()

    def last(self, *, without: str = "") -> int:
        """The stamp at the last look, as if one file were not there."""
        total, files = self._seen
        return total - _file_stamp(without, files[without]) if without in files else total

    def _read(self, places: Sequence[str]) -> None:
        started, files = time.time_ns(), dict[str, Signature]()
        self._sentinels, is_settled = {}, True
        for place in places:
            folders, found = self._walk(place)
            files |= found
            self._sentinels |= {
                place: None,
                **folders,
                **(found if len(found) <= self._many else {}),
            }
            if any(abs(started - seen[2]) < _TICK_NANOSECONDS for seen in folders.values() if seen):
                is_settled = False
        self._places, self._seen = places, (sum(map(_file_stamp, files, files.values())), files)
        self._good_until = time.monotonic() + _FULL_LOOK_SECONDS if is_settled else 0.0

    def _walk(self, place: str) -> tuple[dict[str, Signature], dict[str, Signature]]:
        """The folders, each as it was before it was listed, and the files. Links are followed."""
        folders: dict[str, Signature] = {}
        files: dict[str, Signature] = {}
        waiting, entered = [place], set()
        while waiting:
            path = waiting.pop()
            try:
                status = os.stat(path)  # noqa: PTH116
                seen = status.st_ino, status.st_size, status.st_mtime_ns
                if not S_ISDIR(status.st_mode):
                    files[path] = seen
                elif (status.st_dev, status.st_ino) not in entered:
                    entered.add((status.st_dev, status.st_ino))
                    folders[path] = seen
                    with os.scandir(path) as entries:
                        waiting += [entry.path for entry in entries if self._matters(entry)]
            except OSError:
                continue  # It is gone, or may not be read; Lean will find the same.
        return folders, files

    def _matters(self, entry: os.DirEntry[str]) -> bool:
        return entry.name[0] != "." and (entry.name.endswith(self._endings) or entry.is_dir())
