"""`tacwright init`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tacwright.cli.flags import Json, command, flags_of
from tacwright.cli.output import ExitStatus, print_json, tell
from tacwright.core.errors import InputError
from tacwright.core.settings import Settings

ProjectFolder = Annotated[
    Path, typer.Argument(metavar="[DIR]", help="A folder in the Lake project.", show_default=False)
]


@command("init MyProject", "the tactic is ready", flags=flags_of(Settings, only=("lean",)))
def init(folder: ProjectFolder = Path(), as_json: Json = False, **flags: Any) -> ExitStatus:
    """It needs no network, and says what it changes."""
    from tacwright.lean.build import worker_folder
    from tacwright.lean.toolchain import find_toolchain
    from tacwright.server.editor.install import install_tactic

    root, lean = project_at(folder), Settings.checked(**flags).lean
    toolchain, changes = find_toolchain(lean, root, install=False, notify=tell), []
    say = tell if as_json else print
    for change in install_tactic(root, toolchain):
        say(change)
        changes.append(change)
    if as_json:
        print_json({"project": str(root), "changes": changes})
    say(f"{'Nothing had to change. ' * (not changes)}After `import Tacwright`, use `tacwright`.")
    if not worker_folder(toolchain).is_dir():
        say("Its first use takes a few minutes, unless you first run `tacwright doctor` there.")
    return ExitStatus.OK


def project_at(folder: Path) -> Path:
    from tacwright.lean.project import find_project

    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    if (root := find_project(folder)) is None:
        raise InputError(f"{folder.absolute()}: it is in no Lake project; `lake init` makes one")
    return root
