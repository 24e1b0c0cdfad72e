"""The two Leans that the throughput benchmark compares, behind one interface."""

import json
import subprocess
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path
from typing import Any

import psutil
from workloads import Problem, bracketed

from tacwright.core import problem as records
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.states import Failure, State, Step, TacticBudget
from tacwright.lean.audit import audit_text
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool
from tacwright.lean.session import LeanSession
from tacwright.lean.targets import ProblemTarget


class Ours:
    def __init__(self, pool: Pool, context: Context) -> None:
        self._pool, self._context = pool, context
        self._targets: dict[Problem, ProblemTarget] = {}

    async def start(self, problems: list[Problem], *, goals: bool) -> None:
        """Elaborates their headers, and with `goals` their statements."""
        await self.check(problems[-1], problems[-1].proof)
        for problem in problems if goals else ():
            stated = records.Problem("", problem.header, problem.statement)
            self._targets[problem] = ProblemTarget(self._pool, self._context, stated)
            await self._targets[problem].hole()

    def cpu_seconds(self) -> float:
        return sum(worker.cpu_seconds for worker in self._pool.workers)

    def open(self, problem: Problem) -> AbstractAsyncContextManager[LeanSession]:
        return self._targets[problem].open()

    async def check(self, problem: Problem, proof: str) -> Verdict:
        trusted = problem.header + problem.statement
        return await audit_text(
            self._pool, self._context, trusted=trusted, untrusted=proof, is_proof=True, seconds=600
        )


class Repl:
    """leanprover-community/repl. States are told apart by their printed goals, as is usual."""

    def __init__(self, binary: Path, context: Context) -> None:
        # Without LEAN_SYSROOT, which this sets, the REPL would start `lean` for every command.
        environment = context.program.toolchain.environment()
        environment["LEAN_PATH"] = ":".join(context.search_path)
        self._process = subprocess.Popen(
            [binary],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=context.folder,
            env=environment,
            encoding="utf-8",
        )
        self._envs: dict[Problem, int] = {}
        self._roots: dict[Problem, dict[str, Any]] = {}

    async def start(self, problems: list[Problem], *, goals: bool) -> None:
        """As `Ours.start`. Each header must begin with the one before."""
        header, env = "", None
        for problem in problems:
            if env is None or problem.header != header:
                reply = self.ask({"cmd": problem.header.removeprefix(header), "env": env})
                header, env = problem.header, reply["env"]
            self._envs[problem] = env
            if goals:
                reply = self.ask({"cmd": f"{problem.statement}\n  sorry", "env": env})
                self._roots[problem] = reply["sorries"][0]
        await self.check(problems[-1], problems[-1].proof)

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(json.dumps(request, ensure_ascii=False) + "\n\n")
        self._process.stdin.flush()
        lines = []
        while (line := self._process.stdout.readline()).strip():
            lines.append(line)
        if not lines:
            raise SystemExit(f"the REPL ended on {request}; was it built with this Lean?")
        return json.loads("".join(lines))

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    def cpu_seconds(self) -> float:
        return sum(psutil.Process(self._process.pid).cpu_times()[:4])

    @asynccontextmanager
    async def open(self, problem: Problem) -> AsyncIterator["ReplSession"]:
        yield ReplSession(self, self._roots[problem])

    async def check(self, problem: Problem, proof: str) -> Verdict:
        reply = self.ask({"cmd": problem.statement + proof, "env": self._envs[problem]})
        return Verdict(Outcome.REJECTED if _is_failure(reply) else Outcome.PROVED)


class ReplSession:
    name = ""

    def __init__(self, repl: Repl, hole: dict[str, Any]) -> None:
        self._repl = repl
        self.root = State(hole["goal"])
        # By path, since states that print alike may differ, as before and after `ring_nf`.
        self._states = {self.root.path: (hole["proofState"], (hole["goal"],))}

    def clock(self) -> float:
        return time.monotonic()

    async def goals(self, state: State) -> tuple[str, ...]:
        return self._states[state.path][1]

    async def run(
        self, state: State, tactic: str, budget: TacticBudget, *, apart: bool = False
    ) -> Step:
        # The REPL takes one tactic, so a block needs brackets.
        text = bracketed(tactic) if "\n" in tactic else tactic
        reply = self._repl.ask({"tactic": text, "proofState": self._states[state.path][0]})
        if _is_failure(reply):
            return Step(tactic, failure=Failure.ERROR)
        goals = tuple(reply["goals"])
        if not goals:
            return Step(tactic)
        after = State("\n\n".join(goals), len(goals), state, tactic)
        self._states.setdefault(after.path, (reply["proofState"], goals))
        return Step(tactic, (after,))


def _is_failure(reply: dict[str, Any]) -> bool:
    errors = [message for message in reply.get("messages", []) if message["severity"] == "error"]
    return bool("message" in reply or errors or reply.get("sorries"))
