"""`tacwright doctor`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from tacwright.cli.flags import Json, command, flags_of
from tacwright.cli.output import Status, print_json, tell
from tacwright.core.errors import TacwrightError
from tacwright.core.settings import ProveSettings

if TYPE_CHECKING:
    from tacwright.lean.locate import Context


@command(
    "doctor --json",
    "ready",
    flags=flags_of(ProveSettings, only=("lean", "project", "repl", "install"), install="off"),
)
def doctor(as_json: Json = False, **flags: Any) -> Status:
    """Say which Lean was found, and whether it works. It says how to mend what is missing."""
    import asyncio

    from tacwright import machine
    from tacwright.config import settings_for
    from tacwright.lean.cache import cache_folder
    from tacwright.lean.locate import Locator, choose_project
    from tacwright.lean.repl.program import ReplProgram

    flags.setdefault("install", False)
    notes: list[str] = []
    problems: list[str] = []
    found: dict[str, object] = dict.fromkeys(
        ["lean", "version", "found_by", "project", "backend", "worker", "repl"]
    )

    def note(message: str) -> None:
        notes.append(message)
        tell(message)

    jobs = None
    try:
        settings = settings_for(ProveSettings, "prove", None, flags)
        jobs = settings.jobs
        root = choose_project(settings.project, Path.cwd())
        found["project"] = root and str(root)
        locator = Locator(settings, note)
        toolchain = locator.toolchain(root)
        found |= {
            "lean": str(toolchain.lean),
            "version": toolchain.version,
            "found_by": toolchain.origin,
        }
        context = locator.context(root)
        program = context.program
        if isinstance(program, ReplProgram):
            found |= {"backend": "repl", "repl": str(program.binary)}
        else:
            mode = "compiled" if program.compiled else "interpreted"
            found |= {"backend": "worker", "worker": mode}
            if not program.compiled:
                note(
                    "The worker is interpreted, which is slower. Install a C compiler that leanc "
                    f"can use, then delete {program.folder}."
                )
        problems += asyncio.run(_try_out(context))
    except TacwrightError as error:
        problems.append(str(error))
    found |= {"jobs": jobs or machine.default_jobs(), "cache": str(cache_folder())}
    if as_json:
        print_json({"ok": not problems, **found, "problems": problems, "notes": notes})
    else:
        for name, value in found.items():
            print(f"{name.replace('_', ' '):9} {value or 'none'}")
        print("\n".join(f"problem: {problem}" for problem in problems) or "Ready.")
    return Status.BAD_INPUT if problems else Status.OK


async def _try_out(context: Context) -> list[str]:
    from tacwright.lean.audit import audit_text
    from tacwright.lean.pool import Pool
    from tacwright.lean.repl.program import ReplProgram

    async with Pool(1) as pool:
        text = "theorem ready : 1 + 1 = 2 := rfl"
        verdict = await audit_text(
            pool, context, trusted=text, untrusted="", is_proof=False, seconds=60
        )
    if verdict.valid:
        return []
    backend = "REPL" if isinstance(context.program, ReplProgram) else "worker"
    return [
        f"The {backend} does not accept `{text}`: {verdict.detail}. "
        f"Delete {context.program.folder} to have it built again."
    ]
