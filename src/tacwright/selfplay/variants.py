"""Variants of the theorems in a user's file, which a model proposes and a prover then proves."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random

from tacwright.core.errors import InputError, LeanFailure, Notify
from tacwright.core.outcomes import Outcome
from tacwright.core.problem import Problem
from tacwright.core.settings import TallySettings
from tacwright.core.states import Proof
from tacwright.core.target import Unworkable
from tacwright.core.tasks import each
from tacwright.core.usage import Usage
from tacwright.datasets.files import read_text
from tacwright.datasets.seen import Seen
from tacwright.evaluation.library import problems_in, scan
from tacwright.executors.choose import open_executor
from tacwright.executors.executor import Provers
from tacwright.lean.document import Document
from tacwright.lean.header import normalize
from tacwright.lean.locate import Context
from tacwright.lean.pool import Pool
from tacwright.lean.targets import ProblemTarget
from tacwright.models.conjectures import conjecture_format
from tacwright.models.registry import Models
from tacwright.models.replies import restated_proof
from tacwright.runs.trace import unpack
from tacwright.selfplay.lean import LeanLanguage
from tacwright.selfplay.proposals import Proposals
from tacwright.selfplay.records import TRIVIAL, Conjecture, FilterStage, Seed
from tacwright.selfplay.rules import is_library_lemma
from tacwright.selfplay.tally import tally

_CHECK_SECONDS = 10.0


@dataclass(frozen=True, slots=True)
class Variant:
    seed: str
    lemma: str | None
    """The one that the model was shown."""
    statement: str
    proof: str
    """The audited text that follows the statement."""
    pass_rate: float


async def propose(
    file: Path,
    model: str,
    format: str,
    count: int,
    settings: TallySettings,
    show: Callable[[Variant], None],
    notify: Notify,
) -> dict[FilterStage, int]:
    """Samples `count` for each theorem. Returns how many came how far."""
    text = normalize(read_text(file))
    async with open_executor(settings, file, notify) as executor:
        lean = LeanLanguage(executor, conjecture_format(format), _CHECK_SECONDS)
        theorems, faults = await executor.with_lean(partial(_theorems, file, text), text, file)
        for fault in faults:
            notify(f"{file}: {fault}".partition("\n")[0])
        if not theorems:
            raise InputError(f"{file}: it has no theorem that elaborates")
        random, seeds = Random(settings.seed), list[Seed]()
        for place, (problem, proof, used) in enumerate(theorems):
            lemmas = await lean.lemmas(problem, proof, list(filter(is_library_lemma, used)))
            turns = [(TRIVIAL, lean.trivial_lemma), *random.sample([*lemmas.items()], len(lemmas))]
            seeds += (Seed(problem.id, place, proof, *turns[n % len(turns)]) for n in range(count))
        proposals = Proposals(lean, seeds, lambda place: theorems[place][0])
        chosen = settings.model_dump(include={"temperature", "top_p"}, exclude_none=True)
        async with Models(settings, notify) as models:
            conjecturer = await models.language_model(model, "model")
            sampling = replace(lean.format.sampling, **chosen)
            sampled = await proposals.sample(conjecturer, sampling, random, Usage())
        own = {key for problem, *_ in theorems for key in await lean.keys(problem)}
        rows = await proposals.screen(sampled, lambda _, key: key in own, executor.jobs)

        async def attempt(provers: Provers, row: Conjecture) -> Conjecture:
            if not row.reached(FilterStage.NEW):
                return row
            problem, seed = proposals.posed(row), seeds[row.input]
            rate, proof = await _prove(provers, problem, settings.passes)
            if not proof:
                return row
            if await lean.is_vacuous(problem):
                return replace(row, fate=FilterStage.PROVED)
            show(Variant(seed.theorem, seed.lemma or None, problem.statement, proof, rate))
            return replace(row, fate=FilterStage.NOT_VACUOUS)

        async with executor.provers(settings) as provers:
            rows = await each(rows, partial(attempt, provers), provers.in_flight)
    told = (
        FilterStage.SAMPLED,
        FilterStage.DISTINCT,
        FilterStage.ELABORATED,
        FilterStage.NEW,
        FilterStage.PROVED,
        FilterStage.NOT_VACUOUS,
    )
    return {fate: sum(row.reached(fate) for row in rows) for fate in told}


async def _prove(provers: Provers, problem: Problem, passes: int) -> tuple[float, str]:
    """The pass rate and the shortest proof."""
    case = provers.open(problem)
    try:
        made = [await case.attempt(n, lambda: False, lambda _: None) for n in range(passes)]
    finally:
        case.close()
    attempts = [(result, unpack(t) if isinstance(t, bytes) else t) for result, t in made]
    proofs = [result.proof or "" for result, _ in attempts if result.outcome is Outcome.PROVED]
    return tally(problem.id, problem.statement, attempts).rate, min(proofs, key=len, default="")


async def _theorems(
    file: Path, text: str, pool: Pool, context: Context
) -> tuple[list[tuple[Problem, str, tuple[str, ...]]], list[str]]:
    """Each with its proof as tactics, and with that proof's lemmas if it passes the audit.

    Then the file's errors, and why any theorems are left out.
    """
    document, found = Document(pool, context, text), []
    await scan(document, file)
    faults = [f"{error.line}:{error.column}: {error.text}" for error in document.errors]
    data, commands = text.encode(), [command for command in document.commands if command.theorem]
    with Seen() as seen:
        for command, problem in zip(commands, problems_in(document, file, seen), strict=True):
            source = data[command.start : command.stop].decode()
            proof = restated_proof(f"```lean4\n{source}\n```", problem, truncated=False) or "sorry"
            target = ProblemTarget(pool, context, problem, lemmas=True)
            try:
                async with target.open() as session:
                    verdict = await target.audit(session, Proof(proof))
                found.append((problem, proof, verdict.lemmas))
            except (Unworkable, LeanFailure) as error:
                faults.append(f"{problem.id} is left out: {error}")
            finally:
                target.close()
    return found, faults
