"""What the checker assumes of real Isabelle. These run only if `isabelle` is on PATH."""

import shutil

import pytest

from tacwright.core.problem import Problem
from tacwright.core.settings import Settings
from tacwright.isabelle.checker import open_checker

pytestmark = pytest.mark.skipif(not shutil.which("isabelle"), reason="no `isabelle` is on PATH")

HEADER = 'theory T imports Main begin\nlemma gap: "(0::nat) = 1" sorry\n'
TRUE, FALSE = 'lemma t: "rev (rev xs) = xs"', 'lemma f: "(0::nat) = 1"'


@pytest.fixture(scope="module")
async def checker():
    async with open_checker(Settings(isabelle=True, jobs=1), print) as opened:
        yield opened


def stating(statement):
    return Problem("p", HEADER, statement)


@pytest.mark.parametrize(
    ("statement", "proof", "outcome", "detail"),
    [
        (TRUE, "by simp", "proved", ""),
        (TRUE, "proof -\n  show ?thesis by simp\nqed", "proved", ""),
        (TRUE, "sledgehammer", "proved", ""),
        ('lemma (in order) "∀x::\'a. x ≤ x"', "by simp", "proved", ""),
        (FALSE, "by simp", "rejected", "Failed to"),
        (FALSE, "sledgehammer", "rejected", "Failed to"),
        (FALSE, "by (fact gap)", "rejected", "Pure.skip_proof"),
        (FALSE, "proof -", "rejected", "not finished"),
        (TRUE, "by simp by simp", "rejected", "Bad context"),
        (TRUE, "by simp print_theorems", "rejected", "`print_theorems`"),
        ('lemma "(2::nat) + 2 = 4"', "by eval", "rejected", "--allow-native"),
        ('lemma "rev True"', "by simp", "broken_statement", "Type unification"),
    ],
)
async def test_verdicts(checker, statement, proof, outcome, detail):
    verdict = (await checker.check(stating(statement), proof, step=None)).verdict
    assert verdict.outcome == outcome, verdict.detail
    assert detail in verdict.detail


async def test_lemmas_come_from_the_proof_term(checker):
    checked = await checker.check(stating(TRUE), "by simp", step=None)
    assert checked.lemmas["List.rev_rev_ident"] == 'lemma rev_rev_ident: "rev (rev xs) = xs"'


@pytest.mark.parametrize(("seconds", "step"), [(5, None), (600, 5)])
async def test_a_proof_that_never_ends(checker, seconds, step):
    checked = await checker.check(stating(FALSE), "by (rule sym)+", seconds, step=step)
    assert checked.verdict.outcome == "timeout"
    assert (await checker.check(stating(TRUE), "by simp", step=None)).verdict.valid


async def test_conjectures(checker):
    seed = stating('lemma seed: "length (xs @ xs) = 2 * length xs"')
    assert await checker.objection(seed) is None
    assert (await checker.objection(stating('lemma "rev True"'))).outcome == "broken_statement"
    assert await checker.restates(stating('lemma "length (a @ a) = 2 * length a"'), seed) is True
    assert await checker.restates(stating(TRUE), seed) is False
