"""A library's theorems as problems, each in the environment before its own declaration."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from pathlib import Path

from tacwright.core.errors import InputError, LeanFailure, SetupError
from tacwright.core.problem import Problem
from tacwright.core.text import Scopes, mask
from tacwright.datasets.declarations import (
    as_header,
    declarations,
    may_state_theorems,
    statement_from,
)
from tacwright.datasets.files import lean_files_in, read_text
from tacwright.datasets.seen import Seen
from tacwright.lean.document import Document
from tacwright.lean.header import normalize
from tacwright.lean.lakefile import name_parts
from tacwright.lean.locate import Context, Locator
from tacwright.lean.pool import ImportFailure, Pool
from tacwright.lean.project import project_path


async def library_problems(
    modules: Sequence[str], pool: Pool, locator: Locator
) -> AsyncIterator[Problem]:
    """The theorems of `modules` that elaborate, in source order.

    Every name is looked up before the first problem is given. No worker is held between problems.
    """
    files = await asyncio.to_thread(library_files, modules, locator)
    with Seen() as seen:
        for file in files:
            text = normalize(read_text(file))
            if not may_state_theorems(text):
                continue
            document = Document(pool, await asyncio.to_thread(locator.context, file), text)
            await scan(document, file)
            for problem in problems_in(document, file, seen, mutual=True):
                yield problem


def library_files(modules: Sequence[str], locator: Locator) -> list[Path]:
    """The sources of `modules` and of all modules below them, each once.

    They are looked for in the project, then in its dependencies, then in the toolchain.
    """
    project = locator.context(Path.cwd())
    found = (file for module in modules for file in _files(module, project, locator))
    return list(dict.fromkeys(found))


def _files(module: str, project: Context, locator: Locator) -> list[Path]:
    parts = name_parts(module)
    if not parts or "/" in module or module.endswith(".lean") or {"", ".."} & set(parts):
        raise InputError(
            f"--library {module}: give a module's name, such as Init.Data.List.Lemmas, not a path"
        )
    for root in _source_roots(locator):
        folder = root.joinpath(*parts)
        own = folder.with_name(f"{folder.name}.lean")
        found = [own] if own.is_file() else []
        if found := found + (list(lean_files_in(folder)) if folder.is_dir() else []):
            return list(map(project_path, found))
    where = "Lean's own sources; name its Lake project with --project"
    if project.folder:
        where = f"{project.folder}, its dependencies or Lean's own sources"
    raise InputError(f"--library {module}: no such module in {where}")


def _source_roots(locator: Locator) -> Iterator[Path]:
    yield from locator.source_folders(Path.cwd())
    # They lie in no project, so they must be those of the Lean that checks such files.
    sources = locator.context().program.toolchain.prefix / "src" / "lean"
    yield from (sources, sources / "lake")


async def scan(document: Document, file: Path) -> None:
    try:
        await document.scan_all()
    except ImportFailure as error:
        raise ImportFailure(f"{file}: {error}") from None
    except InputError as error:
        raise InputError(f"{file}:{error}") from None
    except LeanFailure as error:
        raise SetupError(f"{file}: Lean could not read it: {error}") from None
    finally:
        document.close()


def problems_in(
    document: Document, file: Path, seen: Seen, *, mutual: bool = False
) -> Iterator[Problem]:
    data = document.text.encode()
    for command in document.commands:
        if theorem := command.theorem:
            before = data[: command.start].decode()
            column = len(before) - before.rfind("\n") - 1
            statement = statement_from(data[command.start : theorem.value].decode(), column)
            # Private theorems of different modules can share a name.
            identifier = seen.distinct(theorem.name)
            yield Problem(identifier, as_header(before), statement, theorem.written, source=file)
        elif mutual and data.startswith(b"mutual", command.start):
            before, block = data[: command.start].decode(), data[command.start : command.stop]
            lines = range(command.line, command.line + block.rstrip().count(b"\n") + 1)
            if not any(error.line in lines for error in document.errors):
                yield from _mutual_problems(before, block.decode(), file, seen)


def _mutual_problems(before: str, block: str, file: Path, seen: Seen) -> Iterator[Problem]:
    """None if the block also defines something, which their statements could mention."""
    found = list(declarations(block))
    if all(one.keyword in ("theorem", "lemma") for one in found):
        scopes = Scopes(mask(before).code)
        scopes.advance(len(before))
        for one in found:
            identifier = seen.distinct(scopes.full_name(one.name))
            yield Problem(identifier, as_header(before), one.statement, one.name, source=file)
