"""Compiles one module's text with `lean`, outside its project's build folder."""

import asyncio
import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tacwright.lean.lakefile import ERROR_KINDS, name_parts
from tacwright.lean.locate import Context
from tacwright.lean.project import FileSetup

_STRICTNESS = ("warningAsError", ERROR_KINDS)
_PARTS = ((".olean", ".olean.server", ".olean.private"), (".ir.sig", ".ir"))


def lenient(setup: FileSetup) -> FileSetup:
    """Without the options under which a `sorry` would stop a build. They change no term."""
    return replace(setup, options=tuple(o for o in setup.options if o[0] not in _STRICTNESS))


async def compile_module(context: Context, name: str, text: str, olean: Path, label: str) -> str:
    """Returns the first error, if there is one, with `label` for the file."""
    source, plan, setup = olean.with_suffix(".lean"), olean.with_suffix(".json"), context.setup
    source.write_bytes(text.encode())
    fields = {
        "name": ".".join(f"«{part}»" for part in name_parts(name)),
        "isModule": False,
        "importArts": json.loads(setup.artifacts),
        "dynlibs": setup.dynlibs,
        "plugins": [json.loads(plugin) for plugin in setup.plugins],
        "options": {},
    }
    plan.write_text(json.dumps(fields))
    toolchain, search_path = context.program.toolchain, os.pathsep.join(context.search_path)
    lean = await asyncio.create_subprocess_exec(
        *(toolchain.lean, source, "-o", olean, "--setup", plan),
        *(f"-D{option}={value}" for option, value in setup.options),
        cwd=context.folder,
        env={**toolchain.environment(), **context.variables, "LEAN_PATH": search_path},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        said, _ = await lean.communicate()
    finally:
        with suppress(ProcessLookupError):
            lean.kill()
        await lean.wait()
    if not lean.returncode and olean.exists():
        return ""
    lines = said.decode(errors="replace").replace(str(source), label).splitlines()
    return next((line for line in lines if ": error" in line), f"{label}: Lean failed")


def compiled_files(olean: Path) -> tuple[tuple[str, ...], ...]:
    """What `compile_module` has made, grouped as in Lake's `importArts`."""
    groups = ([olean.with_suffix(part) for part in group] for group in _PARTS)
    found = (tuple(str(file) for file in group if file.exists()) for group in groups)
    return tuple(filter(None, found))
