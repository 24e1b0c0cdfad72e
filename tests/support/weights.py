"""Weights that are written by hand, so that a test knows what they say."""

from tacwright.builtin.trees import DEPTH, DecisionTree


def stump(feature, value, threshold=0.5, otherwise=0.0):
    """A tree that gives `value` where the feature is above the threshold."""
    splits, half = 2**DEPTH - 1, 2 ** (DEPTH - 1)
    return DecisionTree(
        features=(feature,) + ("",) * (splits - 1),
        thresholds=(threshold,) + (0.0,) * (splits - 1),
        leaves=(otherwise,) * half + (value,) * half,
    )
