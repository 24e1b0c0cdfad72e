"""Runs the scripts of `benchmarks/`."""

import subprocess
import sys
from pathlib import Path

from support.commands import PATIENCE, json_lines

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def printed_by(name, *arguments, statuses=(0,)):
    command = [sys.executable, BENCHMARKS / f"{name}.py", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=PATIENCE)
    assert done.returncode in statuses and "Traceback" not in done.stderr, done.stderr
    return done.stdout


def benchmark(name, *arguments):
    return json_lines(printed_by(name, *arguments))
