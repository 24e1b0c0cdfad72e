"""Each selection step, on cases that are worked by hand."""

import math
from collections import Counter
from random import Random

import numpy as np
import pytest

from tacwright.selfplay import matching, rules
from tacwright.selfplay.records import TRIVIAL, Solution


def proof(theorem, text="simp", rate=0.1, seconds=0.0, lemmas=()):
    return Solution(theorem, 1, "", text, rate, seconds, tuple(lemmas))


def test_a_statement_is_a_seed_once_for_each_lemma():
    proofs = [proof("a", "p", lemmas="xy"), proof("a", "q", lemmas="yz"), proof("b", "r")]
    seeds = rules.seeds(proofs, 1.0, 1.0, Random(0))
    assert sorted((s.theorem, s.lemma) for s in seeds) == [
        *[("a", lemma) for lemma in (TRIVIAL, "x", "y", "z")],
        ("b", TRIVIAL),
    ]
    assert {s.lemma: s.proof for s in seeds if s.lemma in ("x", "z")} == {"x": "p", "z": "q"}


def test_a_lemma_gets_at_most_a_tenth_of_the_proofs():
    proofs = [proof(str(n), lemmas=["common", *["rare"] * (n < 2)]) for n in range(30)]
    seeds = rules.seeds(proofs, 0.0, 0.1, Random(0))
    assert Counter(seed.lemma for seed in seeds) == {"common": 3, "rare": 2}
    assert len(rules.seeds(proofs[2:5], 0.0, 0.1, Random(0))) == 1


def test_half_of_the_proofs_get_the_trivial_lemma():
    seeds = rules.seeds([proof(str(n)) for n in range(1000)], 0.5, 1.0, Random(0))
    assert 450 < len(seeds) < 550


def test_what_tactics_are_made_of_is_no_lemma():
    names = ["Eq.trans", "of_eq_true", "Lean.Omega.Int.add_congr", "congrArg", "Nat.add_comm"]
    names += ["and_self", "Equiv.symm_symm", "congr_heq"]
    assert list(filter(rules.is_library_lemma, names)) == names[4:]


def test_the_window_holds_a_quarter_and_not_zero():
    rates = [0, 1 / 32, 8 / 32, 9 / 32, 1]
    assert [rate for rate in rates if rules.in_window(rate, 0, 0.25)] == [1 / 32, 0.25]


def test_one_proof_must_use_the_lemma():
    proofs = [proof("a", lemmas=["x"]), proof("a", lemmas=["y"])]
    assert [rules.uses_lemma(name, proofs) for name in ("y", "z", TRIVIAL)] == [True, False, True]


def test_elegance_drops_the_lowest_fifth():
    assert rules.elegance(40, [proof("a", "x" * 30), proof("a", "x" * 10)]) == 0.25
    # The quantile lies 0.2 × 9 = 1.8 places up, at 2.8.
    assert rules.above_quantile([5, 1, 9, 2, 3, 8, 7, 4, 10, 6], 0.2) == [0, 2, 4, 5, 6, 7, 8, 9]
    assert rules.above_quantile([1, 1, 1], 0.2) == [0, 1, 2]
    assert rules.above_quantile([3, 1], 0.0) == [0, 1]
    assert rules.above_quantile([], 0.2) == []


def test_a_proofs_weight_falls_with_length_time_and_company():
    proofs = [
        proof("a", "x" * 100, 0.25, seconds=10),
        proof("a", "y" * 300, 0.25),
        proof("a", "y" * 300, 0.125),
        proof("b", "z" * 1000, 0.49, seconds=100),
        proof("easy", rate=0.5),
    ]
    weights = [weight for _, weight in rules.replayed(proofs, 0.5, 0.001, 0.01)]
    assert weights == pytest.approx([math.exp(-0.2) / 2, math.exp(-0.3) / 2, math.exp(-2)])
    assert len(rules.replayed([proof("easy", rate=1.0)], 1.0, 0, 0)) == 1


def test_the_buffer_spans_three_rounds_and_a_retraining_empties_it():
    assert [list(rules.buffer_rounds(*at, 3)) for at in [(2, 0), (7, 0), (13, 12), (16, 12)]] == [
        [1, 2],
        [5, 6, 7],
        [13],
        [14, 15, 16],
    ]


def test_retraining_takes_sixteen_proofs_of_each_hard_statement():
    proofs = [proof("a", f"{n:0100}", 0.25, seconds=50) for n in range(40)]
    proofs += [proof("b", "x" * 100)] * 2 + [proof("easy", rate=0.26)]
    kept = rules.relearnt(proofs, 0.25, 16, 0.001, Random(0))
    assert Counter(each.theorem for each, _ in kept) == {"a": 16, "b": 1}
    assert [weight for _, weight in kept] == pytest.approx([math.exp(-0.1)] * 17)


def test_a_stage_takes_what_the_budget_pays_for():
    cases = [(math.inf, 10), (1000, 10), (95, 10), (95, None), (0, None)]
    assert [rules.affordable(100, *case) for case in cases] == [100, 100, 10, 100, 0]


def test_a_bin_holds_its_upper_edge():
    assert rules.rate_counts([0, 0.1, 0.25, 0.26, 1, 1], 4) == [2, 1, 0, 2]


def at(*degrees, length=1.0):
    angles = np.radians(degrees)
    return (np.stack([np.cos(angles), np.sin(angles)], 1) * length).astype(np.float32)


def weights(conjectures, statements, shares=None, cap=3.0):
    shares = shares or [1] * len(statements)
    return matching.reweighted(conjectures, statements, shares, cap, Random(0))


def test_each_statement_weighs_on_its_nearest_conjecture_by_cosine():
    conjectures = np.concatenate([at(0), at(90, length=100), at(180)])
    assert weights(conjectures, at(10, 20, 30, 80)) == [2.25, 0.75, 0.0]


def test_a_conjecture_takes_no_more_once_it_has_passed_the_cap():
    assert weights(at(0, 30, 60, 90, 120, 150), at(*[0] * 6)) == [4, 2, 0, 0, 0, 0]


def test_a_statement_with_more_shares_weighs_on_as_many():
    assert weights(at(0, 10, 20, 180), at(0, 170), [3, 1]) == [1, 1, 1, 1]
    assert weights(at(0, 90), at(0), [8]) == [0.25, 0.25]


def test_blocks_do_not_change_the_weights(monkeypatch):
    points = np.random.default_rng(0).normal(size=(130, 3)).astype(np.float32) + 1
    whole = weights(points[:50], points[50:], cap=1.5)
    monkeypatch.setattr(matching, "_BLOCK", 150)
    assert weights(points[:50], points[50:], cap=1.5) == whole
    assert sum(whole) == pytest.approx(50) and max(whole) == 3 * 50 / 80
