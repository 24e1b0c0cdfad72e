"""What was traced in one source, as it is kept for resuming and for splitting again."""

import gzip
import hashlib
import zlib
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from tacwright.extraction.records import ExtractedTheorem, TacticStep
from tacwright.lean.header import imported_modules
from tacwright.lean.locate import Context

PARTS = "parts"
_TRACER = 2
"""Raise it when a source would be traced differently, so that kept parts are made again."""


@dataclass(frozen=True)
class LibraryEntry:
    """A theorem that a library would pose as a problem. Its split is not yet chosen."""

    name: str
    theorem: ExtractedTheorem | None = None
    """None if it is left out."""
    steps: tuple[TacticStep, ...] = ()
    text_key: str = ""


@dataclass(frozen=True)
class Part:
    stamp: str
    entries: tuple[LibraryEntry, ...]
    left_out: dict[str, int]
    errors: int
    first_error: str
    seconds: float
    """Lean's CPU time."""


_PART = TypeAdapter(Part)


def part_path(out: Path, file: Path) -> Path:
    digest = hashlib.sha256(bytes(file)).hexdigest()[:24]
    return out / PARTS / f"{digest}.json.gz"


def stamp(text: str, context: Context, *, allow_native: bool) -> str:
    """Changes with anything that the tracing of `text` depends on."""
    toolchain, setup = context.program.toolchain, context.setup
    modules = imported_modules(text)
    # Lake builds an import again when something below it changes.
    built = (
        Path(folder, module.replace(".", "/") + ".olean")
        for module in modules
        for folder in context.search_path
        if folder != str(toolchain.library)
    )
    imports = [(file.stat().st_size, file.stat().st_mtime_ns) for file in built if file.is_file()]
    lake = setup.module, setup.options, setup.artifacts
    facts = (_TRACER, toolchain.build, lake, imports, allow_native, text)
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def write_part(path: Path, part: Part) -> None:
    staging = path.with_suffix(".part")
    staging.write_bytes(gzip.compress(_PART.dump_json(part), compresslevel=1))
    staging.replace(path)


def read_part(path: Path) -> Part:
    return _PART.validate_json(gzip.decompress(path.read_bytes()))


def kept_part(path: Path, wanted: str) -> Part | None:
    """None if it is missing, damaged or out of date."""
    try:
        part = read_part(path)
    except (OSError, EOFError, ValueError, zlib.error):
        return None
    return part if part.stamp == wanted else None
