import math

import pytest

from tacwright.evaluation.estimates import paired_gain
from tacwright.learning.checkpoints import Checkpoints, RoundModels
from tacwright.learning.iteration import rules


def test_the_band_drops_both_tails_by_rank():
    losses = [5.0, 0.1, 3.0, 9.0, 0.2, 4.0, 2.0, 8.0, 1.0, 6.0]
    assert rules.band(losses, 0.1, 0.1) == [0, 2, 4, 5, 6, 7, 8, 9]
    assert rules.band(losses, 0.2, 0.3) == [0, 2, 5, 6, 8]
    assert rules.band(losses, 0, 0) == list(range(10))
    assert rules.band(losses[:9], 0.1, 0.1) == list(range(9))


def test_the_histogram_is_of_perplexities():
    losses = [0.0, math.log(2), math.log(4), math.log(8)]
    made = rules.histogram(losses, [1, 2])
    assert made["band"] == [2, 4]
    assert (made["edges"][0], made["edges"][-1], sum(made["counts"])) == (1, 8, 4)
    assert made["counts"][0] == made["counts"][-1] == 1


@pytest.mark.parametrize(
    ("rates", "expected"),
    [
        ([0.3, 0.3, 0.3], False),
        ([0.3, 0.3, 0.304, 0.2], True),
        ([0.3, 0.3, 0.305, 0.2], False),
        ([0.3, 0.4, 0.1, 0.2, 0.39], True),
        ([0.3, 0.1, 0.1, 0.1, 0.31], False),
    ],
)
def test_a_plateau_is_three_rounds_that_gain_less_than_half_a_point(rates, expected):
    assert rules.has_plateaued(rates, 3, 0.005) is expected


def test_budgets_double_up_to_their_limit():
    made = [round(rules.grown(10, 2, n, 2000)) for n in (0, 1, 7, 8, 5000)]
    assert made == [10, 20, 1280, 2000, 2000]


def test_the_top_half_is_rounded_up():
    assert rules.most_promising({1: 0.5, 2: -math.inf, 3: 2.0, 4: 0.0, 5: 1.0}, 0.5) == [3, 5, 1]


def test_a_tie_is_half_right():
    assert rules.accuracy([1.0, -2.0, 0.0, 0.1]) == 2.5


def test_the_paired_interval():
    # 21/102 - 11/102 = 0.09804; sqrt((32/102 - 0.09804^2) / 102) = 0.05460
    made = paired_gain(20, 10, 100)
    assert (made.rate, made.low, made.high) == pytest.approx((0.1, -0.00898, 0.20506), abs=1e-4)


def test_the_start_the_best_and_the_latest_outlast_pruning(tmp_path):
    users, checkpoints = tmp_path / "mine", Checkpoints(tmp_path)
    users.mkdir()
    for number, rate in enumerate([0.1, 0.2, 0.5, 0.3, 0.3, 0.3, 0.4]):
        folder = tmp_path / "rounds" / str(number)
        for name in ("policy", "critic"):
            (folder / name).mkdir(parents=True)
        model = users if number == 1 else folder / "policy"
        checkpoints.rounds.append(RoundModels(str(model), str(folder / "critic"), rate))
        checkpoints.prune(1)
    kept = sorted(path.parent.name for path in tmp_path.glob("rounds/*/critic"))
    assert kept == ["0", "2", "5", "6"]
    assert checkpoints.best == 2
    assert users.is_dir()
