"""`tacwright ask`, which the tactic runs: one line of JSON in, and one out."""

import json
import sys
from contextlib import suppress
from pathlib import Path

from tacwright.core.errors import TacwrightError
from tacwright.server.editor.address import Wire, packed
from tacwright.server.editor.client import Abandoned, ask


def main() -> None:
    """Lean runs in its project's root, and keeps standard input open for as long as it waits."""
    reply: Wire = {"message": "`tacwright ask` is for the tactic `tacwright` to run"}
    with suppress(Abandoned, KeyboardInterrupt):
        with suppress(ValueError, TypeError, KeyError):
            request = json.loads(sys.stdin.buffer.readline())
            request["file"] = str(Path(request["file"]).absolute())
            try:
                reply = ask(Path.cwd(), request, sys.stdin.fileno())
            except TacwrightError as error:
                reply = {"message": str(error)}
        sys.stdout.buffer.write(packed(reply))
