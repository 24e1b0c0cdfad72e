"""A declaration of many holes is audited once for all of them, with the same results."""

from dataclasses import replace

from support.stock import stock_complaints

from tacwright.core.outcomes import Outcome, Verdict
from tacwright.core.settings import ProveSettings
from tacwright.core.states import Proof
from tacwright.fill.results import Progress
from tacwright.fill.schedule import HoleScheduler, Located
from tacwright.fill.source import Source
from tacwright.lean.document import Document
from tacwright.lean.pool import Pool
from tacwright.provers import open_prover
from tacwright.search.attempt import Attempt


def haves(count):
    return "".join(f"  have h{n} : {n} < 99 := sorry\n" for n in range(count))


class Tries:
    """Offers its tactics in order, until one passes."""

    def __init__(self, *tactics):
        self.tactics = tactics

    async def attempt(self, target, turn, usage):
        async with target.job.document.lease() as worker:
            for tactic in self.tactics:
                verdict = await target.job.offer(worker, target.hole, [[tactic]], target.allow)
                if verdict.passed:
                    return Attempt(verdict, Proof(tactic))
        return Attempt(Verdict(Outcome.EXHAUSTED))


async def filled(pool, context, path, text, prover):
    settings = ProveSettings(expansions=1, policy="portfolio")
    async with open_prover(settings, print) as bundle:
        scheduler = HoleScheduler(pool, replace(bundle, prover=prover), settings, Progress())
        (result,) = await scheduler.run([Located(Source(path / "A.lean", text), context)])
    return result


async def test_the_audits_do_not_grow_with_the_holes(pool, context, tmp_path, monkeypatch):
    audits, audit = [], Document.audit

    def counted(self, worker, edits, *rest, **options):
        audits.append(len(edits))
        return audit(self, worker, edits, *rest, **options)

    monkeypatch.setattr(Document, "audit", counted)
    text = f"theorem t : True := by\n{haves(12)}  trivial\n"
    result = await filled(pool, context, tmp_path, text, Tries("decide"))
    assert [hole.complete for hole in result.holes] == [True] * 12
    assert audits == [12, 12]
    assert stock_complaints(context, result.edited) == []


async def test_a_proof_that_fails_only_in_its_declaration_gives_way_to_another(
    pool, context, tmp_path
):
    """A definition takes in the variables that its proofs use."""
    text = f"variable (h : 2 < 99)\ndef d : Nat :=\n{haves(7)}  0\nexample : d = 0 := rfl\n"
    result = await filled(pool, context, tmp_path, text, Tries("exact h", "decide"))
    assert [(hole.outcome, hole.proof) for hole in result.holes] == [("proved", "by decide")] * 7
    assert stock_complaints(context, result.edited) == []


async def test_one_that_has_no_other_stays_open_and_costs_its_neighbours_nothing(
    pool, context, tmp_path
):
    text = f"variable (h : 2 < 1)\ndef d : Nat :=\n{haves(5)}  have : 2 < 1 := sorry\n  0\n"
    result = await filled(pool, context, tmp_path, text, Tries("decide", "exact h"))
    assert [hole.outcome for hole in result.holes] == [*["proved"] * 5, "exhausted"]
    assert result.edited.count("sorry") == 1


async def test_a_later_proof_that_rested_on_a_lost_one_is_searched_again(context, tmp_path):
    text = (
        f"variable (h : 2 < 1)\ndef d : Nat :=\n{haves(5)}  have : 2 < 1 := sorry\n  0\n"
        "theorem later (n : Nat) : n = n := sorry\n"
    )
    prover = Tries("decide", "exact (fun _ => rfl) d", "exact h", "rfl")
    async with Pool(1) as pool:
        result = await filled(pool, context, tmp_path, text, prover)
    assert [(hole.outcome, hole.proof) for hole in result.holes[-2:]] == [
        ("exhausted", None),
        ("proved", "by rfl"),
    ]
