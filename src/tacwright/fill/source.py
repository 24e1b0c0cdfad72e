"""Finding Lean files, and changing their holes while every other byte stays."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tacwright.core.errors import InputError
from tacwright.core.holes import Edit
from tacwright.core.text import mask
from tacwright.datasets.files import lean_files_in, read_lean
from tacwright.lean.header import import_header, normalize

_BOM = "\ufeff"


def lean_files(path: Path) -> list[Path]:
    """`path` itself, or the Lean files in that folder, leaving out hidden ones such as `.lake`."""
    if not path.is_dir():
        return [path]
    found = [file for file in lean_files_in(path, skip_unreadable=True) if file.suffix == ".lean"]
    if not found:
        raise InputError(f"{path}: the folder has no .lean files")
    return sorted(found)


@dataclass(frozen=True)
class Source:
    path: Path
    original: str
    """As on disk. Edits are in bytes of `text`, which is what Lean sees."""

    @cached_property
    def text(self) -> str:
        return normalize(self.original)

    @cached_property
    def has_commands(self) -> bool:
        """A file of imports alone, such as a library's root, has none."""
        return mask(self.text).code.split() != import_header(self.text).split()

    @property
    def mentions_sorry(self) -> bool:
        """If not, a declaration can still get one from a macro or a default value."""
        return "sorry" in self.original or "admit" in self.original

    def edited(self, edits: Sequence[Edit]) -> str:
        """The file with `edits` made. New lines end as the line of their hole does."""
        data = self.original.encode()
        pieces, done = [], 0
        places = self._on_disk(data, [end for edit in edits for end in (edit.start, edit.stop)])
        for edit in edits:
            start, stop = next(places), next(places)
            line_end = data.find(b"\n", start)
            line_end = line_end if line_end >= 0 else data.rfind(b"\n")
            newline = "\r\n" if line_end > 0 and data[line_end - 1] == ord("\r") else "\n"
            pieces += [data[done:start], edit.text.replace("\n", newline).encode()]
            done = stop
        return b"".join([*pieces, data[done:]]).decode()

    def write(self, edited: str) -> None:
        """Replaces the file in one step, unless it is no longer as it was read."""
        target = self.path.resolve()
        try:
            # Renaming needs no right to the file itself, and root has every right.
            if not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
                raise InputError(f"{self.path}: not written, since it is read-only")
            with tempfile.TemporaryDirectory(dir=target.parent, prefix=".tacwright-") as folder:
                staged = Path(folder, "edited")
                with staged.open("wb") as file:
                    file.write(edited.encode())
                    file.flush()
                    os.fsync(file.fileno())
                _copy_ownership(target, staged)
                if target.read_bytes() != self.original.encode():
                    raise InputError(f"{self.path}: not written, since it changed during the run")
                staged.replace(target)
        except OSError as error:
            raise InputError(f"{self.path}: not written: {error.strerror}") from None

    def _on_disk(self, data: bytes, offsets: Sequence[int]) -> Iterator[int]:
        """Where ascending bytes of `text` lie in `data`, which may have a mark and CRs besides."""
        shift = len(_BOM.encode()) if self.original.startswith(_BOM) else 0
        returns = (found.start() for found in re.finditer(b"\r\n", data))
        upcoming = next(returns, len(data))
        for offset in offsets:
            while upcoming < offset + shift:
                shift += 1
                upcoming = next(returns, len(data))
            yield offset + shift


def read_source(path: Path) -> Source:
    source = Source(path, read_lean(path))
    if path.suffix != ".lean":
        raise InputError(f"{path}: not a .lean file")
    return source


def _copy_ownership(source: Path, target: Path) -> None:
    shutil.copymode(source, target)
    if os.geteuid() == 0:
        os.chown(target, source.stat().st_uid, source.stat().st_gid)
