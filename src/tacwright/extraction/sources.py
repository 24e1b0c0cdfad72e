"""Finds the files that modules' names and paths stand for."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tacwright.core.errors import InputError
from tacwright.datasets.files import lean_files_in
from tacwright.evaluation.library import library_files
from tacwright.lean.locate import Context, Locator
from tacwright.lean.project import FileSetup, project_path


def source_files(names: Sequence[str], locator: Locator) -> list[Path]:
    """Each once, in the order named. A name is a path if there is such a path."""
    if not names:
        raise InputError("name a module, a Lean file or a folder to extract from")
    return list(dict.fromkeys(project_path(f) for name in names for f in _files(name, locator)))


def module_of(file: Path, context: Context) -> str:
    return file.stem if context.setup.module == FileSetup().module else context.setup.module


def _files(name: str, locator: Locator) -> Iterator[Path]:
    path = Path(name)
    if not name:
        raise InputError("an empty name stands for no module and no path")
    if path.is_dir():
        # Without a slash, it is also the name of the module beside the folder.
        beside = Path(f"{name}.lean")
        own = [beside] if "/" not in name and beside.is_file() else []
        if not (found := [*own, *lean_files_in(path)]):
            raise InputError(f"{name}: the folder has no .lean file")
        yield from found
    elif path.is_file():
        if path.suffix.lower() != ".lean":
            raise InputError(f"{name}: not a .lean file")
        yield path
    elif "/" in name or name.endswith(".lean"):
        raise InputError(f"{name}: no such file or folder")
    else:
        try:
            yield from library_files([name], locator)
        except InputError as error:
            raise InputError(str(error).removeprefix("--library ")) from None
