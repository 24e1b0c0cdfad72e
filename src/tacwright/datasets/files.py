"""Opening users' files, with errors that name the place and the cause."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

from tacwright.core.errors import InputError
from tacwright.core.limits import FILE_BYTES


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    with file:
        yield file


def _read_bytes(path: Path) -> bytes:
    with opened(path) as file:
        try:
            data = file.read(FILE_BYTES + 1)
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if len(data) > FILE_BYTES:
        raise InputError(f"{path}: it is larger than {FILE_BYTES:,} bytes, the limit; split it")
    return data


def read_text(path: Path) -> str:
    """The whole file, with its byte order mark and line ends as they are."""
    return _decoded(_read_bytes(path), path)


def _decoded(data: bytes, path: object) -> str:
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: {_not_utf8(error)}") from None


def read_lean(path: Path) -> str:
    """For a file that goes to Lean as it is."""
    return lean_text(_read_bytes(path), path)


def lean_text(data: bytes, path: object) -> str:
    text = _decoded(data, path)
    if "\0" in text:
        raise InputError(f"{path}: it has NUL bytes, as UTF-16 does; save the file as UTF-8")
    if "\r" in text and "\n" not in text:
        # To Lean it is all one line, which a `--` would turn into a comment.
        raise InputError(f"{path}: its lines end in CR alone; save it with LF or CRLF")
    return text


def file_in(checkout: Path, written: str, field: str) -> Path:
    """The file that a record's `field` names."""
    relative = PurePosixPath(written.replace("\\", "/"))
    if relative.is_absolute() or ".." in relative.parts or not relative.parts:
        raise InputError(f"`{field}` must lie inside the checkout, which `{relative}` does not")
    if not os.path.isfile(checkout / relative):  # noqa: PTH113 (Path's can raise)
        raise InputError(f"`{field}`: {checkout / relative} is not there")
    return checkout / relative


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path).removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not TOML: {error}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}: it is nested too deeply, or has too long a number") from None


def lean_files_in(
    folder: Path, *, skip_unreadable: bool = False, suffix: str = ".lean", follow_links: bool = True
) -> Iterator[Path]:
    """In a fixed order, leaving out hidden folders such as `.lake`.

    As for Lake, a link to a folder is a folder. Each link is followed once, unless it leads back to
    a folder that it was reached through.
    """
    followed: set[Path] = set()

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}")

    def is_entered(path: Path) -> bool:
        if not os.path.islink(path):  # noqa: PTH114 (Path's can raise)
            return True
        link, target = _real(path.parent) / path.name, _real(path)
        way = (_real(folder / above) for above in path.relative_to(folder).parents)
        if link in followed or any(place.is_relative_to(target) for place in way):
            return False
        followed.add(link)
        return True

    onerror = None if skip_unreadable else refuse
    for parent, folders, names in os.walk(folder, onerror=onerror, followlinks=follow_links):
        shown = sorted(name for name in folders if not name.startswith("."))
        folders[:] = [name for name in shown if is_entered(Path(parent, name))]
        for name in sorted(names):
            if is_lean_file(Path(name), suffix):
                yield Path(parent, name)


def _real(path: Path) -> Path:
    """Before Python 3.13, `Path.resolve` raises on a loop of links."""
    return Path(os.path.realpath(path))


def is_lean_file(relative: Path, suffix: str = ".lean") -> bool:
    """Whether a folder stands for the file that lies at this path in it."""
    is_hidden = any(part.startswith(".") for part in relative.parts)
    return (
        relative.name.lower().endswith(suffix)
        and relative.name != "lakefile.lean"
        and not is_hidden
    )


def _not_utf8(error: UnicodeDecodeError) -> str:
    is_utf16 = error.object.startswith((b"\xff\xfe", b"\xfe\xff"))
    found = "it is UTF-16" if is_utf16 else f"byte 0x{error.object[error.start]:02x}"
    return f"not UTF-8 ({found}); save the file as UTF-8"
