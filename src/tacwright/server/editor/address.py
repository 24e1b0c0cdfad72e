"""Where a project's background process listens. Importing this must stay quick."""

import hashlib
import json
import os
import socket
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tacwright.core.errors import SetupError
from tacwright.lean.cache import cache_folder

Wire = dict[str, Any]
"""A request or a reply, which travels as one line of JSON."""


@dataclass(frozen=True, slots=True)
class ProcessAddress:
    name: str

    @classmethod
    def of(cls, root: Path) -> "ProcessAddress":
        return cls(f"{_host()}-{_digest(os.path.realpath(root))}")

    @classmethod
    def all(cls) -> list["ProcessAddress"]:
        return [cls(path.stem) for path in sorted(_folder().glob(f"{_host()}-*.sock"))]

    def file(self, suffix: str) -> Path:
        return _folder() / f"{self.name}{suffix}"

    def prepare(self) -> None:
        """Makes the folder, which only its owner can enter."""
        folder = _folder()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if folder.stat().st_uid != os.getuid():
                raise SetupError(f"{folder}: it is another user's; set TACWRIGHT_CACHE to your own")
            folder.chmod(0o700)
        except OSError as error:
            raise SetupError(f"{folder}: {error.strerror}; set TACWRIGHT_CACHE") from None

    @contextmanager
    def short(self) -> Iterator[str]:
        """A socket's path may have only about 100 bytes, so it is named from its own folder."""
        with chdir(_folder()):
            yield self.file(".sock").name

    def connect(self) -> socket.socket | None:
        """None if nothing listens there."""
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.settimeout(5)
            with self.short() as name:
                connection.connect(name)
        except OSError:
            connection.close()
            return None
        return connection


def packed(fields: Wire) -> bytes:
    return json.dumps(fields).encode() + b"\n"


def _host() -> str:
    """Machines can share a home folder, but not a process."""
    return _digest(socket.gethostname())[:6]


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def _folder() -> Path:
    return cache_folder() / "editor"
