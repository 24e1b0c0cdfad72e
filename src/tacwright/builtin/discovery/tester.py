"""Tests a statement before any search, and turns a counterexample into a proof of the negation."""

from dataclasses import dataclass, replace

from tacwright.builtin.discovery.cases import CaseSolver, Runner
from tacwright.core.discovery import UNCONFIRMED, Counterexample
from tacwright.core.errors import LeanFailure
from tacwright.core.outcomes import UNSETTLED, Outcome, Verdict
from tacwright.core.states import Proof, State
from tacwright.core.target import Target, Unworkable
from tacwright.core.usage import Usage
from tacwright.search.attempt import Attempt, OutOfTime, Pass, Prover

_FIRST, _LAST = (160, 0.25), (4000, 0.75)
"""Rounds and seconds: before the search, which an easy goal must not wait for, and after it."""
_MOST_ROUNDS = 50_000
_MOST_OF_THE_TIME = 0.25
_CERTIFYING_SECONDS = 3.0
_DEEPEST = 40
_EVALUATING_HEARTBEATS = 2_000


@dataclass(frozen=True, slots=True)
class Refutation:
    seconds: float = 0.0
    disproof: Attempt | None = None
    hint: Counterexample | None = None
    """One that could not be certified."""
    testable: bool = False


@dataclass(frozen=True, slots=True)
class Tested:
    """A prover whose targets are tested first."""

    prover: Prover

    async def attempt(self, target: Target, turn: Pass, usage: Usage) -> Attempt:
        finding = await _test(target, *_FIRST, turn.seconds)
        if finding.disproof:
            return replace(finding.disproof, seconds=finding.seconds, usage=usage)
        rest = replace(turn, seconds=max(turn.seconds - finding.seconds, turn.seconds / 2))
        attempt = await self.prover.attempt(target, rest, usage)
        attempt = replace(attempt, seconds=attempt.seconds + finding.seconds)
        if attempt.verdict.outcome not in UNSETTLED or turn.stop():
            return attempt
        if finding.testable and not finding.hint:
            finding = await _test(target, *_LAST, turn.seconds)
            attempt = replace(attempt, seconds=attempt.seconds + finding.seconds)
        if found := finding.disproof:
            return replace(
                attempt, verdict=found.verdict, proof=found.proof, strategy="tester", planning=None
            )
        if finding.hint and finding.hint.sure:
            hint = f"{UNCONFIRMED}{finding.hint}"
            verdict = replace(attempt.verdict, detail=f"{attempt.verdict.detail}; {hint}")
            return replace(attempt, verdict=verdict, planning=None)
        return attempt


async def refute(target: Target, seconds: float) -> Refutation:
    """Only tests it, for up to so long."""
    return await _test(target, _MOST_ROUNDS, seconds, seconds / _MOST_OF_THE_TIME)


async def _test(target: Target, rounds: int, seconds: float, timeout: float) -> Refutation:
    """What keeps a target from being tested is left for its prover to report."""
    negation, spent = target.negation(), 0.0
    try:
        async with target.open() as session:
            started = session.clock()
            seconds = min(seconds, timeout * _MOST_OF_THE_TIME)
            trial = await session.explorer.test(session.root, rounds, seconds)
            spent = session.clock() - started
        found = trial.counterexample
        if found is None or found.arguments is None or negation is None:
            return Refutation(spent, hint=found, testable=trial.passed > 0)
        async with negation.open() as session:
            started = session.clock()
            seconds = min(_CERTIFYING_SECONDS, timeout * (1 if found.sure else _MOST_OF_THE_TIME))
            proof = await _certify(
                Runner(session, started + seconds, await session.barred()), found
            )
            verdict = await negation.audit(session, proof) if proof else None
            spent += session.clock() - started
    except (Unworkable, LeanFailure):
        return Refutation(spent)
    if not (verdict and verdict.valid):
        return Refutation(spent, hint=found)
    disproved = Verdict(Outcome.DISPROVED, str(found), verdict.axioms, counterexample=found.values)
    return Refutation(spent, Attempt(disproved, proof, "tester"))


async def _certify(runner: Runner, found: Counterexample) -> Proof | None:
    """A proof of the negation, which applies the statement to the values."""
    root, instance = runner.session.root, " ".join(["@claim", *(found.arguments or ())])
    try:
        return await _after(runner, root, f"refine fun claim => absurd ({instance}) ?_", _DEEPEST)
    except OutOfTime:
        return None


async def _after(runner: Runner, state: State, tactic: str, depth: int) -> Proof | None:
    step = await runner.run(state, tactic)
    if step.failure:
        return None
    children = []
    for left in step.states:
        if (child := await _evaluated(runner, left, depth)) is None:
            return None
        children.append(child)
    return Proof(tactic, tuple(children), state.goal_count)


async def _evaluated(runner: Runner, state: State, depth: int) -> Proof | None:
    """Proves a goal about particular values. The claim that is being refuted is of no use here."""
    if state.goal_count > 1:
        # A later goal mentions the proof of an earlier one, as `xs[i]` does that of its bound.
        return await _after(runner, state, "focus first | decide | simp", depth) if depth else None
    for closer in ("decide", "decide +kernel", "contradiction", "decide_cbv"):
        if (await runner.run(state, closer, _EVALUATING_HEARTBEATS)).closes:
            return Proof(closer)
    if depth == _DEEPEST:
        return await _after(runner, state, "clear claim", depth - 1)
    tactic = await runner.session.explorer.evidence(state) if depth else None
    if tactic and (proof := await _after(runner, state, tactic, depth - 1)):
        return proof
    result = await CaseSolver(runner, await runner.moves(state)).solve(state, 2)
    return result if isinstance(result, Proof) else None
