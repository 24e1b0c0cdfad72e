import asyncio
from random import Random

import pytest
from support.toy import Toy

from tacwright.core.errors import ModelFailure, PromptTooLong
from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.problem import Problem
from tacwright.core.script import outermost_tactics, script
from tacwright.core.states import Proof, State
from tacwright.core.usage import Usage
from tacwright.models.mixture import Mixture
from tacwright.search.attempt import Attempt, Pass
from tacwright.search.best_first import SearchSettings
from tacwright.search.disprove import Disprover
from tacwright.search.memo import Memo
from tacwright.search.passes import first_proof
from tacwright.search.tactic_prover import TacticProver
from tacwright.search.whole_proof import WholeProofProver

WRONG = dict.fromkeys(["x", "y", "a\nb\nwrong"], Outcome.REJECTED)


class Writer:
    can_repair = True

    def __init__(self, proofs, repairs=()):
        self.proofs, self.repairs, self.told = proofs, list(repairs), []

    async def write(self, problem, count, random, usage):
        if self.proofs is None:
            raise ModelFailure("nonsense")
        return self.proofs[:count]

    async def repair(self, problem, rejections, random, usage):
        self.told.append([(r.proof, r.error) for r in rejections])
        return self.repairs.pop(0)


class OwnPolicy:
    def propose(self, session, *rest):
        return session.propose(session, *rest)


SEARCHER = TacticProver(lambda _: OwnPolicy(), SearchSettings())


async def test_hybrid_passes_take_turns():
    class Indifferent:
        async def value(self, goals, usage):
            return 0.0

    prover = TacticProver(SEARCHER.policy, SearchSettings(), Indifferent(), "hybrid")
    attempts = [await prover.attempt(Toy({}), Pass(number), Usage()) for number in range(4)]
    assert [a.strategy for a in attempts] == ["best-first", "critic"] * 2


async def test_identical_samples_are_checked_once_but_charged_to_each_pass():
    toy, memo = Toy({}, verdicts=WRONG), Memo(charged=True)
    prover = WholeProofProver(Writer(["x", "x", "", "y"]), samples=4)
    attempts = [await prover.attempt(toy, Pass(n, memo=memo), Usage()) for n in range(2)]
    assert toy.audited == ["x", "y"]
    assert [(a.verdict.outcome, a.seconds) for a in attempts] == [(Outcome.REJECTED, 2.0)] * 2


@pytest.mark.parametrize(("repairs", "outcome"), [(1, Outcome.REJECTED), (2, Outcome.PROVED)])
async def test_a_repair_is_told_of_every_earlier_error(repairs, outcome):
    writer = Writer(["x"], ["y", "right"])
    attempt = await WholeProofProver(writer, 1, repairs).attempt(
        Toy({}, verdicts=WRONG), Pass(), Usage()
    )
    assert attempt.verdict.outcome is outcome
    assert writer.told == [[("x", "on x")], [("x", "on x"), ("y", "on y")]][:repairs]


async def test_a_failed_proof_opens_a_search():
    toy = Toy(
        {"root": {"a": (-9, ["p"])}, "p": {"b": (-9, ["q"])}, "q": {"c": (0, [])}}, verdicts=WRONG
    )
    prover = WholeProofProver(Writer(["a\nb\nwrong"]), finisher=SEARCHER)
    attempt = await prover.attempt(toy, Pass(), Usage())
    assert script(attempt.proof) == ["a", "b", "c"]
    assert (toy.expanded, len(attempt.samples)) == (["q"], 1)


@pytest.mark.parametrize(
    ("proofs", "outcome"),
    [(None, Outcome.MODEL_ERROR), ([], Outcome.MODEL_ERROR), (["crash", "x"], Outcome.CRASHED)],
)
async def test_failed_machinery_is_not_reported_as_a_wrong_proof(proofs, outcome):
    toy = Toy({}, verdicts={**WRONG, "crash": Outcome.CRASHED})
    for finisher in (None, SEARCHER):
        attempt = await WholeProofProver(Writer(proofs), 2, 0, finisher).attempt(
            toy, Pass(), Usage()
        )
        assert attempt.verdict.outcome is outcome


@pytest.mark.parametrize(
    ("audit", "outcome"),
    [(Outcome.PROVED, Outcome.DISPROVED), (Outcome.CONDITIONAL, Outcome.EXHAUSTED)],
)
async def test_only_an_unconditional_proof_of_the_negation_disproves(audit, outcome):
    toy = Toy({}, opposite=Toy({"root": {"no": (0, [])}}, verdicts={"no": audit}))
    attempt = await Disprover(SEARCHER, SEARCHER).attempt(toy, Pass(), Usage())
    assert attempt.verdict.outcome is outcome


async def test_the_first_proof_cancels_the_other_passes():
    cancelled = []

    async def run(number):
        if number == 1:
            return Attempt(Verdict(Outcome.PROVED), Proof("t"))
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.append(number)

    assert [attempt.proof for attempt in await first_proof(run, 3)] == [Proof("t")]
    assert cancelled == [0, 2]


async def test_a_mixture_merges_by_likelihood_and_outlasts_a_model_with_too_little_room():
    class Cramped:
        async def propose(self, *_):
            raise PromptTooLong("too long")
            yield

    one, other = Toy({"root": {"a": (-1, []), "c": (-3, [])}}), Toy({"root": {"b": (-2, [])}})
    stream = Mixture([one, Cramped(), other]).propose(one, one.root, Random(0), Usage())
    assert [candidate.tactic async for candidate in stream] == ["a", "b", "c"]


def test_a_block_is_cut_only_between_its_outermost_tactics():
    tactics = [
        "have h : p := by\n  simp\n\n  done",
        "induction n with\n| zero => rfl\n| succ n ih => simp",
        "constructor <;>\nsimp\n<;> omega",
        "· exact h",
    ]
    assert outermost_tactics("-- A plan.\n" + "\n".join(tactics) + "\n") == tactics


async def test_a_pass_that_waits_for_anothers_check_pays_for_it_once():
    class Slow(Toy):
        async def audit(self, session, proof):
            await asyncio.sleep(0)
            return await super().audit(session, proof)

    toy, memo = Slow({}, verdicts=WRONG), Memo(charged=True)
    prover = WholeProofProver(Writer(["x"]))
    passes = (prover.attempt(toy, Pass(n, memo=memo), Usage()) for n in range(2))
    assert [attempt.seconds for attempt in await asyncio.gather(*passes)] == [1.0, 1.0]
    assert toy.audited == ["x"]


@pytest.mark.parametrize(("first", "outcome"), [("x", Outcome.TIMEOUT), ("crash", Outcome.CRASHED)])
async def test_samples_that_the_time_leaves_unchecked_are_not_called_wrong(first, outcome):
    toy = Toy({}, verdicts={**WRONG, "crash": Outcome.CRASHED})
    prover = WholeProofProver(Writer([first, "right"]), samples=2)
    assert (await prover.attempt(toy, Pass(seconds=0.5), Usage())).verdict.outcome is outcome


async def test_a_failure_on_the_negation_is_told_but_leaves_the_outcome():
    toy = Toy({}, opposite=Toy({"root": {"no": (0, [])}}, verdicts={"no": Outcome.CRASHED}))
    verdict = (await Disprover(SEARCHER, SEARCHER).attempt(toy, Pass(), Usage())).verdict
    assert verdict.outcome is Outcome.EXHAUSTED
    assert "the negation's search failed: a proof was found" in verdict.detail


async def test_problems_of_one_name_draw_numbers_of_their_own():
    drawn = []

    class Namesake(Toy):
        async def problem(self, session):
            return Problem("toy", "", f"example : {self.root.key} := by")

        async def write(self, problem, count, random, usage):
            drawn.append(random.random())
            return [""]

        async def propose(self, session, state, random, usage):
            drawn.append(random.random())
            return
            yield

    for claim in "ppq":
        toy = Namesake({})
        toy.root = State(claim)
        await WholeProofProver(toy, finisher=SEARCHER).attempt(toy, Pass(), Usage())
    assert drawn[:2] == drawn[2:4]
    assert len(set(drawn)) == 4
