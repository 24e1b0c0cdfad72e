"""`tacwright doctor`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tacwright.cli.flags import Json, command, flags_of
from tacwright.cli.output import ExitStatus, print_json, tell
from tacwright.core.errors import SetupError, TacwrightError
from tacwright.core.settings import ProveSettings

Native = Annotated[
    bool, typer.Option("--native", help="Compile the project's tactics, to make them faster.")
]


@command(
    "doctor --json",
    "ready",
    flags=flags_of(
        ProveSettings, only=("lean", "project", "repl", "install", "jobs"), install="off"
    ),
)
def doctor(as_json: Json = False, native: Native = False, **flags: Any) -> ExitStatus:
    """It says how to mend what is missing."""
    from tacwright import machine
    from tacwright.config import settings_for
    from tacwright.lean.cache import cache_folder
    from tacwright.lean.locate import Locator, choose_project
    from tacwright.lean.precompile import build_native
    from tacwright.lean.releases import has_been_run, kernel_note
    from tacwright.lean.repl.program import ReplProgram
    from tacwright.lean.selftest import SelfTestFailure, describe_failure, run_self_test
    from tacwright.server.editor.address import ProcessAddress
    from tacwright.server.editor.client import status

    flags.setdefault("install", False)
    notes: list[str] = []
    problems: list[str] = []
    found: dict[str, object] = dict.fromkeys(
        [
            "lean",
            "version",
            "found_by",
            "project",
            "backend",
            "worker",
            "repl",
            "self_test",
            "native",
        ]
    )

    def note(message: str) -> None:
        notes.append(message)
        tell(message)

    jobs = toolchain = root = None
    try:
        settings = settings_for(ProveSettings, "prove", None, flags)
        jobs = settings.jobs
        root = choose_project(settings.project, Path.cwd())
        found["project"] = root and str(root)
        locator = Locator(settings, note)
        toolchain = locator.toolchain(root)
        context = locator.context(root)
        program = context.program
        toolchain = program.toolchain  # The first that was found may have given way.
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
        if misses := run_self_test(program):
            raise SelfTestFailure(describe_failure(program, misses))
        found["self_test"] = "passed"
        if native:
            if root is None or isinstance(program, ReplProgram):
                raise SetupError(
                    "--native needs the worker, and a Lake project: run it in one, or use --project"
                )
            build_native(locator, root, jobs or machine.default_jobs())
        if root:
            found["native"] = len(locator.native.current(toolchain, context.search_path, ()))
        if not has_been_run(toolchain.version):
            note(
                f"Tacwright's own tests have not been run with Lean {toolchain.version} on this "
                "kind of system. Its audit passes the self-test here."
            )
    except TacwrightError as error:
        problems.append(str(error))
        if isinstance(error, SelfTestFailure):
            found["self_test"] = "failed"
    if toolchain:
        found |= {
            "lean": str(toolchain.lean),
            "version": toolchain.version,
            "found_by": toolchain.origin,
        }
        if warning := kernel_note(toolchain.version):
            note(warning)
    found |= {"jobs": jobs or machine.default_jobs(), "cache": str(cache_folder())}
    editor = status(ProcessAddress.of(root)) if root else None
    if root and editor:
        editor["log"] = str(ProcessAddress.of(root).file(".log"))
    if as_json:
        print_json(
            {"ok": not problems, **found, "editor": editor, "problems": problems, "notes": notes}
        )
    else:
        for name, value in {**found, "editor": editor and _described(editor)}.items():
            print(f"{name.replace('_', ' '):9} {value or 'none'}")
        print("\n".join(f"problem: {problem}" for problem in problems) or "Ready.")
    return ExitStatus.BAD_INPUT if problems else ExitStatus.OK


def _described(editor: dict[str, Any]) -> str:
    state = "not answering"
    if editor["answers"]:
        state = "searching" if editor["searching"] else f"idle for {editor['idle_seconds']} s"
    return f"process {editor['pid']}, {state}; `tacwright stop` ends it; its log is {editor['log']}"
