"""Soaks `tacwright serve` on loopback, and runs `tacwright verify` on the same records.

The exit status is 1 if a verdict is wrong, a reply is lost, the memory grows by 50 MB or more, or
the server has less than 90% of the throughput of `verify`, by the clock or by CPU time.
"""

import argparse
import http.client
import json
import os
import re
import resource
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import psutil

from tacwright.cli.output import tell
from tacwright.core.settings import Settings
from tacwright.lean.locate import Locator

COMMAND = [sys.executable, "-m", "tacwright"]
GROWTH_LIMIT_MB = 50
LEAST_RATIO = 0.9
REPLY_SECONDS = 900
SAMPLES = 10

# Each has the outcome that it must get, and the status that a Kimina client must read from it.
# A, B and SUM stand for numbers, so hardly any two texts are alike.
ORDINARY = [
    ("proved", "valid", "(n : Nat) (h : A < n) : A + B < n + B := by\n  omega"),
    ("proved", "valid", ": A + B = SUM := by\n  decide"),
    ("proved", "valid", "(xs : List Nat) : (A :: B :: xs).length = xs.length + 2 := by\n  simp"),
    (
        "proved",
        "valid",
        "(p : Nat → Prop) (h : p A ∧ p B) : p B ∧ p A := by\n  constructor\n  · exact h.2\n"
        "  · exact h.1",
    ),
    ("proved", "valid", "(n : Nat) : A ≤ A + n := by\n  induction n <;> omega"),
    ("rejected", "lean_error", "(n : Nat) (h : A < n) : n + B < A := by\n  omega"),
    ("rejected", "lean_error", ": A + B = SUM + 1 := by\n  rfl"),
    ("rejected", "lean_error", "(n : Nat) : n + A = B := by\n  exact Nat.made_up n"),
    ("rejected", "sorry", ": SUM < A := by\n  sorry"),
    ("rejected", "lean_error", ": A + B = SUM := by\n  native_decide"),
]
HARMFUL = [
    ("timeout", "timeout_error", ": A = A + B := by\n  repeat skip"),
    ("crashed", "server_error", ": A <<< 100000000000 = B := by\n  simp"),
]


@dataclass(frozen=True)
class Check:
    id: str
    code: str
    outcome: str
    status: str


def make_checks(count: int, harmful_share: float) -> list[Check]:
    random = Random(0)
    harmful = round(count * harmful_share)
    kinds = [HARMFUL[n % len(HARMFUL)] for n in range(harmful)]
    kinds += random.choices(ORDINARY, k=count - harmful)
    random.shuffle(kinds)
    checks = []
    for number, (outcome, status, text) in enumerate(kinds):
        a, b = random.randrange(1, 1000), random.randrange(1, 1000)
        text = text.replace("SUM", str(a + b)).replace("A", str(a)).replace("B", str(b))
        checks.append(Check(str(number), f"theorem t{number} {text}\n", outcome, status))
    return checks


def status_of(result: dict[str, Any]) -> str:
    """What Kimina's client makes of a result."""
    if "error" in result:
        return "timeout_error" if "timed out" in result["error"] else "server_error"
    if any(message["severity"] == "error" for message in result["response"].get("messages", [])):
        return "lean_error"
    return "sorry" if result["response"].get("sorries") else "valid"


@contextmanager
def measured(figures: dict[str, Any], count: int) -> Iterator[None]:
    """Of a command that starts and ends inside it, with its workers."""

    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    started, before = time.monotonic(), cpu()
    yield
    seconds, used = time.monotonic() - started, cpu() - before
    figures["seconds"], figures["cpu_seconds"] = round(seconds, 2), round(used, 2)
    figures["per_second"] = round(count / seconds, 2)
    figures["per_cpu_second"] = round(count / used, 2)


def memory_mb(server: psutil.Process) -> tuple[float, float]:
    """The server's resident memory, and the private memory of its largest worker."""
    workers = [0]
    for worker in server.children():
        with suppress(psutil.Error):
            memory = worker.memory_info()
            workers.append(memory.rss - getattr(memory, "shared", 0))
    return server.memory_info().rss / 1e6, max(workers) / 1e6


class Clients:
    """Each has a connection of its own, and sends its next batch when the last is answered."""

    def __init__(self, port: int, key: str, checks: list[Check], options: Any) -> None:
        self._port, self._key, self._timeout = port, key, options.timeout
        starts = range(0, len(checks), options.batch)
        self._batches = iter([checks[start : start + options.batch] for start in starts])
        self.answers: dict[str, tuple[str, str]] = {}

    def work(self) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=REPLY_SECONDS)
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {self._key}"}
        with closing(connection):
            for batch in self._batches:
                snippets = [{"id": check.id, "code": check.code} for check in batch]
                body = json.dumps({"snippets": snippets, "timeout": self._timeout})
                try:
                    connection.request("POST", "/api/check", body.encode(), headers)
                    results = json.load(connection.getresponse())["results"]
                except (OSError, http.client.HTTPException, KeyError, ValueError) as error:
                    tell(f"a reply was lost: {error!r}")
                    connection.close()
                    continue
                for result in results:
                    self.answers[result["id"]] = result["verdict"]["outcome"], status_of(result)


def soak(checks: list[Check], options: Any) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    key = secrets.token_hex()
    command = [*COMMAND, "serve", "--port", "0", "--jobs", str(options.jobs)]
    environment = {**os.environ, "TACWRIGHT_SERVER_KEY": key}
    peaks = [(0.0, 0.0)] * SAMPLES
    with (
        measured(figures, len(checks)),
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server,
    ):
        echo = threading.Thread(target=sys.stderr.writelines, args=[server.stderr])
        try:
            while not (found := re.search(r"127\.0\.0\.1:(\d+)", line := server.stderr.readline())):
                if not line:
                    sys.exit("the server did not start")
                tell(line.rstrip())
            echo.start()
            clients, process = (
                Clients(int(found[1]), key, checks, options),
                psutil.Process(server.pid),
            )
            with ThreadPoolExecutor(options.clients) as threads:
                running = [threads.submit(clients.work) for _ in range(options.clients)]
                while not all(client.done() for client in running):
                    part = min(len(clients.answers) * SAMPLES // len(checks), SAMPLES - 1)
                    peaks[part] = tuple(map(max, peaks[part], memory_mb(process)))
                    time.sleep(0.2)
                for client in running:
                    client.result()
            figures["cpu_seconds_outside_lean"] = round(sum(process.cpu_times()[:2]), 2)
        finally:
            server.terminate()
        echo.join()
    wrong = Counter(
        f"{check.outcome}/{check.status} got {'/'.join(answer)}"
        for check in checks
        if (answer := clients.answers.get(check.id)) and answer != (check.outcome, check.status)
    )
    own, worker = zip(*(peak for peak in peaks if peak[0]), strict=True)
    half = (len(own) + 1) // 2
    return {
        **figures,
        "exit_status": server.returncode,
        "wrong": dict(wrong),
        "lost": len(checks) - len(clients.answers),
        "server_mb": [round(peak) for peak in own],
        "largest_worker_mb": [round(peak) for peak in worker],
        "growth_mb": round(max(max(each[-half:]) - max(each[:half]) for each in (own, worker)), 1),
    }


def verify(checks: list[Check], options: Any) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "records.jsonl")
        file.write_text("".join(json.dumps({"id": c.id, "code": c.code}) + "\n" for c in checks))
        flags = ["--json", "--jobs", str(options.jobs), "--timeout", str(options.timeout)]
        with measured(figures, len(checks)):
            done = subprocess.run([*COMMAND, "verify", file, *flags], stdout=subprocess.PIPE)
    outcomes = [json.loads(line)["outcome"] for line in done.stdout.splitlines()]
    wrong = Counter(
        f"{check.outcome} got {outcome}"
        for check, outcome in zip(checks, outcomes, strict=True)
        if outcome != check.outcome
    )
    return {**figures, "wrong": dict(wrong)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", type=int, default=20_000)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--batch", type=int, default=8, help="as Kimina's client has by default")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--timeout", type=float, default=0.5, help="seconds for each check")
    parser.add_argument(
        "--harmful",
        type=float,
        default=0.01,
        help="the share that is endless or fatal; with 0, no restart can hide a worker's growth",
    )
    options = parser.parse_args()
    Locator(Settings(), tell).context()  # So that neither side pays for building the worker.
    checks = make_checks(options.checks, options.harmful)
    served, verified = soak(checks, options), verify(checks, options)
    ratios = {
        name: round(served[name] / verified[name], 3) for name in ("per_second", "per_cpu_second")
    }
    report = {**vars(options), "serve": served, "verify": verified, "ratios": ratios}
    print(json.dumps(report, indent=2))
    failed = served["wrong"] or verified["wrong"] or served["lost"] or served["exit_status"]
    slow = min(ratios.values()) < LEAST_RATIO
    return int(bool(failed or slow or served["growth_mb"] >= GROWTH_LIMIT_MB))


if __name__ == "__main__":
    sys.exit(main())
