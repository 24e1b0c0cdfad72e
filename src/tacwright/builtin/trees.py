"""A sum of decision trees over named features, as plain data. `learning/project/` fits them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain, repeat
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from tacwright.core.tables import Table

Features = Mapping[str, float]
"""A feature that is absent counts as 0."""

DEPTH = 4
_SPLITS = 2**DEPTH - 1


class DecisionTree(Table):
    """A complete tree, level by level: the children of split `n` are `2n + 1` and `2n + 2`."""

    features: tuple[str, ...] = Field(min_length=_SPLITS, max_length=_SPLITS)
    thresholds: tuple[float, ...] = Field(min_length=_SPLITS, max_length=_SPLITS)
    """A greater value goes to the second child."""
    leaves: tuple[float, ...] = Field(min_length=_SPLITS + 1, max_length=_SPLITS + 1)

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if max(map(abs, self.leaves)) > 100:
            raise ValueError("a leaf is out of range")
        return self


class Forest:
    """Scores all the candidates of a state in a few array operations."""

    def __init__(self, trees: Sequence[DecisionTree]) -> None:
        self._trees = trees
        names = dict.fromkeys(name for tree in trees for name in tree.features)
        self.columns = {name: column for column, name in enumerate(names)}

    def __bool__(self) -> bool:
        return bool(self._trees)

    def scores(self, rows: Sequence[Features], shared: Features | None = None) -> list[float]:
        """Each row also has the features of `shared`."""
        sums: list[float] = self.leaves(rows, shared).sum(axis=1).tolist()
        return sums

    def leaves(self, rows: Sequence[Features], shared: Features | None) -> NDArray[np.float32]:
        """What each tree gives each row."""
        if not (self._trees and rows):
            return np.zeros((len(rows), len(self._trees)), np.float32)
        columns, thresholds, leaves = self._arrays
        values = self._matrix(rows, shared or {}).ravel()
        row_starts = np.arange(len(rows))[:, None] * len(self.columns)
        trees = np.arange(len(self._trees))
        nodes = np.zeros((len(rows), len(trees)), np.intp)
        for _ in range(DEPTH):
            splits = nodes + trees * _SPLITS
            goes_right = values.take(row_starts + columns.take(splits)) > thresholds.take(splits)
            nodes = 2 * nodes + 1 + goes_right
        given: NDArray[np.float32] = leaves.take(nodes + (trees * (_SPLITS + 1) - _SPLITS))
        return given

    def _matrix(self, rows: Sequence[Features], shared: Features) -> NDArray[np.float32]:
        columns, width = self.columns, len(self.columns)
        matrix = np.zeros((len(rows), width), np.float32)
        for name, value in shared.items():
            if name in columns:
                matrix[:, columns[name]] = value
        # No loop here runs in Python: a state has thousands of values.
        places = np.fromiter(map(columns.get, chain.from_iterable(rows), repeat(-1)), np.intp)
        values = np.fromiter(chain.from_iterable(row.values() for row in rows), np.float32)
        starts = np.repeat(np.arange(0, matrix.size, width), [*map(len, rows)])
        given = (places >= 0) & (values != 0)
        matrix.put((starts + places)[given], values[given])
        return matrix

    @cached_property
    def _arrays(self) -> tuple[NDArray[np.intp], NDArray[np.float32], NDArray[np.float32]]:
        def joined(parts: Iterable[Sequence[float]]) -> NDArray[np.float32]:
            return np.array([value for part in parts for value in part], np.float32)

        columns = [self.columns[name] for tree in self._trees for name in tree.features]
        return (
            np.array(columns, np.intp),
            joined(tree.thresholds for tree in self._trees),
            joined(tree.leaves for tree in self._trees),
        )
