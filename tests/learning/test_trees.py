"""The built-in policy's trainers find what is there to be found, and nothing in noise."""

from random import Random

import numpy as np
import pytest
from support.weights import stump

from tacwright.builtin.trees import Forest
from tacwright.builtin.weights import Weights
from tacwright.learning.examples import Comparison
from tacwright.learning.project import boosting, critic
from tacwright.learning.project.examples import Ranked, packed, tactics_tried
from tacwright.learning.project.ranking import fit_ranking, surprises
from tacwright.learning.settings import Training
from tacwright.runs.trace import Trace, TracedEdge, TracedNode

TRAINING = Training(epochs=40, rate=0.3)


def tactic(theorem, name, won, seconds=0.01):
    return Ranked("tactic", theorem, 0, packed({name: 1}), won, 1, seconds, won, name)


def test_the_plain_trees_score_as_lightgbms_own():
    random = Random(0)
    features = [{"x": random.randint(-4, 4) / 4, "y": random.randint(0, 3)} for _ in range(2000)]
    labels = np.array([float(row["x"] >= 0 or row["y"] == 0) for row in features])
    rows, start = boosting.FeatureRows(features, [str(n) for n in range(2000)]), np.zeros(2000)
    loss = boosting.pointwise("logistic", labels, np.ones(2000))
    rounds = boosting._rounds(boosting._matrix(features, ["x", "y"]), start, loss, TRAINING)
    for _ in range(8):
        scores, booster = next(rounds)
    dumped = booster.dump_model()["tree_info"]
    trees = [boosting._plain(tree["tree_structure"], ["x", "y"]) for tree in dumped]
    assert rows.scores(trees) == pytest.approx(scores, abs=1e-3)
    assert scores[labels == 1].mean() > scores[labels == 0].mean() + 1


def test_fitting_finds_what_works_and_what_is_slow_and_keeps_what_it_started_from():
    examples, start = [], Weights(success=(stump("other", 1.0),), rules=("old",))
    for theorem in map(str, range(120)):
        examples += [tactic(theorem, "good", True), tactic(theorem, "bad", False, 0.5)]
        examples += [Ranked("lemma", theorem, 0, packed({n: 1}), n == "a") for n in "ab"]
    fitted = fit_ranking([*examples, tactic("0", "rare", True)], start, TRAINING)
    good, bad = Forest(fitted.success).scores([{"good": 1}, {"bad": 1}])
    quick, slow = Forest(fitted.time).scores([{"good": 1}, {"bad": 1}])
    cited, idle = Forest(fitted.lemmas).scores([{"a": 1}, {"b": 1}])
    assert good > 1 > -1 > bad and slow > quick + 1 and cited > idle + 2
    assert (fitted.success[0], fitted.rules) == (start.success[0], ("bad", "good", "old"))


def test_what_holds_of_only_the_theorems_that_it_sees_adds_no_tree():
    examples = [
        tactic(theorem, name, (name == "a") == (boosting.fold_of(theorem) == 0))
        for theorem in map(str, range(200))
        for name in "ab"
    ]
    assert fit_ranking(examples, Weights(), TRAINING).success == ()
    assert fit_ranking([], Weights(), TRAINING) == Weights()


def test_the_filter_sees_which_proofs_surprise_the_ranking():
    examples = [tactic("usual", "a", True), tactic("odd", "b", True), tactic("odd", "a", False)]
    losses = surprises(examples, Weights(success=(stump("a", 2.0),)))
    assert losses["odd", 0] > losses["usual", 0]


def test_a_tactic_wins_only_if_all_that_it_leaves_is_proved():
    def edge(name, *children):
        return TracedEdge(name, 0.0, 0.1, children, features={name: 1})

    root = TracedNode(("⊢ p",), edges=(edge("half", 1, 2), edge("whole", 1)), best=1)
    trace = Trace((root, TracedNode(("⊢ q",), edges=(edge("last"),), best=0), TracedNode()))
    rows = [(r.features, r.label, r.leaves_goals) for r in tactics_tried("t", trace, Random(0))]
    assert rows == [('{"half":1}', 0, True), ('{"whole":1}', 1, True), ('{"last":1}', 1, False)]


def test_the_critic_learns_from_pairs_what_a_dead_end_looks_like():
    pairs = [
        Comparison(str(n), f"⊢ f {n} = a\n\n⊢ True", f"⊢ f {n} = a\n\n⊢ False", "sibling")
        for n in range(100)
    ]
    trees = critic.fit_critic(pairs, TRAINING)
    good, bad = critic.values_of(["⊢ g = b\n\n⊢ True", "⊢ g = b\n\n⊢ False"], trees)
    assert good > bad + 1


@pytest.mark.parametrize("late_goal", ["hopeful", "hopeless"])
def test_it_gives_up_only_where_that_loses_next_to_nothing(late_goal):
    def searches(kind, count, proved, share, goal):
        return [
            critic.Searched(f"{kind}{n}", proved, share, f"⊢ {goal} {kind}{n}")
            for n in range(count)
        ]

    made = searches("late", 30, True, 0.9, late_goal) + searches("easy", 120, True, 0.01, "hopeful")
    made += searches("open", 100, False, 1.0, "hopeless")
    pairs = list(critic.outcome_pairs(made, Random(0)))
    trees = critic.fit_critic(pairs, TRAINING)
    patience = critic.fit_patience(made, pairs, trees, TRAINING)
    if late_goal == "hopeless":
        assert patience is None
    else:
        hopeless, hopeful = critic.values_of(["⊢ hopeless x", "⊢ hopeful x"], trees)
        assert hopeless < patience.value < hopeful
        assert critic.fit_patience(made[-150:], pairs, trees, TRAINING) is None
