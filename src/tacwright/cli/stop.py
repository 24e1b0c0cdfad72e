"""`tacwright stop`."""

from pathlib import Path
from typing import Annotated

import typer

from tacwright.cli.flags import Json, command
from tacwright.cli.init import ProjectFolder, project_at
from tacwright.cli.output import ExitStatus, print_json


@command("stop MyProject", "none is running now")
def stop(
    folder: ProjectFolder = Path(),
    every: Annotated[bool, typer.Option("--all", help="Those of all projects.")] = False,
    as_json: Json = False,
) -> ExitStatus:
    """The tactic's next use starts another."""
    from tacwright.server.editor import client
    from tacwright.server.editor.address import ProcessAddress

    addresses = ProcessAddress.all() if every else [ProcessAddress.of(project_at(folder))]
    ended = [pid for pid in map(client.stop, addresses) if pid]
    if as_json:
        print_json({"stopped": ended})
    else:
        lines = (f"Stopped process {pid}." for pid in ended)
        print("\n".join(lines) or "No background process was running.")
    return ExitStatus.OK
