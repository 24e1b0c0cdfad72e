"""Reads the folder that `tacwright extract` wrote."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from tacwright.core.errors import InputError
from tacwright.datasets.tables import read_rows
from tacwright.extraction.records import SPLITS, ExtractedTheorem, TacticStep

T = TypeVar("T")

FORMAT = 1
MANIFEST = "extraction.json"
"""Written last, and absent while the tables are being replaced."""
THEOREMS, STEPS = "theorems", "steps"


def table_path(folder: Path, table: str, split: str) -> Path:
    return folder / table / f"{split}.parquet"


@dataclass(frozen=True)
class Extraction:
    """Rows come split by split, and within a split in the order of their sources."""

    folder: Path
    manifest: dict[str, Any]

    def theorems(self, split: str | None = None) -> Iterator[ExtractedTheorem]:
        return self._rows(THEOREMS, ExtractedTheorem, split)

    def steps(self, split: str | None = None) -> Iterator[TacticStep]:
        return self._rows(STEPS, TacticStep, split)

    def _rows(self, table: str, kind: type[T], split: str | None) -> Iterator[T]:
        if split is not None and split not in SPLITS:
            raise InputError(f"no split {split!r}: choose from {', '.join(SPLITS)}")
        for name in SPLITS if split is None else (split,):
            path = table_path(self.folder, table, name)
            try:
                yield from read_rows(path, kind)
            except (OSError, pa.ArrowException) as error:
                raise InputError(
                    f"{path}: cannot be read ({error}); run `tacwright extract` again"
                ) from None


def is_extraction(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def open_extraction(folder: Path) -> Extraction:
    path = folder / MANIFEST
    if not is_extraction(folder):
        raise InputError(f"{folder}: not a finished extraction; make one with `tacwright extract`")
    try:
        manifest = json.loads(path.read_bytes())
        is_newer = manifest["format"] > FORMAT
    except (OSError, ValueError, LookupError, TypeError):
        raise InputError(f"{path}: damaged; delete it and run `tacwright extract` again") from None
    if is_newer:
        raise InputError(f"{folder}: written by a newer Tacwright (format {manifest['format']})")
    return Extraction(folder, manifest)
