"""A second opinion, from the `lean` executable with none of our code in it."""

import json
import subprocess

from support.commands import PATIENCE


def stock_messages(context, text):
    toolchain = context.program.toolchain
    done = subprocess.run(
        [toolchain.lean, "--json", "--stdin"],
        # Lean takes a byte order mark for an error, and then loses the imports.
        input=text.removeprefix("\ufeff").encode(),
        env=toolchain.environment(),
        capture_output=True,
        timeout=PATIENCE,
    )
    assert done.returncode in (0, 1), done.stderr
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith(b'{"')]


def stock_complaints(context, text):
    """The errors, and the warnings about `sorry`, each as "LINE: first line of the message"."""
    return [
        f"{message['pos']['line']}: {message['data'].splitlines()[0]}"
        for message in stock_messages(context, text)
        if message["severity"] == "error" or message["kind"] == "hasSorry"
    ]
