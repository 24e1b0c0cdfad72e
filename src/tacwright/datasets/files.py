"""Opening users' files, with errors that name the place and the cause."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tacwright.core.errors import InputError


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    with file:
        yield file


def read_text(path: Path) -> str:
    """The whole file, with its byte order mark and line ends as they are."""
    with opened(path) as file:
        data = file.read()
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: {not_utf8(error)}") from None


def lean_files_in(
    folder: Path, *, skip_unreadable: bool = False, suffix: str = ".lean"
) -> Iterator[Path]:
    """In a fixed order, leaving out hidden folders such as `.lake`."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=None if skip_unreadable else refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(suffix) and name != "lakefile.lean" and name[0] != ".":
                yield Path(parent, name)


def not_utf8(error: UnicodeDecodeError) -> str:
    is_utf16 = error.object.startswith((b"\xff\xfe", b"\xfe\xff"))
    found = "it is UTF-16" if is_utf16 else f"byte 0x{error.object[error.start]:02x}"
    return f"not UTF-8 ({found}); save the file as UTF-8"
