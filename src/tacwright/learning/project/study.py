"""Goes through known proofs step by step, and notes which of the policy's candidates they use."""

import re
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from random import Random

from tacwright.builtin import BuiltinPolicy
from tacwright.builtin.context import RuleContext, Suggestion
from tacwright.builtin.features import lemma_features, use_features, verb
from tacwright.builtin.registry import RULES
from tacwright.builtin.rewording import last_part, names_in
from tacwright.core.errors import LeanFailure
from tacwright.core.goal import Lemma, Use
from tacwright.core.problem import Problem
from tacwright.core.states import Candidate, Proof, Session, State, TacticBudget
from tacwright.core.target import Unworkable
from tacwright.datasets.files import read_text
from tacwright.extraction.records import TacticStep
from tacwright.extraction.settings import ExtractSettings
from tacwright.extraction.trace import trace_file
from tacwright.lean.header import normalize
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool
from tacwright.lean.targets import ProblemTarget
from tacwright.learning.examples import TacticExample
from tacwright.learning.project.examples import Ranked, packed, thinned

_STATES = 6
"""Of one proof."""
_BUDGET = TacticBudget(200_000, 10)
_KEPT_UNUSED = 0.2
_SILENT = 0.3
"""The label of a lemma that the proof's term has, though no step from here on names it."""
_REWRITING = ("rw", "rwa", "erw", "simp", "simp_all", "simpa", "simp_rw", "norm_num", "grind")


@dataclass(frozen=True, slots=True)
class KnownProof:
    problem: Problem
    steps: Sequence[TacticExample]
    lemmas: Collection[str] | None = None
    """The full names of those in its term. If they are not known, they are read from `text`."""
    text: str = ""


@dataclass
class Lessons:
    ranked: list[Ranked] = field(default_factory=list)
    steps: list[TacticStep] = field(default_factory=list)
    theorems: int = 0


async def study_authors(
    file: Path,
    problems: Sequence[Problem],
    policy: BuiltinPolicy,
    deadline: float,
    pool: Pool,
    context: Context,
) -> Lessons:
    """Only the proofs of `problems` are looked at. `deadline` is on the monotonic clock."""
    text = normalize(read_text(file))
    part = await trace_file(pool, context, file, text, "", ExtractSettings())
    entries = {entry.name: entry for entry in part.entries if entry.theorem}
    proofs, written = [], list[TacticStep]()
    for problem in problems:
        if (entry := entries.get(re.sub(r"#\d+\Z", "", problem.id))) and entry.theorem:
            steps = [TacticExample(s.theorem, s.state, s.tactic, s.before) for s in entry.steps]
            proofs.append(KnownProof(problem, steps, entry.theorem.lemmas))
            written += entry.steps
    lessons = await study(proofs, policy, deadline, pool, context)
    return Lessons(lessons.ranked, written, lessons.theorems)


async def study(
    proofs: Sequence[KnownProof],
    policy: BuiltinPolicy,
    deadline: float,
    pool: Pool,
    context: Context,
) -> Lessons:
    """The problems are of one file. Each is opened before its own declaration."""
    lessons = Lessons()
    for proof in proofs:
        if time.monotonic() > deadline:
            break
        target = ProblemTarget(pool, context, proof.problem, lemmas=True)
        try:
            with suppress(LeanFailure, Unworkable):
                async with target.open() as session:
                    used = proof.lemmas
                    if used is None:
                        used = (await target.audit(session, Proof(proof.text))).lemmas
                    lessons.ranked += await _replay(session, proof, frozenset(used), policy)
                    lessons.theorems += 1
        finally:
            target.close()
    return lessons


def by_file(problems: Sequence[Problem]) -> Iterator[tuple[Path, list[Problem]]]:
    for source, group in groupby(problems, lambda problem: problem.source):
        if source:
            yield source, list(group)


async def _replay(
    session: Session, proof: KnownProof, used: frozenset[str], policy: BuiltinPolicy
) -> list[Ranked]:
    theorem, rows = proof.problem.id, list[Ranked]()
    states: dict[str, State] = {_bare((await session.goals(session.root))[0]): session.root}
    random = Random(theorem)
    for number, step in enumerate(proof.steps[:_STATES]):
        if (state := states.get(_bare(step.state))) is None:
            continue
        async with aclosing(policy.suggestions(session, state, random)) as stream:
            offers = [offer async for offer in stream]
        path = (*step.before, step.tactic)
        below = [later.tactic for later in proof.steps if later.before[: len(path)] == path]
        held = _Held(theorem, number, step.tactic, "\n".join([step.tactic, *below]), used, random)
        if offers:
            rows += [*held.lemmas(offers[-1][0]), *held.tactics(offers)]
        for left in (await session.run(state, step.tactic, _BUDGET, apart=True)).states:
            states[_bare((await session.goals(left))[0])] = left
    return rows


def _bare(state: str) -> str:
    """Its first goal, without the name of its case."""
    return re.sub(r"\Acase .*\n", "", state.partition("\n\n")[0])


@dataclass(frozen=True, slots=True)
class _Held:
    """One step of a proof, against which candidates are held."""

    theorem: str
    state: int
    tactic: str
    rest: str
    """It and the steps below it."""
    used: frozenset[str]
    random: Random

    def lemmas(self, context: RuleContext) -> Iterator[Ranked]:
        lemmas = context.retrieved.lemmas
        for lemma, features in zip(lemmas, lemma_features(context, lemmas), strict=True):
            silent = _SILENT * (lemma.full_name in self.used and not lemma.simp)
            labelled = [(features, max(float(self._cites(lemma, self.rest)), silent))]
            labelled += [({**features, **use_features(u)}, self._fit(lemma, u)) for u in lemma.uses]
            for row, label in labelled:
                if weight := 1.0 if label else thinned(_KEPT_UNUSED, self.random):
                    yield Ranked("lemma", self.theorem, self.state, packed(row), label, weight)

    def tactics(self, offers: list[tuple[RuleContext, Suggestion, Candidate]]) -> Iterator[Ranked]:
        """Only borrowed steps. That an author wrote something else says nothing against `simp`."""
        written = " ".join(self.tactic.split())
        for _, suggestion, _ in offers:
            if RULES[suggestion.rule].pack == "reuse":
                label = " ".join(suggestion.tactic.split()) == written
                if weight := 1.0 if label else thinned(_KEPT_UNUSED, self.random):
                    row = packed({**suggestion.features, "held against a proof": 1})
                    about = row, float(label), weight
                    yield Ranked("step", self.theorem, self.state, *about, rule=suggestion.rule)

    def _cites(self, lemma: Lemma, text: str) -> bool:
        is_used = lemma.full_name in self.used or lemma.constructor
        return is_used and last_part(lemma.name) in names_in(text)

    def _fit(self, lemma: Lemma, use: Use) -> float:
        """The step itself counts most, if it uses the lemma in this way."""
        if not self._cites(lemma, self.rest):
            return 0.0
        turned = (part.split(",")[0] for part in self.rest.split("←")[1:])
        is_turned = any(self._cites(lemma, part) for part in turned)
        if is_turned != (use.kind == "rewrite_back"):
            return 0.0
        is_alike = use.kind.startswith("rewrite") == (verb(self.tactic) in _REWRITING)
        return 1.0 if is_alike and self._cites(lemma, self.tactic) else 0.4
