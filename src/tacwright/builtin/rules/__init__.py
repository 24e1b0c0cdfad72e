"""The packs of rules. Each module registers its own when it is imported."""

from tacwright.builtin.rules import (
    closers,
    competition,
    induction,
    lemmas,
    logic,
    reuse,
    splits,
    unfolding,
    user,
)

__all__ = [
    "closers",
    "competition",
    "induction",
    "lemmas",
    "logic",
    "reuse",
    "splits",
    "unfolding",
    "user",
]
