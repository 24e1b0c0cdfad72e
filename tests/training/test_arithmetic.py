"""The losses, the schedule and the batches, against cases that are worked out by hand."""

from math import log

import numpy as np
import pytest
from torch import tensor

from tacwright.learning.settings import Training
from tacwright.learning.training.batches import BatchPlan, TokenLimits, share_of
from tacwright.learning.training.encoding import EncodedExample, TokenRow
from tacwright.learning.training.losses import dpo_loss, pairwise_loss, weighted_loss


def row(length):
    return TokenRow(np.zeros(length + 1, np.int32), length, 0)


def items(*lengths):
    return [EncodedExample((row(length),)) for length in lengths]


def lengths(parts):
    return [[item.rows[0].length for item in part] for part in parts]


def test_the_weighted_loss():
    # Two tokens of chance 1/2 at weight 3, and one of chance 1/8 at weight 1.
    terms = weighted_loss(tensor([log(1 / 4), log(1 / 8)]), tensor([3.0, 1.0]))
    assert terms.sum() / (3 * 2 + 1 * 1) == pytest.approx(9 / 7 * log(2))


def test_the_pairwise_loss():
    terms = pairwise_loss(tensor([1.0, log(3), 0.0, 0.0]), tensor([1.0, 0.0, log(3), 500.0]))
    assert terms.tolist() == pytest.approx([log(2), log(4 / 3), log(4), 500])


def test_the_dpo_loss():
    # The winner's chance has doubled and the loser's has fallen to 2/3: σ(2 log 3) is 9/10.
    chances = (tensor([chance]).log() for chance in (0.4, 0.2, 0.2, 0.3))
    assert dpo_loss(*chances, beta=2).item() == pytest.approx(-log(9 / 10), rel=1e-5)


@pytest.mark.parametrize(
    ("settings", "rates"),
    [
        ({"warmup": 2, "final_rate": 2}, [3, 6, 6, 5, 3]),
        ({"warmup": 0.4, "final_rate": 2}, [3, 6, 6, 5, 3]),
        ({"warmup": 3, "schedule": "constant"}, [2, 4, 6, 6, 6]),
        ({"warmup": 6}, [1, 2, 3, 4, 5]),
    ],
)
def test_the_rate_rises_and_then_follows_its_schedule(settings, rates):
    plan = BatchPlan(items(1, 1, 1, 1, 1), Training(batch=1, rate=6, **settings))
    assert [plan.rate(step) for step in range(plan.steps)] == pytest.approx(rates)


def test_each_epoch_has_every_example_once_in_an_order_of_its_own():
    steps = lengths(BatchPlan(items(*range(1, 10)), Training(batch=4, epochs=2.3)).batches())
    assert [len(step) for step in steps] == [3] * 7
    first, second = ([n for step in steps[start : start + 3] for n in step] for start in (0, 3))
    assert first != second
    assert sorted(first) == sorted(second) == list(range(1, 10))


def test_pairs_of_a_theorem_come_in_bundles():
    pairs = [EncodedExample((row(1), row(1)), theorem=str(n // 4)) for n in range(64)]
    for step in BatchPlan(pairs, Training(batch=32)).batches():
        assert len({item.theorem for item in step}) == 8


def test_a_pass_holds_what_fits_and_any_single_example():
    batch = items(4, 30, 5, 2, 5, 9)
    assert lengths(TokenLimits(12, 99).split(batch)) == [[2, 4], [5, 5], [9], [30]]
    assert lengths(TokenLimits(999, 4).split(batch)) == [[2, 4, 5, 5], [9], [30]]


def test_a_shared_row_takes_room_once():
    shared = row(6)
    pairs = [EncodedExample((shared, row(2))) for _ in range(4)]
    assert [len(part) for part in TokenLimits(24, 99).split(pairs)] == [3, 1]


def test_processes_share_a_step_by_length():
    batch = items(9, 1, 8, 2, 5)
    assert lengths(share_of(batch, rank, 2) for rank in (0, 1)) == [[1, 5, 9], [2, 8]]
