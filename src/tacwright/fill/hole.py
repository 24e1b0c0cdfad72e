"""Proves one hole: search, tidying and the offer of an edit, within the hole's time."""

import math
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast

from tacwright.core.defaults import HEARTBEATS
from tacwright.core.holes import Hole
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.plans import Planning, Status
from tacwright.core.printed import parse_goal
from tacwright.core.problem import Problem
from tacwright.core.script import indent, script, scripts_for_all
from tacwright.core.settings import ProveSettings
from tacwright.core.states import Failure, Proof, Session, TacticBudget
from tacwright.core.target import Target, Unworkable
from tacwright.core.usage import Usage
from tacwright.fill.job import FileJob
from tacwright.lean.audit import Allowances
from tacwright.lean.document import Document
from tacwright.lean.header import import_header
from tacwright.lean.helpers import Helpers
from tacwright.lean.session import LeanSession, open_session
from tacwright.lean.targets import Negation
from tacwright.search.attempt import Attempt, Pass, Prover
from tacwright.search.graph import Graph
from tacwright.search.memo import Memo
from tacwright.search.passes import first_proof
from tacwright.search.tidy import tidy

HOPELESS = "no proof could pass"
"""Starts the detail of a hole whose very statement rests on a `sorry`, an error or an axiom."""
_UNCONDITIONAL_SHARE = 0.25
"""Of the time, under `assume_sorried`: a proof that assumes nothing is worth looking for first."""
_TIDY_SECONDS = 4.0
_WHOLE_PROOF_SECONDS = 60.0
_HEADER_BYTES = 6_000
"""How much of the text before a declaration is shown to a prover with a format of its own."""
_SCOPE = re.compile(
    r"(?:@\[\w+\] |public |noncomputable )*(?:namespace|section|end|open|variable|universe)\b"
)
_SCOPED = re.compile(r"(?:open|variable)\b.*\bin\s")


@dataclass(frozen=True, slots=True)
class HoleTarget:
    """The first of a hole's goals that has no proof in `found`."""

    job: FileJob
    hole: Hole
    allow: Allowances
    found: tuple[Proof, ...]
    tidied: dict[Proof, Proof] = field(default_factory=dict)
    helpers: Helpers | None = None

    @asynccontextmanager
    async def open(self, *, explain: bool = False) -> AsyncIterator[LeanSession]:
        place = self.job.document, self.hole, len(self.found), self.allow
        async with open_session(*place, explain=explain, helpers=self.helpers) as session:
            if session.objection:
                reason = session.objection.replace("it ", "its statement ", 1)
                raise Unworkable(Verdict(Outcome.EXHAUSTED, f"{HOPELESS}: {reason}"))
            yield session

    async def problem(self, session: Session) -> Problem:
        hole, name = self.hole, self.hole.declaration
        if hole.declaration_column is None:
            statement = parse_goal(hole.goals[len(self.found)]).as_theorem(name)
        else:
            written = self._text(self.job.document.commands[hole.command].start, hole.start)
            statement = written.rstrip() + " by" * hole.is_term
        return Problem(name, self._header(), statement, name)

    async def audit(self, session: Session, proof: Proof) -> Verdict:
        session = cast(LeanSession, session)
        # The file may have raised its own limit, which is for the audit of the edit to apply.
        budget = TacticBudget(HEARTBEATS * proof.size, _WHOLE_PROOF_SECONDS)
        step = await session.run_explained(session.root, "\n".join(script(proof)), budget)
        if step.failure is Failure.CRASH:
            return Verdict(Outcome.CRASHED, step.message)
        if step.failure is Failure.TIMEOUT:
            return Verdict(Outcome.TIMEOUT, step.message)
        if not step.closes:
            left = [goal for state in step.states for goal in await session.goals(state)]
            return Verdict(Outcome.REJECTED, step.message or "\n".join(["unsolved goals", *left]))
        tidied = self.tidied[proof] = await tidy(session, proof, TacticBudget(), _TIDY_SECONDS)
        if len(self.found) + 1 < len(self.hole.goals):
            # Nothing is reported on the strength of this: the edit is audited with the last goal.
            return Verdict(Outcome.CONDITIONAL, "it waits for the hole's other goals")
        scripts = [*_scripts([*self.found, tidied]), *_scripts([*self.found, proof])]
        distinct = [lines for index, lines in enumerate(scripts) if lines not in scripts[:index]]
        async with session.turn():
            return await self.job.offer(session.worker, self.hole, distinct, self.allow)

    def negation(self) -> Target:
        async def hole() -> Hole:
            return self.hole

        return Negation(self.job.document, hole, self._header(), self.allow, len(self.found))

    def _text(self, start: int, stop: int) -> str:
        return self.job.document.between(start, stop)

    def _header(self) -> str:
        """The commands nearest to the hole, and of the others those that set up its scope."""
        *earlier, own = self.job.document.commands[: self.hole.command + 1]
        start = next((c.start for c in earlier if own.start - c.start <= _HEADER_BYTES), own.start)
        before = self._text(0, own.start)
        if earlier and start > earlier[0].start:
            cut = (self._text(c.start, c.stop) for c in earlier if c.start < start)
            scope = [text for text in cut if _SCOPE.match(text) and not _SCOPED.match(text)]
            imports = import_header(before).strip()
            lines = [*[imports] * bool(imports), *scope, "-- Some declarations are left out here."]
            before = "\n".join([*lines, "", self._text(start, own.start)])
        return (
            before.rstrip(" ") if before.rstrip(" ").endswith("\n") or not before else before + "\n"
        )


class HoleProver:
    def __init__(
        self,
        job: FileJob,
        hole: Hole,
        prover: Prover,
        settings: ProveSettings,
        places: int,
        watch: Callable[[Planning], None],
        recall: Callable[[], Awaitable[Verdict | None]],
        *,
        brief: bool = False,
    ) -> None:
        """`recall` is asked before each search, and a verdict from it takes the search's place."""
        self._brief = brief
        self.graph: Graph | None = None
        """That of the last search."""
        self.lemmas_seen: frozenset[tuple[int, int]] = frozenset()
        self._recall, self._is_recalled = recall, False
        self._job = job
        self._hole = hole
        self._prover = prover
        self._settings = settings
        self._waves = math.ceil(settings.passes / places)
        self._memo = Memo()
        self.spent = 0.0
        self._found: list[Proof] = []
        """One for each of the hole's goals that is proved so far."""
        self._watch = watch
        self._plannings: dict[int, Planning] = {}
        self._helpers = Helpers(job.document) if _can_be_helped(settings, job.document) else None

    async def prove(self) -> Verdict:
        timeout, assume = self._settings.timeout, self._settings.assume_sorried
        async with self._helpers or nullcontext():
            share = _UNCONDITIONAL_SHARE if assume else 1
            verdict = await self._persevere(timeout * share, sorried=False)
            if assume and not (_settles(verdict) or self._is_recalled):
                verdict = await self._persevere(timeout, sorried=True)
        return replace(verdict, seconds=self.spent)

    async def _persevere(self, until: float, sorried: bool) -> Verdict:
        """Starts again, on the same memo, whenever a hole before this one gets proved."""
        job, hole = self._job, self._hole
        while True:
            self.lemmas_seen = job.proved_before(hole.start)
            if known := await self._recall():
                self._is_recalled = True
                return known
            allow = Allowances(self._settings.allow_native, sorried, self.lemmas_seen)
            verdict = await self._prove_goals(until, allow)
            if _settles(verdict) or self.spent >= until:
                return verdict
            while job.proved_before(hole.start) == allow.filled:
                if not await job.await_earlier(hole):
                    return verdict

    async def _prove_goals(self, until: float, allow: Allowances) -> Verdict:
        while True:
            target = HoleTarget(
                self._job, self._hole, allow, tuple(self._found), helpers=self._helpers
            )
            run = partial(self._pass, target, (until - self.spent) / self._waves)
            attempts = await first_proof(run, self._settings.passes)
            longest = max(attempt.seconds for attempt in attempts)
            self.spent += min(longest * self._waves, sum(attempt.seconds for attempt in attempts))
            last = attempts[-1]
            self.graph = last.graph
            if last.verdict.counterexample is not None:
                return last.verdict
            if last.proof and last.verdict.outcome is Outcome.DISPROVED:
                shown = "\n".join(indent(script(last.proof), 2))
                return replace(last.verdict, detail=f"{last.verdict.detail}, by\n{shown}")
            if last.proof is None or len(self._found) + 1 == len(self._hole.goals):
                return last.verdict
            self._found.append(target.tidied.get(last.proof, last.proof))

    async def _pass(self, target: HoleTarget, seconds: float, number: int) -> Attempt:
        job, checked = self._job, 0

        def has_new_lemmas() -> bool:
            nonlocal checked
            if (
                checked != job.fills.proved_count
                and job.proved_before(self._hole.start) != target.allow.filled
            ):
                return True
            checked = job.fills.proved_count
            return False

        # Starting again is free for the built-in policy, whose steps are all in the memo.
        stop = (lambda: False) if self._settings.uses_models else has_new_lemmas
        watch, planned = partial(self._planned, number), self._plannings.get(number)
        turn = Pass(number, self._settings.seed, seconds, self._memo, stop, watch, planned)
        brief = self._brief or (self._settings.assume_sorried and not target.allow.sorried)
        hints, spending = job.hints.get(self._hole, ()), job.spending[self._hole]
        turn, usage = replace(turn, hints=hints, brief=brief, spending=spending), Usage()
        try:
            return await self._prover.attempt(target, turn, usage)
        finally:
            job.usage[self._hole].add(usage)

    def _planned(self, number: int, planning: Planning) -> None:
        """The pass that has got furthest speaks for the hole."""
        self._plannings[number] = planning
        self._watch(max(self._plannings.values(), key=_headway))


def _can_be_helped(settings: ProveSettings, document: Document) -> bool:
    """A limit on expansions asks for a search that can be repeated, which a shared one is not."""
    is_one_search = settings.passes == settings.provers == 1 and not settings.plans
    is_plain = not settings.uses_models and settings.expansions is None
    is_quick_to_join = document.elaboration_seconds < settings.timeout
    return document.pool.jobs > 1 and is_one_search and is_plain and is_quick_to_join


def _headway(planning: Planning) -> tuple[bool, int]:
    subgoals = planning.accepted[-1].subgoals if planning.accepted else ()
    done = [subgoal.status in (Status.PROVEN, Status.UNUSED) for subgoal in subgoals]
    return bool(done) and all(done), sum(done) + bool(done)


def _settles(verdict: Verdict) -> bool:
    return verdict.passed or verdict.outcome is Outcome.DISPROVED


def _scripts(proofs: list[Proof]) -> Iterator[list[str]]:
    return scripts_for_all([script(proof) for proof in proofs])
