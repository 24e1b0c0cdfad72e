"""The stability benchmark, cut short."""

import json
import subprocess
import sys
from pathlib import Path

from support.commands import PATIENCE

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "stability.py"


def test_a_worker_stays_small_and_random_kills_change_no_search(context):
    command = [sys.executable, BENCHMARK, "--tactics", "200", "--limit", "2", "--json"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr
    memory, kills = json.loads(done.stdout).values()
    assert memory["tactics"] >= 200
    assert kills["kills"] >= 2 and kills["proved"] > 0
    assert kills["changed"] == []
