"""Fits gradient-boosted trees with LightGBM, and turns them into plain data for the prover."""

import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.sparse import csr_matrix
from scipy.special import expit

from tacwright.builtin.trees import DEPTH, DecisionTree, Features, Forest
from tacwright.core.errors import SetupError
from tacwright.learning.settings import Training

Array = NDArray[np.float64]
Loss = Callable[[Array], tuple[float, Array, Array]]
"""From the scores of all rows: the loss, and its first and second derivatives for each."""

_LEAST_THEOREMS = 5
"""A feature that fewer theorems have would only be learnt by heart."""
_FOLDS = 5
_PATIENCE = 20
_BATCH = 4096
_SETTINGS = {
    "max_depth": DEPTH,
    "num_leaves": 2**DEPTH,
    "min_data_in_leaf": 20,
    "min_sum_hessian_in_leaf": 2.0,
    "lambda_l2": 10.0,
    "feature_fraction": 0.6,
    "max_bin": 63,
    "objective": "none",
    "feature_pre_filter": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


def require_lightgbm() -> None:
    try:
        import lightgbm  # noqa: F401
    except (ImportError, OSError) as error:
        raise SetupError(
            f"LightGBM cannot be loaded: {error}. It needs OpenMP: `brew install libomp` on macOS, "
            "or the package libgomp1 on Debian"
        ) from None


@dataclass(frozen=True)
class FeatureRows:
    features: Sequence[Features]
    theorems: Sequence[str]
    """One for each row. Those of one theorem are held out together."""

    def scores(self, trees: Sequence[DecisionTree]) -> Array:
        forest, rows = Forest(trees), self.features
        batches = (rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH))
        return np.array([score for batch in batches for score in forest.scores(batch)], np.float64)


def fold_of(theorem: str) -> int:
    return zlib.crc32(theorem.encode(errors="replace")) % _FOLDS


def levelled(
    kind: Literal["logistic", "poisson"], prior: Array, labels: Array, weights: Array
) -> Array:
    """`prior` with the constant that makes it right on average, so that trees learn only shifts."""
    mean = expit if kind == "logistic" else np.exp

    def excess(shift: float) -> float:
        return float(weights @ (mean(prior + shift) - labels))

    return prior + (brentq(excess, -30, 30) if excess(-30) < 0 < excess(30) else 0.0)


def pointwise(kind: Literal["logistic", "poisson"], labels: Array, weights: Array) -> Loss:
    def loss(scores: Array) -> tuple[float, Array, Array]:
        if kind == "logistic":
            mean, first = expit(scores), np.logaddexp(0, scores)
            spread = mean * (1 - mean)
        else:
            mean = first = np.exp(scores)
            spread = np.maximum(mean, labels)  # Or a rare, long run would cause a wild step.
        total = float(weights @ (first - labels * scores))
        return total, weights * (mean - labels), weights * spread

    return loss


def pairwise(better: NDArray[np.intp], worse: NDArray[np.intp], weights: Array) -> Loss:
    """Bradley and Terry's loss, as for the critic's scalar head."""

    def loss(scores: Array) -> tuple[float, Array, Array]:
        margins, size = scores[better] - scores[worse], len(scores)
        wrong = expit(-margins)
        pull, spread = weights * wrong, weights * wrong * (1 - wrong)
        first = np.bincount(worse, pull, size) - np.bincount(better, pull, size)
        second = np.bincount(worse, spread, size) + np.bincount(better, spread, size)
        return float(weights @ np.logaddexp(0, -margins)), first.astype(float), second.astype(float)

    return loss


def boost(
    rows: FeatureRows, start: Array, loss: Callable[[Array], Loss], folds: Array, training: Training
) -> list[DecisionTree]:
    """Trees to add to the scores `start`: as many as help on examples that they have not seen.

    `folds` has the fold of each example. `loss` takes a 1 for each that counts and a 0 for others.
    """
    names = _common_names(rows)
    held = (folds == 0).astype(np.float64)
    if not names or held.all() or not held.any():
        return []
    matrix, judge = _matrix(rows.features, names), loss(held)
    losses = [judge(start)[0]]
    for scores, _ in _rounds(matrix, start, loss(1 - held), training):
        losses.append(judge(scores)[0])
        if len(losses) - np.argmin(losses) > _PATIENCE:
            break
    again = _rounds(matrix, start, loss(np.ones_like(held)), training)
    if not (made := list(islice(again, int(np.argmin(losses))))):
        return []
    return [_plain(tree["tree_structure"], names) for tree in made[-1][1].dump_model()["tree_info"]]


def _rounds(
    matrix: csr_matrix, start: Array, loss: Loss, training: Training
) -> Iterator[tuple[Array, Any]]:
    """The scores after each tree."""
    import lightgbm

    settings = {**_SETTINGS, "learning_rate": training.rate, "seed": training.seed}
    data = lightgbm.Dataset(matrix, np.zeros(len(start)), init_score=start, params=settings)
    booster, seen = lightgbm.Booster(settings, data), list[Array]()

    def derivatives(scores: Array, _: object) -> tuple[Array, Array]:
        return loss(scores)[1:]

    def look(scores: Array, _: object) -> tuple[str, float, bool]:
        seen[:] = [scores]
        return "", 0.0, False

    for _ in range(math.ceil(training.epochs)):
        # A round may draw no feature that helps, and then adds no tree.
        if not booster.update(fobj=derivatives):
            booster.eval_train(look)
            yield seen[0], booster


def _common_names(rows: FeatureRows) -> list[str]:
    present: dict[str, set[str]] = {}
    for theorem, features in zip(rows.theorems, rows.features, strict=True):
        present.setdefault(theorem, set()).update(features)
    counts = Counter(name for names in present.values() for name in names)
    return sorted(name for name, count in counts.items() if count >= _LEAST_THEOREMS)


def _matrix(rows: Sequence[Features], names: Sequence[str]) -> csr_matrix:
    column = {name: number for number, name in enumerate(names)}
    columns, values, ends = list[int](), list[float](), [0]
    for row in rows:
        known = [name for name in row if name in column]
        columns += map(column.__getitem__, known)
        values += map(row.__getitem__, known)
        ends.append(len(columns))
    return csr_matrix((np.array(values, np.float32), columns, ends), shape=(len(rows), len(names)))


def _plain(root: dict[str, Any], names: Sequence[str]) -> DecisionTree:
    """A leaf that comes early gets splits that lead to copies of it."""
    level, features, thresholds = [root], [], []
    for _ in range(DEPTH):
        features += [names[n["split_feature"]] if "split_feature" in n else "" for n in level]
        thresholds += [_short(n.get("threshold", 0.0)) for n in level]
        level = [n.get(side, n) for n in level for side in ("left_child", "right_child")]
    leaves = tuple(round(n["leaf_value"], 4) for n in level)
    return DecisionTree(features=tuple(features), thresholds=tuple(thresholds), leaves=leaves)


def _short(threshold: float) -> float:
    """LightGBM parts the negative values from 0 by a threshold that would round to 0."""
    return round(threshold, 5) if threshold >= 0 else min(round(threshold, 5), -1e-5)
