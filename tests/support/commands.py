"""Runs the `tacwright` command as a user does, in a process of its own."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil

COMMAND = [sys.executable, "-m", "tacwright"]
PATIENCE = 900
"""Seconds. It is there only so that a test that hangs comes to an end."""


def tacwright(*arguments, cwd=None, env=None):
    """`env` is added to the environment. No command may ever end in a traceback."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


@contextmanager
def running(*arguments, **options):
    """The command in the background. It is ended if the test leaves it running."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [*COMMAND, *map(str, arguments)]
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(command, encoding="utf-8", **{**pipes, **options})
    signal.signal(signal.SIGINT, handler)
    with process:
        try:
            yield process
        finally:
            process.kill()


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.02)


def has_ended(process):
    """Of a `psutil.Process`. In a container, nobody may be there to reap an orphan."""
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
